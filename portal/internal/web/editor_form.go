package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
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

	t.PayloadLog.Enabled, e.MaxBytes = v.field("payloadLog.enabled") != "", v.field("payloadLog.maxBytes")
	if limit, err := strconv.Atoi(cmp.Or(e.MaxBytes, "0")); err == nil {
		t.PayloadLog.MaxBytes = limit
	} else {
		e.Problems.Addf("payloadLog.maxBytes", "%q is not a number of bytes; use digits alone", e.MaxBytes)
	}

	e.readRateLimit(v, "rateLimit", &t.RateLimit)

	choose(&t.Correlation.Strategy, v.field("correlation.strategy"), correlation.Strategies()[0])
	t.Correlation.Header, t.Correlation.SecondaryHeader = v.field("correlation.header"), v.field("correlation.secondaryHeader")

	for i := range t.Mappings {
		e.readBinding(v, i)
	}
	for i := range t.Clients {
		readAssignment(v, assignmentAt(i), &t.Clients[i])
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
	for _, key := range v.r.PostForm[at+".open"] {
		e.open[toolset.EndpointRef{Mapping: b.Mapping, Key: key}] = true
		o, at := b.Overrides[key], overrideAt(i, key)
		o.Name, o.Title, o.Description = v.field(at+".name"), v.text(at+".title"), v.text(at+".description")
		o.Discovery, o.PayloadLog = discovery.Mode(v.field(at+".discovery")), nil
		if logged, err := strconv.ParseBool(v.field(at + ".payloadLog")); err == nil {
			o.PayloadLog = &logged
		}
		o.Policy, o.Auth = chooseRule(o.Policy, v.field(at+".policy")), chooseRule(o.Auth, v.field(at+".auth"))
		e.readRateLimit(v, at+".rateLimit", &o.RateLimit)
		setOverride(b, key, o)
	}
}

func (e *editor) readRateLimit(v *visit, path string, limit *clientapp.RateLimit) {
	e.limits[path] = rateLimitSettings(path, limit, "")
	e.Problems.Add("", v.fill(e.limits[path]))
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

// chooseRule is choose for a tool's own rule, where nil keeps what is on its row.
func chooseRule(rule *string, chosen string) *string {
	if rule == nil && chosen == "" {
		return nil
	}
	return &chosen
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
