package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const warningIcon = `class="warning-icon"`

// support returns acme's toolset of that name.
func (f *fixture) support() toolset.Toolset {
	return must(f.admin("acme").Toolsets().Get(f.t.Context(), "support"))
}

func (f *fixture) changeSupport(change func(*toolset.Toolset)) {
	t := f.support()
	change(&t)
	must(f.admin("acme").Toolsets().Put(f.t.Context(), t))
}

// publishBilling adds a mapping with the endpoints of crm, under the given rules.
func (f *fixture) publishBilling(rules map[string]mapping.Rules) {
	must(f.admin("acme").Mappings().Put(f.t.Context(), mapping.Mapping{Name: "billing", Endpoints: rules, API: must(openapi.Import([]byte(crmDescription)))}))
}

// bindBilling has support draw refund from billing.
func (f *fixture) bindBilling() {
	f.publishBilling(nil)
	f.changeSupport(func(t *toolset.Toolset) {
		t.Mappings = append(t.Mappings, toolset.Binding{Mapping: "billing", Target: "crm", Include: []string{"refund"}})
	})
}

// collide republishes billing, so that two of support's tools share a name.
func (f *fixture) collide() {
	f.bindBilling()
	f.publishBilling(map[string]mapping.Rules{"refund": {Name: "getCustomer"}, "getCustomer": {Name: "getPayer"}})
}

// addSales adds a toolset that gives helpdesk one endpoint of crm.
func (f *fixture) addSales(key string) {
	must(f.admin("acme").Toolsets().Put(f.t.Context(), toolset.Toolset{
		Name: "sales", Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Include: []string{key}}},
	}))
}

func TestToolsetRoutesAdmitOnlyThoseWithAuthority(t *testing.T) {
	for path, allowed := range map[string][]who{
		"toolsets?tenant=acme":               everyRole,
		"toolsets?tenant=acme&view=mappings": everyRole,
		"toolsets/acme/support":              everyRole,
		"toolsets/new?tenant=acme":           {publisher, admin},
		"toolsets/acme/support/edit":         {publisher, admin},
	} {
		t.Run("GET "+path, func(t *testing.T) {
			tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, path) }, allowed...)
		})
	}
	for _, action := range []string{"save", "open crm refund"} {
		t.Run("edit and "+action, func(t *testing.T) {
			tryEveryone(t, func(f *fixture, w who) reply {
				d := f.edit(admin, supportEditor).set("title", "Changed")
				d.who = w
				return d.do(action).reply
			}, publisher, admin)
		})
	}
	t.Run("create", func(t *testing.T) {
		tryEveryone(t, func(f *fixture, w who) reply {
			d := f.edit(operator, "toolsets/new?tenant=acme&mapping=crm").set("name", "sales")
			d.who = w
			return d.do("save").reply
		}, admin)
	})
	t.Run("delete", func(t *testing.T) {
		tryEveryone(t, func(f *fixture, w who) reply {
			return f.post(w, "toolsets/acme/support/delete", f.get(admin, "toolsets/acme/support").filledIn())
		}, publisher, admin)
	})
}

func TestAPublisherIsOfferedOnlyItsOwnToolsets(t *testing.T) {
	f := newFixture(t)
	f.addSales("refund")
	f.get(publisher, "toolsets").want(http.StatusOK, "toolsets/acme/support/edit").lacks("toolsets/acme/sales/edit")
	f.get(publisher, "toolsets/acme/sales/edit").want(http.StatusForbidden)
	f.get(viewer, "toolsets").want(http.StatusOK, "toolsets/acme/sales").lacks("/edit", "toolsets/new", "globex")
	f.get(operator, "toolsets").want(http.StatusOK, "toolsets/acme/support", "toolsets/globex/support")
}

func TestTheViewOfToolsetsIsRemembered(t *testing.T) {
	f := newFixture(t)
	const card = `data-mapping="crm"`
	f.get(viewer, "toolsets").want(http.StatusOK).lacks(card)
	chosen := f.get(viewer, "toolsets?view=mappings").want(http.StatusOK, card)

	later := f.request(viewer, http.MethodGet, "toolsets", nil)
	later.AddCookie(must(http.ParseSetCookie(chosen.header.Get("Set-Cookie"))))
	f.do(later).want(http.StatusOK, card)
}

func TestAToolsetIsOnTheCardOfEachOfItsMappingsWithTheirCount(t *testing.T) {
	f := newFixture(t)
	f.bindBilling()
	cards := strings.Split(f.get(viewer, "toolsets?view=mappings").body, "data-mapping=")[1:]
	require.Len(t, cards, 2)
	for _, card := range cards {
		assert.Contains(t, card, `href="toolsets/acme/support"`)
		assert.Regexp(t, `data-mappings[^>]*>2<`, card)
	}
}

func TestAViewerSeesEveryWarningOfAToolset(t *testing.T) {
	f := newFixture(t)
	pages := []string{"toolsets", "toolsets?view=mappings", "toolsets/acme/support"}
	for _, path := range pages {
		f.get(viewer, path).want(http.StatusOK).lacks(warningIcon)
	}
	f.collide()
	f.addSales("listCustomers")
	for _, path := range pages {
		f.get(viewer, path).want(http.StatusOK, warningIcon)
	}
	warnings := f.support().Warnings
	require.Len(t, warnings, 2)
	details := f.get(viewer, "toolsets/acme/support").want(http.StatusOK, warnings[0].Message, warnings[1].Message, "toolsets/acme/sales")
	assert.Equal(t, 2, strings.Count(details.body, duplicateBadge))
}

func TestDetailsShowTheSettingsInEffect(t *testing.T) {
	f := newFixture(t)
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK, "Execution ID", "X-Correlation-Id", "524288").lacks("Secondary header", "<td>Lazy</td>", "Logged")
	f.changeSupport(func(t *toolset.Toolset) {
		t.Title, t.Prompt, t.Correlation = markup, "Be brief.", correlation.Policy{Strategy: correlation.Both, Header: "X-Trace"}
		t.Clients[0].CustomPrompt = prompt.Custom{Text: markup}
		t.Mappings[0].Overrides = map[string]toolset.Override{"getCustomer": {Name: "find", Discovery: discovery.Lazy, PayloadLog: new(true), Policy: new("agents")}}
	})
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK,
		"Both, on separate headers", "X-Trace", "X-External-Correlation-Id", "support-find", "<td>Lazy</td>", "Logged", "Be brief.\n\n"+markup).lacks("agents")
	f.get(publisher, "toolsets/acme/support").want(http.StatusOK, "agents")
	f.get(viewer, "toolsets").want(http.StatusOK, markup)
	f.get(viewer, "toolsets/acme/absent").want(http.StatusNotFound)
}

func TestOnlyTheToolsetThatWasShownIsDeleted(t *testing.T) {
	f := newFixture(t)
	f.changeSupport(func(t *toolset.Toolset) { t.Title = "Newer" })
	f.post(admin, "toolsets/acme/support/delete", nil).want(http.StatusBadRequest)
	f.post(admin, "toolsets/acme/support/delete", url.Values{"version": {"1"}}).want(http.StatusPreconditionFailed)

	shown := formValues(t, f.get(admin, "toolsets/acme/support").content())
	assert.Equal(t, "toolsets?tenant=acme&done=deleted", f.post(admin, "toolsets/acme/support/delete", shown).location)
	_, err := f.admin("acme").Toolsets().Get(t.Context(), "support")
	require.ErrorIs(t, err, problem.ErrNotFound)
	f.get(admin, "toolsets").want(http.StatusOK, "No toolsets yet")
}
