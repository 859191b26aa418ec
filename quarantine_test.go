package mcpgov_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAQuarantinedToolLeavesTheListAndSaysItIsOffline(t *testing.T) {
	f := newFixture(t)
	id := f.toolID("support-list")
	f.quarantine(id)
	assert.Equal(t, []string{"support-create", "support-get"}, f.names())
	told := f.fails("support-list", `{}`)
	assert.Contains(t, told.text, "offline")
	assert.NotContains(t, told.text, "investigation")
	assert.Equal(t, payloadlog.OutcomeQuarantined, f.lastRecord().Outcome)
	assert.Empty(t, f.crm.received())

	require.NoError(t, f.Oversight(security, tenant).SetOnline(t.Context(), id))
	f.succeeds("support-list", `{}`)
}

func TestAQuarantineIsNotShownToACallerWhoCouldNotUseTheTool(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.override("list", toolset.Override{Policy: new("leads")})
	f.quarantine(f.toolID("support-list"))
	f.cannotFind("support-list")
}

func TestNoNewNameOrIdentityReachesAQuarantinedOperation(t *testing.T) {
	f := newFixture(t)
	f.quarantine(f.toolID("support-list"))
	f.override("list", toolset.Override{Name: "search"})
	put(t, f.admin.Toolsets(), crmToolset("fresh", "list"))
	for _, tool := range []string{"support-search", "fresh-list"} {
		assert.Contains(t, f.fails(tool, `{}`).text, "offline")
	}
	assert.Empty(t, f.crm.received())
}

func TestAQuarantineFollowsItsEndpointAfterTheOwnerHasDroppedTheTool(t *testing.T) {
	for name, move := range map[string]func(*fixture){
		"the target moves": func(f *fixture) {
			put(f.t, f.admin.Targets(), mapping.Target{Name: "crm", URL: f.crm.URL + "/v3"})
		},
		"the path changes": func(f *fixture) {
			_, err := f.admin.Republish(f.t.Context(), "crm", crmAPI(f.t, "/customers:", "/people:"))
			require.NoError(f.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.quarantine(f.toolID("support-list"))
			require.NoError(t, f.admin.Toolsets().Delete(t.Context(), "support", 0))
			move(f)
			put(t, f.admin.Toolsets(), crmToolset("fresh", "list", "get"))

			assert.Contains(t, f.fails("fresh-list", `{}`).Message, "offline")
			assert.Empty(t, f.crm.received())
			f.succeeds("fresh-get", `{"cust_no":"7"}`)
		})
	}
}

func TestAPathValueCannotReachAMoreLiteralEndpoint(t *testing.T) {
	withExport := func(t *testing.T) *mapping.API { return crmAPI(t, "  /customers:", "  /customers/export:") }
	refusesExport := func(f *fixture) {
		for _, value := range []string{"export", "Export"} {
			f.fails("support-get", `{"cust_no":"`+value+`"}`)
			assert.Contains(f.t, f.lastRecord().Reason, "another endpoint")
		}
		assert.Empty(f.t, f.crm.received())
		f.succeeds("support-get", `{"cust_no":"exporter"}`)
	}
	t.Run("of its own API", func(t *testing.T) {
		f := newFixture(t)
		put(t, f.admin.Mappings(), mapping.Mapping{Name: "crm", API: withExport(t)})
		refusesExport(f)
	})
	t.Run("that is quarantined under another mapping", func(t *testing.T) {
		f := newFixture(t)
		put(t, f.admin.Mappings(), mapping.Mapping{Name: "bulk", API: withExport(t)})
		put(t, f.admin.Toolsets(), toolset.Toolset{Name: "bulk", Mappings: []toolset.Binding{{Mapping: "bulk", Target: "crm", Include: []string{"list"}}}})
		f.quarantine(f.toolID("bulk-list"))
		refusesExport(f)
	})
}
