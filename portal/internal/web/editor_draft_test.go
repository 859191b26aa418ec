package web_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestControlsThatABrowserRestoresNeverReachAnotherRow(t *testing.T) {
	f := newFixture(t)
	f.bindBilling()
	must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "sales"}))
	f.changeSupport(func(t *toolset.Toolset) {
		t.Mappings[0].Policy = "agents"
		t.Clients = append(t.Clients, toolset.Assignment{Client: "sales", UseClientPrompt: true})
	})
	before := f.support()
	left := f.edit(admin, supportEditor).do("remove-mapping crm", "remove-client helpdesk").values
	maps.DeleteFunc(left, func(name string, _ []string) bool { return !strings.Contains(name, "[") })

	back := f.edit(admin, supportEditor)
	maps.Copy(back.values, left)
	back.do("save").want(http.StatusSeeOther)
	assert.Equal(t, before, f.support())
}

func TestTextThatIsNoValueOutlastsAClosedRowAndBlocksTheSave(t *testing.T) {
	const calls, fault = "mappings[crm].overrides.getCustomer.rateLimit.calls", `"ten" is not a whole number`
	f := newFixture(t)
	before := f.support()
	closed := func() *editorPage {
		return f.edit(admin, supportEditor).do("open crm getCustomer").set(calls, "ten").do("close crm getCustomer").do()
	}
	p := closed()
	p.want(http.StatusOK, `<p class="problem">`+fault, "1 problem")
	assert.False(t, p.values.Has(calls))
	p.do("save").want(http.StatusUnprocessableEntity, "aria-invalid")
	assert.Equal(t, "ten", p.values.Get(calls), "the refusal opens the row")
	assert.Equal(t, before, f.support())
	p.set(calls, "").do("close crm getCustomer").do("save").want(http.StatusSeeOther)

	closed().do("remove-mapping crm", "add-mapping crm").lacks(fault)
}

func TestReplacingANewerVersionGivesEndpointsTheRulesThatTheEditorShows(t *testing.T) {
	for name, meanwhile := range map[string][]string{"at once": nil, "after looking": {"open crm getCustomer"}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			mine := map[string]toolset.Override{"listCustomers": {Policy: new("agents")}}
			f.changeSupport(func(t *toolset.Toolset) { t.Mappings[0].Overrides = mine })
			p := f.edit(admin, supportEditor)
			f.changeSupport(func(t *toolset.Toolset) {
				t.Mappings[0].Overrides = map[string]toolset.Override{
					"getCustomer": {Policy: new("agents"), Auth: new("crm-service")}, "listCustomers": {Policy: new("")},
				}
			})
			p.do(meanwhile...).do("save").want(http.StatusPreconditionFailed, "Someone else has saved", "support-getCustomer", "<ins>crm-service</ins>")
			assert.Empty(t, p.values.Get("mappings[crm].overrides.getCustomer.policy"))
			p.do(p.matches(`value="(save-over \d+)`)[0]).want(http.StatusSeeOther)
			assert.Equal(t, mine, f.support().Mappings[0].Overrides)
		})
	}
}

func TestAConflictWithOnesOwnSaveBlamesNobodyElse(t *testing.T) {
	f := newFixture(t)
	p := f.edit(admin, supportEditor)
	f.edit(admin, supportEditor).set("title", "In another tab").do("save").want(http.StatusSeeOther)
	p.do().want(http.StatusOK, "You have saved", "In another tab").lacks("Someone else")
}

func TestADraftFollowsTheRenameOfItsMappingAndItsClient(t *testing.T) {
	const calls = "].overrides.refund.rateLimit.calls"
	f := newFixture(t)
	p := f.edit(admin, supportEditor).do("open crm refund").set("mappings[crm].include", "refund").set("mappings[crm"+calls, "ten").set("clients[helpdesk].useClientPrompt", "on")
	a := f.admin("acme")
	m := must(a.Mappings().Get(t.Context(), "crm"))
	m.Name = "erp"
	must(a.Mappings().Update(t.Context(), "crm", m))
	p.do("save").want(http.StatusUnprocessableEntity, "The mapping crm is now called erp.", "1 problem")
	assert.Equal(t, "ten", p.values.Get("mappings[erp"+calls))

	must(a.Clients().Update(t.Context(), "helpdesk", clientapp.Client{Name: "desk"}))
	p.set("mappings[erp"+calls, "").do("save").want(http.StatusUnprocessableEntity, "The client helpdesk is now called desk.").lacks("there is no")
	p.do("save").want(http.StatusSeeOther)
	assert.Equal(t, []string{"refund"}, f.support().Mappings[0].Include)
	assert.Equal(t, []toolset.Assignment{{Client: "desk", UseClientPrompt: true}}, f.support().Clients)
}

func TestTheDraftOfADeletedToolsetCanBeSavedAsANewOne(t *testing.T) {
	f := newFixture(t)
	f.changeSupport(func(t *toolset.Toolset) {
		t.Mappings[0].Overrides = map[string]toolset.Override{"getCustomer": {Policy: new("agents")}}
	})
	want := f.support()
	p := f.edit(admin, supportEditor).set("title", "Mine")
	require.NoError(t, f.admin("acme").Toolsets().Delete(t.Context(), "support", 0))
	p.do("save").want(http.StatusNotFound, "Save it as a new toolset")
	f.post(admin, "toolsets/new?tenant=acme", p.values).want(http.StatusSeeOther)
	assert.Equal(t, "Mine", f.support().Title)
	assert.Equal(t, want.Mappings, f.support().Mappings)
}

func TestEnterInTheEditorSavesNothing(t *testing.T) {
	f := newFixture(t)
	p := f.edit(admin, "toolsets/new?mapping=crm").set("name", "sales").set("mappings[crm].include", "refund")
	first := p.matches(`(?s)<form id="editor".*?<button[^>]* value="([^"]*)"`)[0]
	p.do(first).want(http.StatusOK)
	f.get(admin, "toolsets/acme/sales").want(http.StatusNotFound)
}

func TestTheEditorChangesWhatIsWithheld(t *testing.T) {
	const withhold = "mappings[wiki].withhold"
	f := withWiki(t)
	f.edit(admin, supportEditor).lacks("Withheld URIs")
	p := f.edit(admin, wikiEditor).set(withhold, "wiki://pages/{id}\r\n")
	p.do("save").want(http.StatusUnprocessableEntity, "aria-invalid", "no key or template")
	p.set(withhold, "wiki://pages/hr-*\r\n\r\n wiki://drafts/*").do("save").want(http.StatusSeeOther)
	assert.Equal(t, []string{"wiki://drafts/*", "wiki://pages/hr-*"}, must(f.admin("acme").Toolsets().Get(t.Context(), "wiki")).Mappings[0].Withhold)
}

func TestADraftWhoseCreationHadNoAnswerGoesOnAsAnEdit(t *testing.T) {
	f := newFixture(t)
	toolsets := f.admin("acme").Toolsets()
	create := func(name string) *editorPage {
		p := f.edit(operator, "toolsets/new?tenant=acme&mapping=crm").set("name", name).set("mappings[crm].include", "refund").set("do", "save")
		f.post(operator, p.path, p.values).want(http.StatusSeeOther)
		return p.set("title", "Later")
	}
	p := create("sales").do("check")
	p.want(http.StatusOK, "has created sales", `action="toolsets/acme/sales/edit"`).lacks("already exists", "Replace it with mine")
	p.path = "toolsets/acme/sales/edit"
	p.do("save").want(http.StatusSeeOther)
	assert.Equal(t, "Later", must(toolsets.Get(t.Context(), "sales")).Title)
	f.edit(operator, "toolsets/new?tenant=acme").set("name", "sales").do("save").want(http.StatusConflict, "already exists")

	p = create("changed")
	f.edit(admin, "toolsets/acme/changed/edit").set("status", "inactive").do("save").want(http.StatusSeeOther)
	p.do("save").want(http.StatusPreconditionFailed, "Someone else has saved")

	p = create("replaced")
	require.NoError(t, toolsets.Delete(t.Context(), "replaced", 0))
	must(toolsets.Create(t.Context(), toolset.Toolset{Name: "replaced", Mappings: f.support().Mappings}))
	p.do("save").want(http.StatusConflict, "already exists")
}
