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

// Included words how many endpoints become tools, and how many something else. One that a republish has turned off becomes neither.
func (e *editor) Included() string {
	var all, items int
	badges := badgesOf(e.Warnings)
	for _, b := range e.Draft.Mappings {
		b.Include = slices.DeleteFunc(slices.Clone(b.Include), func(key string) bool {
			kinds := badges[toolset.EndpointRef{Mapping: b.Mapping, Key: key}]
			return slices.Contains(kinds, toolset.MissingEndpoint) || slices.Contains(kinds, toolset.MethodChanged)
		})
		all, items = all+len(b.Include), items+countItems(b, e.mappings[b.Mapping])
	}
	return toolsAndItems(all, items)
}

// SettingCards returns the cards of the toolset's per-tool settings.
func (e *editor) SettingCards() [][]setting {
	return e.asTyped(e.toolsetSettings())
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

// Assignments returns the draft's client applications that are in view.
func (e *editor) Assignments() []editorAssignment {
	all := make([]editorAssignment, len(e.ClientWindow.Shown))
	instructions := instructionsOf(e.Draft, e.mappings)
	for j, i := range e.ClientWindow.Shown {
		a := e.Draft.Clients[i]
		app := e.clients[a.Client]
		layers := e.Draft.Layers(a, app.Prompt)
		layers.Instructions = instructions
		all[j] = editorAssignment{
			Assignment: a, At: assignmentAt(a.Client), App: app, Inactive: app.Active != nil && !*app.Active,
			CustomOn: customPromptOn(a.CustomPrompt), Mode: string(cmp.Or(a.CustomPrompt.Mode, prompt.Append)),
			Preview: prompt.Compose(layers),
		}
	}
	return all
}
