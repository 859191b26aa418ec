package serve

import (
	"slices"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Items returns the prompts, the resources or the templates that the caller may use, each under
// the name, URI or URI template that it asks by. The toolsets' own prompts come first.
func (s Session) Items(kind mapping.Kind) (items []ListedTool) {
	if kind == mapping.Prompt {
		for _, p := range s.Prompts() {
			items = append(items, ListedTool{Name: p.Name, JSON: p.entry()})
		}
	}
	own := items
	for item, compiled := range s.View.Items(kind) {
		if slices.ContainsFunc(own, func(p ListedTool) bool { return p.Name == item.Name() }) {
			continue
		}
		entry, err := compiled.Entry()
		if err != nil {
			s.Pipeline.Logger.Error("mcpgov: an item cannot be listed", "tenant", s.View.Caller.Tenant, "item", item.Name(), "error", err)
			continue
		}
		items = append(items, ListedTool{Name: item.Name(), JSON: entry, item: compiled})
	}
	return items
}

// Offers reports whether the caller's toolsets and exposures include any items of a kind.
func (s Session) Offers(kind mapping.Kind) bool { return s.View.HasItems(kind) }

func (p Prompt) description() string { return "How to use the " + p.Name + " tools." }

func (p Prompt) entry() []byte {
	return appendJSON(nil, struct {
		Name        string `json:"name"`
		Title       string `json:"title,omitempty"`
		Description string `json:"description"`
	}{p.Name, p.Title, p.description()})
}

// ownPrompt answers a request for a toolset's own prompt, and returns nil for any other.
// That is configuration, as the instructions are, so it leaves no record.
func (s Session) ownPrompt(r Request) *Result {
	name := r.Tool
	if r.Method == Complete {
		name = readCompletion(r.Arguments).prompt()
	} else if r.Method != GetPrompt {
		return nil
	}
	type message struct {
		Role    string           `json:"role"`
		Content source.TextBlock `json:"content"`
	}
	for _, p := range s.Prompts() {
		switch {
		case p.Name != name:
		case r.Method == Complete:
			return &Result{Outcome: payloadlog.OutcomeOK, Object: source.NoCompletions()}
		default:
			return &Result{Outcome: payloadlog.OutcomeOK, Object: appendJSON(nil, struct {
				Description string    `json:"description"`
				Messages    []message `json:"messages"`
			}{p.description(), []message{{"user", source.TextBlock{Type: "text", Text: p.Text}}}})}
		}
	}
	return nil
}
