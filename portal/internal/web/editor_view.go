package web

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// This file and editor_endpoints.go derive what the templates show from a draft.

// Address returns where the form is posted.
func (e *editor) Address() string {
	if e.Saved == "" {
		return "toolsets/new"
	}
	return link("toolsets", e.Tenant, e.Saved, "edit")
}

// TenantLocked reports whether it is too late to choose another tenant.
func (e *editor) TenantLocked() bool { return e.Saved != "" || len(e.Draft.Mappings) > 0 }

// DefaultMode returns the discovery mode that is chosen.
func (e *editor) DefaultMode() discovery.Mode { return defaultMode(e.Draft) }

// OwnModes counts the endpoints that have a discovery mode of their own.
func (e *editor) OwnModes() (n int) {
	for _, b := range e.Draft.Mappings {
		for _, o := range b.Overrides {
			if o.Discovery != "" {
				n++
			}
		}
	}
	return n
}

// Included counts the endpoints that become tools.
func (e *editor) Included() (n int) {
	for _, b := range e.Draft.Mappings {
		n += len(b.Include)
	}
	return n
}

// SettingCards returns the cards of the toolset's per-tool settings.
func (e *editor) SettingCards() [][]setting {
	return e.asTyped(e.typedCards, e.toolsetSettings())
}

// An editorPicker offers what has not been added yet. Its ID is its action's verb.
type editorPicker struct {
	ID, Label string
	Choices   []option
	// Exhausted says why there is nothing to choose.
	Exhausted string
}

// MappingPicker returns the picker of mappings.
func (e *editor) MappingPicker() editorPicker {
	p := e.picker("add-mapping", "mapping", len(e.mappings))
	for _, m := range e.mappings {
		if !e.bound(m.Name) {
			p.Choices = append(p.Choices, option{m.Name, count(len(m.Published), "endpoint")})
		}
	}
	return p
}

// ClientPicker returns the picker of client applications.
func (e *editor) ClientPicker() editorPicker {
	p := e.picker("add-client", "client application", len(e.clients))
	for _, c := range e.clients {
		if !e.assigned(c.Name) {
			p.Choices = append(p.Choices, option{c.Name, c.Title})
		}
	}
	return p
}

func (e *editor) picker(id, noun string, existing int) editorPicker {
	p := editorPicker{ID: id, Label: "Add a " + noun, Exhausted: "Every " + noun + " is added."}
	switch {
	case e.Tenant == "":
		p.Exhausted = "Choose a tenant first."
	case existing == 0:
		p.Exhausted = "This tenant has no " + noun + " yet."
	}
	return p
}

// An editorAssignment is one client application of the draft.
type editorAssignment struct {
	toolset.Assignment
	At       string
	App      clientapp.Client
	Inactive bool
	CustomOn bool
	Mode     string
	// Preview is the prompt that the client would be given.
	Preview string
}

// Assignments returns the draft's client applications.
func (e *editor) Assignments() []editorAssignment {
	all := make([]editorAssignment, len(e.Draft.Clients))
	for i, a := range e.Draft.Clients {
		var app clientapp.Client
		if j := slices.IndexFunc(e.clients, func(c clientapp.Client) bool { return c.Name == a.Client }); j >= 0 {
			app = e.clients[j]
		}
		all[i] = editorAssignment{
			Assignment: a, At: assignmentAt(i), App: app, Inactive: app.Active != nil && !*app.Active,
			CustomOn: customPromptOn(a.CustomPrompt), Mode: string(cmp.Or(a.CustomPrompt.Mode, prompt.Append)),
			Preview: prompt.Compose(e.Draft.Layers(a, app.Prompt)),
		}
	}
	return all
}
