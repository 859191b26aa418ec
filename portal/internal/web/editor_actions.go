package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// act carries out what the editor's buttons ask for, and reports whether one is
// Save. An action is a verb, then a name, then an endpoint's key, as far as it
// needs them. Each can be repeated without harm, as a double click does.
func (e *editor) act(actions []string) (save bool, err error) {
	t := &e.Draft
	for _, action := range actions {
		verb, rest, _ := strings.Cut(action, " ")
		name, key, _ := strings.Cut(rest, " ")
		endpoint := toolset.EndpointRef{Mapping: name, Key: key}
		switch verb {
		case "save":
			save = true
		case "save-over":
			_, err = fmt.Sscan(rest, &t.Version)
			save = true
		case "add-mapping":
			e.addMapping(name)
		case "remove-mapping":
			t.Mappings = slices.DeleteFunc(t.Mappings, func(b toolset.Binding) bool { return b.Mapping == name })
			e.Focus = "add-mapping"
		case "add-client":
			e.addClient(name)
		case "remove-client":
			t.Clients = slices.DeleteFunc(t.Clients, func(a toolset.Assignment) bool { return a.Client == name })
			e.Focus = "add-client"
		case "open", "close":
			e.open[endpoint] = verb == "open"
		case "reset":
			e.change(endpoint, func(o *toolset.Override) { *o = toolset.Override{Policy: new(""), Auth: new("")} })
			e.forgetTyped(endpoint)
		case "reset-mode":
			e.change(endpoint, func(o *toolset.Override) { o.Discovery = "" })
			e.Focus = expanderID(endpoint)
		case "reset-modes":
			e.resetModes()
		default:
			err = fmt.Errorf("unknown verb %q", verb)
		}
		if err != nil {
			return false, &refusal.Refusal{Status: http.StatusBadRequest, Message: fmt.Sprintf("the editor has no action %q", action)}
		}
	}
	return save, nil
}

func (e *editor) addMapping(name string) {
	if !slices.ContainsFunc(e.mappings, func(m mapping.Mapping) bool { return m.Name == name }) || e.bound(name) {
		return
	}
	b := toolset.Binding{Mapping: name}
	if slices.Contains(e.Targets, name) {
		b.Target = name
	}
	e.Draft.Mappings, e.Focus = append(e.Draft.Mappings, b), "mapping-"+name
}

func (e *editor) addClient(name string) {
	if slices.ContainsFunc(e.clients, func(c clientapp.Client) bool { return c.Name == name }) && !e.assigned(name) {
		e.Draft.Clients, e.Focus = append(e.Draft.Clients, toolset.Assignment{Client: name}), "client-"+name
	}
}

func (e *editor) bound(name string) bool {
	return slices.ContainsFunc(e.Draft.Mappings, func(b toolset.Binding) bool { return b.Mapping == name })
}

func (e *editor) assigned(name string) bool {
	return slices.ContainsFunc(e.Draft.Clients, func(a toolset.Assignment) bool { return a.Client == name })
}

// change edits an endpoint's override.
func (e *editor) change(endpoint toolset.EndpointRef, edit func(*toolset.Override)) {
	for i := range e.Draft.Mappings {
		if b := &e.Draft.Mappings[i]; b.Mapping == endpoint.Mapping {
			o := b.Overrides[endpoint.Key]
			edit(&o)
			setOverride(b, endpoint.Key, o)
		}
	}
}

// forgetTyped drops what was typed into an endpoint's controls, and what was wrong with it.
func (e *editor) forgetTyped(endpoint toolset.EndpointRef) {
	for _, s := range e.typedOverrides[endpoint] {
		e.Problems = slices.DeleteFunc(e.Problems, func(p problem.Problem) bool { return p.Path == s.Name })
	}
	delete(e.typedOverrides, endpoint)
}

func (e *editor) resetModes() {
	for _, b := range e.Draft.Mappings {
		for key := range b.Overrides {
			e.change(toolset.EndpointRef{Mapping: b.Mapping, Key: key}, func(o *toolset.Override) { o.Discovery = "" })
		}
	}
	e.Focus = "discovery"
}
