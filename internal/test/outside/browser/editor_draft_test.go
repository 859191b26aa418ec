package browser_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// changeToolset saves a change as another admin.
func (s *site) changeToolset(name string, change func(*toolset.Toolset)) toolset.Toolset {
	s.t.Helper()
	stored := s.toolset(name)
	change(&stored)
	saved, err := s.AsAdmin().Toolsets().Update(s.t.Context(), name, stored)
	require.NoError(s.t, err)
	return saved
}

func TestBackShowsTheEditorsDraftOrTheStoredToolset(t *testing.T) {
	s, b := editSupport(t)
	s.publishCRM("billing")
	_, err := s.AsAdmin().Policies().Create(t.Context(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	require.NoError(t, err)
	_, err = s.AsAdmin().Clients().Create(t.Context(), clientapp.Client{Name: "sales"})
	require.NoError(t, err)

	// Someone else tightens the toolset while its untouched editor is a page back.
	b.follow(labelled("Policies"))
	tightened := s.changeToolset("support", func(t *toolset.Toolset) {
		t.Status, t.Mappings[0].Policy = toolset.Inactive, "leads"
		t.Mappings = append(t.Mappings, toolset.Binding{Mapping: "billing", Target: "billing", Include: []string{"getCustomer"}, Overrides: map[string]toolset.Override{"getCustomer": {Name: "getPayer"}}})
		t.Clients = append(t.Clients, toolset.Assignment{Client: "sales", CustomPrompt: prompt.Custom{Text: "Sell."}})
	})
	b.back()
	b.wait("#mapping-billing")
	b.follow("#save")
	assert.Equal(t, tightened, s.toolset("support"))

	// The first mapping and the first client are removed, and the editor is left.
	b.follow(labelled("Edit"))
	b.act(`[aria-label="Remove crm"]`)
	b.act(fmt.Sprintf(`[aria-label="Remove %s"]`, rig.Client))
	b.follow(labelled("Policies"))
	b.back()
	b.see("These are your unsaved changes")
	assert.False(t, b.shows("#mapping-crm"))
	b.screenshot("editor-draft")

	// The draft keeps the version that it was opened at, and follows a rename.
	b.follow(labelled("Policies"))
	s.changeToolset("support", func(t *toolset.Toolset) {
		t.Mappings[1].Overrides["getCustomer"] = toolset.Override{Name: "getPayer", Policy: new("leads")}
	})
	b.back()
	b.see("Someone else has saved")
	b.fill(byName("name"), "support") // A control that has been typed in no longer follows its attribute.
	b.settle()
	s.changeToolset("support", func(t *toolset.Toolset) { t.Name = "service" })
	b.fill(byName("title"), "Payers")
	b.see("Edit service")
	b.act("#save")
	assert.Contains(t, b.text("#problems"), "support-getPayer")
	assert.Equal(t, "service", b.value(byName("name")))
	b.screenshot("editor-conflict")
	b.act(labelled("Replace it with mine"))
	b.follow("#save-tried")
	saved := s.toolset("service")
	assert.Equal(t, tightened.Mappings[1:], saved.Mappings)
	assert.Equal(t, tightened.Clients[1:], saved.Clients)
}

// loseNextAnswer lets the page's next request through, and then its long timers run out with no answer.
const loseNextAnswer = `(() => {
	const [send, wait] = [fetch, setTimeout], long = [];
	window.setTimeout = (f, ms) => ms < 5000 ? wait(f, ms) : void long.push(f);
	window.fetch = (...request) => new Promise(() => send(...request).then(() => {
		[window.fetch, window.setTimeout] = [send, wait];
		long.forEach((f) => f());
	}));
	return true;
})()`

func TestANewToolsetIsMadeWithoutLeavingAndPublishedOnceOnPurpose(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	b := s.browse(as(access.Admin))
	b.open("toolsets/new?mapping=crm")
	b.act(inRow("crm", "getCustomer", "input"))
	b.fill(byName("name"), "sales"+kb.Enter)
	b.settle()
	_, err := s.AsAdmin().Toolsets().Get(t.Context(), "sales")
	require.Error(t, err, "Enter publishes nothing")

	const newTarget, create = `[aria-label="New Target"]`, "dialog .savebar .primary"
	b.click(newTarget)
	b.fill("dialog [name=name]", "staging")
	b.press(kb.Escape)
	b.click(newTarget)
	b.fill("dialog [name=url]", "nowhere"+kb.Enter)
	b.wait("dialog [name=url][aria-invalid]")
	b.screenshot("editor-dialog")
	b.fill("dialog [name=url]", "https://staging.example")
	b.click(create)
	b.until(`!document.querySelector("dialog")`)
	b.act(inRow("crm", "getCustomer", ".expander"))
	b.click(inRow("crm", "getCustomer", `[aria-label="New Access policy"]`))
	b.fill("dialog [name=name]", "leads"+kb.Enter)
	b.see("Customised")
	b.act(labelled("New client…"))
	b.fill("dialog [name=name]", "desk"+kb.Enter)
	b.wait("#client-desk")

	calls := byName("mappings[crm].overrides.getCustomer.rateLimit.calls")
	b.fill(calls, "ten")
	b.act(inRow("crm", "getCustomer", ".expander"))
	b.fill("[data-filter=endpoints-crm]", "listCustomers")
	b.act("#save")
	assert.Equal(t, "ten", b.value(calls+"[aria-invalid]"))
	b.screenshot("editor-unreadable")
	b.act(labelled("Reset the other overrides"))

	eval[bool](b, loseNextAnswer)
	b.click("#save")
	b.see("it is not known whether this was done")
	b.screenshot("editor-unanswered")
	b.fill(byName("title"), "Sales")
	b.see("Edit sales")
	b.settle()
	assert.Equal(t, "toolsets/acme/sales/edit", b.path())
	assert.True(t, eval[bool](b, "Boolean("+element(labelled("Delete"))+".form)"))

	eval[bool](b, loseNextAnswer)
	b.click("#save")
	b.see("it is not known whether this was done")
	b.follow("#save")
	b.see("Saved.")
	assert.Empty(t, eval[string](b, drafts))
	saved := s.toolset("sales")
	assert.Equal(t, "Sales", saved.Title)
	assert.Equal(t, []toolset.Binding{{
		Mapping: "crm", Target: "staging", Include: []string{"getCustomer"}, Overrides: map[string]toolset.Override{"getCustomer": {Policy: new("leads")}},
	}}, saved.Mappings)
	assert.Equal(t, []toolset.Assignment{{Client: "desk"}}, saved.Clients)
}
