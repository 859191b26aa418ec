package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// act carries out what the editor's buttons ask for, and reports whether one is
// Save. An action is a verb, then a name, then an endpoint's key or a tag, as far as it
// needs them. Each can be repeated without harm, as a double click does.
func (e *editor) act(v *visit, actions []string) (save bool, err error) {
	t := &e.Draft
	for _, action := range actions {
		verb, rest, _ := strings.Cut(action, " ")
		name, key, _ := strings.Cut(rest, " ")
		endpoint := toolset.EndpointRef{Mapping: name, Key: key}
		var malformed error
		switch verb {
		case "save", "save-tried", "try": // [visit.saveOrTry] tells them apart.
			save = true
		case "check": // Every request does that.
		case "save-over":
			_, malformed = fmt.Sscan(rest, &t.Version)
			save = true
		case "add-mapping":
			err = e.addMapping(v, name)
		case "remove-mapping":
			e.removeMapping(name)
		case "include-tag", "exclude-tag":
			err = e.chooseTag(v, name, key, verb == "include-tag")
		case "add-client":
			err = e.addClient(v, name)
		case "remove-client":
			t.Clients = slices.DeleteFunc(t.Clients, func(a toolset.Assignment) bool { return a.Client == name })
			e.Focus = "add-client"
		case "turn", "show":
			malformed = e.turn(verb, name, key)
		case "open", "close":
			e.open[endpoint] = verb == "open"
		case "reset":
			e.reset(endpoint)
		case "reset-mode":
			e.change(endpoint, func(o *toolset.Override) { o.Discovery = "" })
			e.Focus = expanderID(endpoint)
		case "reset-modes":
			e.resetModes()
		default:
			malformed = fmt.Errorf("unknown verb %q", verb)
		}
		if err != nil {
			return false, err
		}
		if malformed != nil {
			return false, &refusal.Refusal{Status: http.StatusBadRequest, Message: fmt.Sprintf("the editor has no action %q", action)}
		}
	}
	return save, nil
}

func (e *editor) addMapping(v *visit, name string) error {
	if found, err := exists(v, e, (*toolset.Admin).Mappings, name); !found || slices.Contains(e.mappingNames(), name) {
		return err
	}
	namesake, targetErr := exists(v, e, (*toolset.Admin).Targets, name)
	b := toolset.Binding{Mapping: name, Target: either(namesake, name, "")}
	m, err := e.admin(v).Mappings().Get(v.ctx(), name)
	if m.Instructions != "" {
		b.Instructions = new(true)
	}
	e.MappingWindow.showItem(len(e.Draft.Mappings))
	e.Draft.Mappings, e.Focus = append(e.Draft.Mappings, b), "mapping-"+name
	return cmp.Or(targetErr, err)
}

func (e *editor) removeMapping(name string) {
	e.Draft.Mappings = slices.DeleteFunc(e.Draft.Mappings, func(b toolset.Binding) bool { return b.Mapping == name })
	for control := range e.typed {
		if strings.HasPrefix(control, bindingAt(name)) {
			e.forget(control)
		}
	}
	e.Focus = "add-mapping"
}

func (e *editor) addClient(v *visit, name string) error {
	if found, err := exists(v, e, (*toolset.Admin).Clients, name); !found || slices.Contains(clientNames(e.Draft), name) {
		return err
	}
	e.ClientWindow.showItem(len(e.Draft.Clients))
	e.Draft.Clients, e.Focus = append(e.Draft.Clients, toolset.Assignment{Client: name}), "client-"+name
	return nil
}

// exists reports whether the draft's tenant has the named object.
func exists[T any](v *visit, e *editor, of func(*toolset.Admin) toolset.Collection[T], name string) (bool, error) {
	if !e.hasTenant() {
		return false, nil
	}
	found, err := existing(v, of(e.admin(v)), name)
	return len(found) > 0, err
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

// reset drops an endpoint's overrides. Its own policy and auth profile guard it, and stay.
func (e *editor) reset(endpoint toolset.EndpointRef) {
	e.change(endpoint, func(o *toolset.Override) { *o = toolset.Override{Policy: o.Policy, Auth: o.Auth} })
	for _, s := range e.overrideSettings(toolset.Binding{Mapping: endpoint.Mapping}, mapping.Listing{Key: endpoint.Key}, &toolset.Override{}) {
		e.forget(s.Name)
	}
}

func (e *editor) resetModes() {
	for _, b := range e.Draft.Mappings {
		for key := range b.Overrides {
			e.change(toolset.EndpointRef{Mapping: b.Mapping, Key: key}, func(o *toolset.Override) { o.Discovery = "" })
		}
	}
	e.Focus = "discovery"
}
