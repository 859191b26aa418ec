package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Inputs are named by the paths that problems have.
func bindingAt(i int) string              { return fmt.Sprintf("mappings[%d]", i) }
func assignmentAt(i int) string           { return fmt.Sprintf("clients[%d]", i) }
func overrideAt(i int, key string) string { return bindingAt(i) + ".overrides." + key }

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
	if json.Unmarshal([]byte(v.text("draft")), t) != nil {
		return &refusal.Refusal{Status: http.StatusBadRequest, Message: "the form holds no draft; open the editor again"}
	}
	e.Tried = v.field("tried") != ""
	t.Name, t.Title, t.Prompt = v.field("name"), v.text("title"), v.text("prompt")
	t.Status = toolset.Status(v.field("status"))
	choose(&t.Discovery, v.field("discovery"), discovery.Modes()[0])
	t.OutputSchema = v.field("outputSchema") != ""
	e.typedCards = e.toolsetSettings()
	e.Problems.Add("", v.fill(e.typedCards))
	// Only those in view have controls. Each is known by one that browsers always send.
	for i := range t.Mappings {
		if v.r.PostForm.Has(bindingAt(i) + ".target") {
			e.readBinding(v, i)
		}
	}
	for i := range t.Clients {
		if at := assignmentAt(i); v.r.PostForm.Has(at + ".customPrompt.mode") {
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

func (e *editor) readBinding(v *visit, i int) {
	b, at := &e.Draft.Mappings[i], bindingAt(i)
	b.Target, b.Auth, b.Policy = v.field(at+".target"), v.field(at+".auth"), v.field(at+".policy")
	b.Include = v.r.PostForm[at+".include"]
	if v.r.PostForm.Has(at + ".instructions") { // A hidden input comes before the checkbox.
		if used := len(v.r.PostForm[at+".instructions"]) > 1; used || b.Instructions != nil {
			b.Instructions = &used
		}
	}
	for _, key := range v.r.PostForm[at+".open"] {
		endpoint, o := toolset.EndpointRef{Mapping: b.Mapping, Key: key}, b.Overrides[key]
		e.open[endpoint], e.typedOverrides[endpoint] = true, e.overrideSettings(i, mapping.Listing{Key: key}, &o)
		e.Problems.Add("", v.fill(e.typedOverrides[endpoint]))
		setOverride(b, key, o)
	}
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

// overrideSettings returns the controls of o, the override of an endpoint of the i-th mapping.
func (e *editor) overrideSettings(i int, l mapping.Listing, o *toolset.Override) (all []setting) {
	for _, s := range toolSettings() {
		if s.override != nil {
			all = append(all, s.override(o, overrideForm{e, e.Draft.Mappings[i], l})...)
		}
	}
	for j := range all {
		all[j].Name = overrideAt(i, l.Key) + "." + all[j].Name
	}
	return all
}

// asTyped returns cards of the settings, with their text as it was typed, valid or
// not. A choice is shown as the draft has it, since an action may have changed it.
func (e *editor) asTyped(typed, settings []setting) [][]setting {
	for i, s := range typed {
		if s.Widget != "select" {
			settings[i].Value = s.Value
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
