package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// wantServed checks that every page which counts the tools of support gives the same count.
func (f *fixture) wantServed(served, included string) {
	f.t.Helper()
	cell, words := `data-served>`+served+` <span class="muted">of `+included+`<`, served+" of "+included+" tools"
	for path, text := range map[string]string{
		"toolsets?view=toolsets": cell, "toolsets?view=mappings": cell, "toolsets/acme/support": words + " served",
		"clients/acme/helpdesk": "(" + words + ")", "mappings/acme/crm": "(" + words + ")",
	} {
		f.get(viewer, path).want(http.StatusOK, text)
	}
}

func TestEveryPageCountsWhatIsServedAfterARepublish(t *testing.T) {
	f := newFixture(t)
	f.changeSupport(func(t *toolset.Toolset) { t.Mappings[0].Include = []string{toolset.AllEndpoints} })
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK, "3 tools served", "3 tools listed")

	changed := strings.NewReplacer("operationId: listCustomers", "operationId: findCustomers", "post:", "put:").Replace(crmDescription)
	must(f.admin("acme").Republish(t.Context(), "crm", must(openapi.Import([]byte(changed)))))
	f.wantServed("1", "3")
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK, "1 tool listed", "1 blocked, 1 gone").
		section("tools").want(http.StatusOK, "support-listCustomers", ">Gone<", "support-refund", ">Blocked<", "changed its HTTP method")

	f.changeSupport(func(t *toolset.Toolset) { t.Status = toolset.Inactive })
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK, "0 of 3 tools served", "0 tools listed", "As configured</dt><dd>0<").lacks(">Served<")
}

func TestAPublisherIsShownAQuarantineButNotSecuritysReason(t *testing.T) {
	f := newFixture(t)
	overseer := f.gateway.Oversight(security.actor(), "acme")
	tools, _, err := overseer.Tools(t.Context(), oversight.Query{Search: "getCustomer"})
	require.NoError(t, err)
	require.NoError(t, overseer.SetOffline(t.Context(), tools[0].ID, "It leaks. "+markup))

	f.wantServed("1", "2")
	f.get(publisher, "toolsets").want(http.StatusOK, "1 quarantined")
	f.get(publisher, "toolsets/acme/support").want(http.StatusOK, "Security has set support-getCustomer offline", "Set offline by Security on 20", "1 tool listed").lacks("It leaks")
	f.get(security, "toolsets/acme/support").want(http.StatusOK, "It leaks. "+markup)

	require.NoError(t, overseer.SetOnline(t.Context(), tools[0].ID))
	f.get(publisher, "toolsets/acme/support").want(http.StatusOK, "2 tools served").lacks("uarantined")
}
