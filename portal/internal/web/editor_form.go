package web

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A control is named by the path of its field, with the name of its mapping or client for
// an index. So whatever a browser keeps or restores of it cannot land on another row.
func bindingAt(mapping string) string         { return "mappings[" + mapping + "]" }
func assignmentAt(client string) string       { return "clients[" + client + "]" }
func overrideAt(e toolset.EndpointRef) string { return bindingAt(e.Mapping) + ".overrides." + e.Key }

// byName returns the service's problems with the draft under the names of their controls.
func (e *editor) byName(problems problem.List) problem.List {
	rows := map[string][]string{"mappings": e.mappingNames(), "clients": clientNames(e.Draft)}
	named := slices.Clone(problems)
	for j, p := range named {
		list, index, rest := splitPath(p.Path)
		if i, err := strconv.Atoi(index); err == nil && i < len(rows[list]) {
			named[j].Path = list + "[" + rows[list][i] + "]" + rest
		}
	}
	return named
}

// splitPath takes "mappings[crm].target" apart into "mappings", "crm" and ".target".
func splitPath(path string) (list, row, rest string) {
	list, rest, _ = strings.Cut(path, "[")
	row, rest, _ = strings.Cut(rest, "]")
	return list, row, rest
}

// An unreadable is text that is no value, and so has no place in the draft.
type unreadable struct{ Text, Problem string }

// Unreadable returns all such text, for a hidden input. So it outlasts a row that is
// closed or a page that is turned, and goes on blocking the save.
func (e *editor) Unreadable() (string, error) {
	data, err := json.Marshal(e.unreadable)
	return string(data), err
}

// Carried returns the whole draft, for a hidden input. The form's controls are laid
// over it, so a setting that has none on the page is never lost, and closed
// endpoints add nothing to the number of a form's fields, which net/http limits.
func (e *editor) Carried() (string, error) {
	data, err := json.Marshal(e.Draft)
	return string(data), err
}

// read takes the draft from the form.
func (e *editor) read(v *visit) error {
	t := &e.Draft
	var carried map[string]unreadable
	if json.Unmarshal([]byte(v.text("draft")), t) != nil || json.Unmarshal([]byte(v.text("unreadable")), &carried) != nil {
		return &refusal.Refusal{Status: http.StatusBadRequest, Message: "the form holds no draft; open the editor again"}
	}
	for name, u := range carried {
		e.unreadable[name], e.typed[name] = u, u.Text
	}
	e.Tried = v.field("tried") != ""
	t.Name, t.Title, t.Prompt = v.field("name"), v.text("title"), v.text("prompt")
	t.Status = toolset.Status(v.field("status"))
	choose(&t.Discovery, v.field("discovery"), discovery.Modes()[0])
	t.OutputSchema = v.field("outputSchema") != ""
	e.fill(v, e.toolsetSettings())
	// Only those in view have controls. Each is known by one that browsers always send.
	for i, b := range t.Mappings {
		for _, key := range b.Include {
			e.seen[toolset.EndpointRef{Mapping: b.Mapping, Key: key}] = true
		}
		if v.r.PostForm.Has(bindingAt(b.Mapping) + ".target") {
			e.readBinding(v, &t.Mappings[i])
		}
	}
	for i, a := range t.Clients {
		if at := assignmentAt(a.Client); v.r.PostForm.Has(at + ".customPrompt.mode") {
			readAssignment(v, at, &t.Clients[i])
		}
	}
	if was := v.field("draft-tenant"); e.AllTenants && e.Saved == "" && was != "" && was != e.Tenant {
		if len(t.Mappings) > 0 {
			e.Tenant = was
		} else {
			t.Clients = nil // A client of the same name in another tenant is another client.
		}
	}
	return nil
}

// fill writes the form into the settings' part of the draft, and keeps their text.
func (e *editor) fill(v *visit, settings []setting) {
	var filled form
	filled.Problems.Add("", v.fill(settings))
	for _, s := range settings {
		e.forget(s.Name)
		if s.Widget != "select" { // A choice is shown as the draft has it, since an action may change it.
			e.typed[s.Name] = s.Value
		}
		if fault := filled.Field(s.Name, "", "").Problem; fault != "" {
			e.unreadable[s.Name] = unreadable{s.Value, fault}
		}
	}
}

// forget drops what was typed into a control.
func (e *editor) forget(name string) {
	delete(e.typed, name)
	delete(e.unreadable, name)
}

func (e *editor) readBinding(v *visit, b *toolset.Binding) {
	at := bindingAt(b.Mapping)
	b.Target, b.Auth, b.Policy = v.field(at+".target"), v.field(at+".auth"), v.field(at+".policy")
	b.Include = v.r.PostForm[at+".include"]
	if v.r.PostForm.Has(at + ".withhold") {
		e.fill(v, []setting{withholdSetting(b)})
	}
	if v.r.PostForm.Has(at + ".instructions") { // A hidden input comes before the checkbox.
		if used := len(v.r.PostForm[at+".instructions"]) > 1; used || b.Instructions != nil {
			b.Instructions = &used
		}
	}
	for _, key := range v.r.PostForm[at+".open"] {
		endpoint, o := toolset.EndpointRef{Mapping: b.Mapping, Key: key}, b.Overrides[key]
		e.open[endpoint], e.seen[endpoint] = true, true
		e.fill(v, e.overrideSettings(*b, mapping.Listing{Key: key}, &o))
		setOverride(b, key, o)
	}
}

func withholdSetting(b *toolset.Binding) setting {
	s := proseSetting(bindingAt(b.Mapping)+".withhold", "Withheld URIs", new(strings.Join(b.Withhold, "\n"))).example("file:///private/*")
	s.set = func(typed string) error { b.Withhold = filledLines(typed); return nil } // A URI may hold commas.
	return s.hint("One on each line, with * for any text. No template or link leads to these, whether or not the server lists them.")
}

// toolsetSettings returns the controls of the draft's own per-tool settings.
func (e *editor) toolsetSettings() (all []setting) {
	for _, s := range toolSettings() {
		if s.card != nil {
			all = append(all, s.card(&e.Draft)...)
		}
	}
	return all
}

// overrideSettings returns the controls of o, the override of one of b's endpoints.
func (e *editor) overrideSettings(b toolset.Binding, l mapping.Listing, o *toolset.Override) (all []setting) {
	for _, s := range toolSettings() {
		if s.override != nil {
			all = append(all, s.override(o, overrideForm{e, b, l})...)
		}
	}
	for j := range all {
		all[j].Name = overrideAt(toolset.EndpointRef{Mapping: b.Mapping, Key: l.Key}) + "." + all[j].Name
	}
	return all
}

// asTyped returns cards of the settings, with their text as it was typed, valid or not.
func (e *editor) asTyped(settings []setting) [][]setting {
	for i, s := range settings {
		if text, typed := e.typed[s.Name]; typed {
			settings[i].Value = text
		}
	}
	return e.Cards(settings)
}

func readAssignment(v *visit, at string, a *toolset.Assignment) {
	a.UseClientPrompt = v.field(at+".useClientPrompt") != ""
	custom := &a.CustomPrompt
	custom.Text = v.text(at + ".customPrompt.text")
	choose(&custom.Mode, v.field(at+".customPrompt.mode"), prompt.Append)
	if on := v.field(at+".customPrompt.enabled") != ""; on != customPromptOn(*custom) {
		custom.Enabled = &on
	}
}

func customPromptOn(c prompt.Custom) bool {
	return c != prompt.Custom{} && (c.Enabled == nil || *c.Enabled)
}

// choose sets a value whose zero stands for a default. It leaves that zero alone,
// so that saving an untouched form changes nothing.
func choose[T ~string](value *T, chosen string, byDefault T) {
	if T(chosen) != cmp.Or(*value, byDefault) {
		*value = T(chosen)
	}
}

func setOverride(b *toolset.Binding, key string, o toolset.Override) {
	if o == (toolset.Override{}) {
		delete(b.Overrides, key)
		return
	}
	if b.Overrides == nil {
		b.Overrides = map[string]toolset.Override{}
	}
	b.Overrides[key] = o
}
