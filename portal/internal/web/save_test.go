package web_test

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var confirmationAction = regexp.MustCompile(`save-tried \w+`)

// confirmation returns the action of the button that confirms a plan.
func (r reply) confirmation() string {
	r.t.Helper()
	action := confirmationAction.FindString(r.body)
	require.NotEmpty(r.t, action, "the page asks nothing:\n%s", r.content())
	return action
}

// agreeing sends a form as someone would who confirms the plan, if a save is answered with one.
func agreeing(form url.Values, send func(url.Values) reply) reply {
	r := send(form)
	if !confirmationAction.MatchString(r.body) || slices.Contains(form["do"], "try") {
		return r
	}
	confirmed := url.Values{}
	maps.Copy(confirmed, form)
	confirmed["do"] = append(slices.Clone(form["do"]), r.confirmation())
	return send(confirmed)
}

// propose is [fixture.change], but confirms nothing.
func (f *fixture) propose(path string, changes ...string) reply {
	f.t.Helper()
	return f.submit(admin, path, f.get(admin, path).want(http.StatusOK).filledIn(changes...))
}

// confirm presses the button of a plan.
func (f *fixture) confirm(path string, shown reply) reply {
	f.t.Helper()
	form := shown.filledIn()
	form.Add("do", shown.confirmation())
	return f.submit(admin, path, form)
}

func (f *fixture) latestChange() toolset.Change {
	changes, _, err := f.admin("acme").History(f.t.Context(), store.Page{Limit: 1})
	require.NoError(f.t, err)
	return changes[0]
}

func TestASaveThatRemovesBlocksOrLoosensShowsItsPlanAndWaits(t *testing.T) {
	f := newFixture(t)
	f.changeSupport(func(ts *toolset.Toolset) { ts.Mappings[0].Policy = "agents" })
	f.setRules(map[string]mapping.Rules{"getCustomer": {Response: map[string]mapping.Field{"ssn": {Hide: true}}}})
	must(f.admin("acme").Targets().Put(t.Context(), mapping.Target{Name: "spare", URL: "https://spare.example"}))
	const profile, crm, client = "auth-profiles/acme/crm-service", "mappings/acme/crm", "clients/acme/helpdesk"
	for _, step := range []struct {
		page, action  string
		changes, want []string
	}{
		{getCustomerRules, "", []string{"action:response.ssn", ""}, []string{"This loosens 1 tool", "no longer hides response.ssn"}},
		{getCustomerRules, "", []string{"name", "lookup"}, []string{"This may break calls of 1 tool", "support-getCustomer → support-lookup"}},
		{agentsPolicy, "", []string{"roles", "agent\nlead"}, []string{"This loosens 2 tools"}},
		{agentsPolicy, "", []string{"type", "approval"}, []string{"This may break calls of 2 tools", "Calls now need approval"}},
		{"targets/acme/crm", "", []string{"url", "https://elsewhere.example"}, []string{"go to another address"}},
		{profile, "", []string{"targets", "spare"}, []string{"This takes away 2 tools", "It affects 1 client: <strong>helpdesk"}},
		{profile, "", []string{"targets", "crm"}, []string{"This gives clients 2 tools"}},
		{crm, "", []string{"publishers", "sales"}, []string{"This takes away 2 tools"}},
		{crm, "", []string{"publishers", "support"}, []string{"This gives clients 2 tools"}},
		{republishCRM, "", []string{"text", strings.Replace(crmDescription, "get:", "delete:", 1)}, []string{"This takes away 1 tool", "support-listCustomers"}},
		{client, client + "/deactivate", nil, []string{"Deactivate the client helpdesk?", "This takes away 1 tool", "Its keys stop working"}},
		{client, client + "/activate", nil, []string{"Activate the client helpdesk?"}},
		{"toolsets/acme/support", "toolsets/acme/support/delete", nil, []string{"Delete the toolset support?", "This takes away 1 tool"}},
		{client, client + "/delete", nil, []string{"Its keys are deleted with it"}},
		{agentsPolicy, "", []string{"do", "delete"}, []string{"Delete the policy agents?", "This changes no tool that is served now"}},
	} {
		before, action := f.latestChange(), step.page
		form := f.get(admin, step.page).want(http.StatusOK).filledIn(step.changes...)
		if step.action != "" {
			action = step.action
		}
		shown := f.submit(admin, action, form).want(http.StatusOK, step.want...).want(http.StatusOK, "Nothing is saved yet").lacks("data-confirm")
		require.Equal(t, before, f.latestChange(), step.want)
		f.confirm(action, shown).want(http.StatusSeeOther)
		require.NotEqual(t, before, f.latestChange(), step.want)
	}
}

func TestASaveThatTakesNothingAwayAsksNothing(t *testing.T) {
	f := newFixture(t)
	for _, save := range [][]string{
		{"targets/acme/crm", "label", "Customers"},
		{"policies/new", "name", "leads", "roles", "lead"},
		{agentsPolicy, "name", "staff"},
		{"clients/new", "name", "kiosk"},
		{"clients/acme/helpdesk/edit", "title", "Helpdesk"},
		{getCustomerRules, "description", "Finds a customer."},
		{republishCRM, "text", crmDescription + "  /ping: {get: {operationId: ping, responses: {'200': {description: ok}}}}"},
	} {
		f.propose(save[0], save[1:]...).want(http.StatusSeeOther)
	}
	draft := f.edit(admin, "toolsets/new?mapping=crm").set("name", "sales").set("mappings[crm].include", "listCustomers").do("add-client kiosk")
	f.submit(admin, draft.path, draft.set("do", "save").values).want(http.StatusSeeOther)
	assert.Len(t, must(f.admin("acme").Tools(t.Context(), "sales")), 1)
}

func TestAConfirmationHoldsOnlyForThePlanThatWasShown(t *testing.T) {
	f := newFixture(t)
	const crm = "mappings/acme/crm"
	shown := f.propose(crm, "requiredPolicy", "agents").want(http.StatusOK, "It affects 1 client")

	must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "kiosk"}))
	f.changeSupport(func(ts *toolset.Toolset) { ts.Clients = append(ts.Clients, toolset.Assignment{Client: "kiosk"}) })
	shown = f.confirm(crm, shown).want(http.StatusOK, "not the plan that you confirmed", "It affects 2 clients")
	assert.Empty(t, f.storedMapping("crm").RequiredPolicy)

	must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "unconcerned"}))
	f.confirm(crm, shown).want(http.StatusSeeOther)
	assert.Equal(t, "agents", f.storedMapping("crm").RequiredPolicy)
}

func TestAChangeThatCannotBePlannedSaysSoAndCanStillBeMade(t *testing.T) {
	st := memory.New()
	f := newFixture(t, func(o *mcpgov.Options) { o.Store = st })
	must(st.Update(t.Context(), "acme", func(tx store.Tx) error {
		return tx.Put(must(tx.List(string(txn.API), "", store.Page{}))[0].Key, []byte("damaged"))
	}))
	const deactivate = "clients/acme/helpdesk/deactivate"
	active := func() bool { return *must(f.admin("acme").Clients().Get(t.Context(), "helpdesk")).Active }
	shown := f.submit(admin, deactivate, nil).want(http.StatusOK, "could not be worked out")
	assert.True(t, active())
	f.confirm(deactivate, shown).want(http.StatusSeeOther)
	assert.False(t, active())
}
