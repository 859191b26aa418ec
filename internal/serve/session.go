package serve

import (
	"bytes"
	"context"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Session is a caller's view of the catalog, joined to the pipeline. It is
// what the MCP front serves, and lasts for one request.
type Session struct {
	Pipeline *Pipeline
	View     *catalog.View
}

// An Offer is what one caller is shown, at one revision of the configuration.
type Offer interface {
	// Instructions returns the composed system prompt.
	Instructions() string
	// Items returns the caller's prompts, resources or templates, in a stable order.
	Items(kind mapping.Kind) []ListedTool
	// Tools returns the caller's tools, in a stable order.
	Tools() []ListedTool
	// Wait returns nil once the offer may be out of date, and an error when ctx
	// is done or the gateway is closing.
	Wait(ctx context.Context) error
}

// A Caller is a client application, under its configured names.
type Caller struct {
	Tenant, Client string
}

// A Prompt is a toolset's composed prompt, named after the toolset.
type Prompt struct {
	Name, Title, Text string
}

// A ListedTool is one entry of tools/list, or of a list of items.
type ListedTool struct {
	Name string
	// JSON is the whole entry, encoded. It is shared, and must not be changed.
	JSON []byte
	// item is nil for a tool, and for a toolset's own prompt.
	item *catalog.Compiled
}

// Suits reports whether an item's server offers it to a client with the capabilities.
func (t ListedTool) Suits(can source.Capabilities) bool { return t.item == nil || t.item.Suits(can) }

// Equal reports whether a client would see no difference.
func (t ListedTool) Equal(other ListedTool) bool { return bytes.Equal(t.JSON, other.JSON) }

// Caller returns whose session it is.
func (s Session) Caller() Caller {
	return Caller{Tenant: s.View.Caller.Tenant, Client: s.View.Caller.Client}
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
func (s Session) Prompts() (prompts []Prompt) {
	for _, section := range s.View.Sections() {
		if section.IsListed() {
			prompts = append(prompts, Prompt{Name: section.Name, Title: section.Title, Text: prompt.Compose(section.Layers)})
		}
	}
	return prompts
}

// MaxTools returns the most that [Session.Tools] can hold, apart from the meta-tools.
func (s Session) MaxTools() int { return s.View.Size() }

// NewHold returns an empty hold on the caller's share of the memory budget.
func (s Session) NewHold() *throttle.Hold { return s.Pipeline.Memory.NewHold(clientOf(s.View)) }

// Call runs a call through the pipeline.
func (s Session) Call(ctx context.Context, call Request) (*Result, error) {
	if own := s.ownPrompt(call); own != nil {
		s.Pipeline.Telemetry.Prompted(ctx, call.Tool)
		return own, nil
	}
	return s.Pipeline.Call(ctx, s.View, call)
}

// Wait returns nil once the view may be out of date.
func (s Session) Wait(ctx context.Context) error { return s.View.Wait(ctx) }
