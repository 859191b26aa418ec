package serve

import (
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/prompt"
)

// A Session is a caller's view of the catalog, joined to the pipeline. It is
// what the MCP front serves, and lasts for one request.
type Session struct {
	Pipeline *Pipeline
	View     *catalog.View
}

// Caller returns whose session it is.
func (s Session) Caller() front.Caller {
	return front.Caller{Tenant: s.View.Caller.Tenant, Client: s.View.Caller.Client}
}

// Instructions returns the prompt of all the toolsets in view.
func (s Session) Instructions() string {
	var sections []prompt.Section
	for _, section := range s.View.Sections() {
		sections = append(sections, section.Section)
	}
	return prompt.Combine(sections)
}

// Prompts returns the prompt of each toolset in view that has one.
func (s Session) Prompts() (prompts []front.Prompt) {
	for _, section := range s.View.Sections() {
		if text := prompt.Compose(section.Layers); text != "" {
			prompts = append(prompts, front.Prompt{Name: section.Name, Title: section.Title, Text: text})
		}
	}
	return prompts
}

// Tools returns the tools that the caller may use, less those that are found by
// search, and the meta-tools that go with them.
func (s Session) Tools() []front.Tool {
	tools := make([]front.Tool, 0, s.View.Size())
	var modes []discovery.Mode
	for tool, compiled := range s.View.Tools() {
		if !slices.Contains(modes, compiled.Discovery) {
			modes = append(modes, compiled.Discovery)
		}
		if compiled.Discovery == discovery.Search {
			continue
		}
		entry, err := compiled.Entry()
		if err != nil {
			s.Pipeline.Logger.Error("mcpgov: a tool cannot be listed", "tenant", s.View.Caller.Tenant, "tool", tool.Name(), "error", err)
			continue
		}
		tools = append(tools, front.Tool{Name: tool.Name(), JSON: entry})
	}
	for _, meta := range metatool.For(modes...) {
		tools = append(tools, front.Tool{Name: meta.Name, JSON: meta.Entry})
	}
	return tools
}

// Call runs a call through the pipeline.
func (s Session) Call(ctx context.Context, call front.Call) (*front.Result, error) {
	answer, err := s.Pipeline.Call(ctx, s.View, call)
	if err != nil {
		return nil, err
	}
	return &answer.Result, nil
}

// Wait returns nil once the view may be out of date.
func (s Session) Wait(ctx context.Context) error { return s.View.Wait(ctx) }
