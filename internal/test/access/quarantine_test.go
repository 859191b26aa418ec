package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAQuarantinedToolLeavesTheListAndSaysItIsOffline(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.ToolID("support-list")
	f.Quarantine(id)
	assert.Equal(t, []string{"support-create", "support-get"}, f.Names())
	told := f.Fails("support-list", `{}`)
	assert.Contains(t, told.Text, "offline")
	assert.NotContains(t, told.Text, "investigation")
	assert.Equal(t, payloadlog.OutcomeQuarantined, f.LastRecord().Outcome)
	assert.Empty(t, f.CRM.Received())

	require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOnline(t.Context(), id))
	f.Succeeds("support-list", `{}`)
}

func TestAQuarantineIsNotShownToACallerWhoCouldNotUseTheTool(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.Override("list", toolset.Override{Policy: new("leads")})
	f.Quarantine(f.ToolID("support-list"))
	f.CannotFind("support-list")
}

func TestNoNewNameOrIdentityReachesAQuarantinedOperation(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Quarantine(f.ToolID("support-list"))
	f.Override("list", toolset.Override{Name: "search"})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("fresh", "list"))
	for _, tool := range []string{"support-search", "fresh-list"} {
		assert.Contains(t, f.Fails(tool, `{}`).Text, "offline")
	}
	assert.Empty(t, f.CRM.Received())
}

func TestAQuarantineFollowsItsEndpointAfterTheOwnerHasDroppedTheTool(t *testing.T) {
	t.Parallel()
	for name, move := range map[string]func(*fixture.Fixture){
		"the target moves": func(f *fixture.Fixture) {
			fixture.Put(f.T, f.Config.Targets(), mapping.Target{Name: "crm", URL: f.CRM.URL + "/v3"})
		},
		"the path changes": func(f *fixture.Fixture) {
			_, err := f.Config.Republish(f.T.Context(), "crm", fixture.CRMAPI(f.T, "/customers:", "/people:"))
			require.NoError(f.T, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			f.Quarantine(f.ToolID("support-list"))
			require.NoError(t, f.Config.Toolsets().Delete(t.Context(), "support", 0))
			move(f)
			fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("fresh", "list", "get"))

			assert.Contains(t, f.Fails("fresh-list", `{}`).Message, "offline")
			assert.Empty(t, f.CRM.Received())
			f.Succeeds("fresh-get", `{"cust_no":"7"}`)
		})
	}
}

func TestAPathValueCannotReachAMoreLiteralEndpoint(t *testing.T) {
	t.Parallel()
	withExport := func(t *testing.T) *mapping.API { return fixture.CRMAPI(t, "  /customers:", "  /customers/export:") }
	refusesExport := func(f *fixture.Fixture) {
		for _, value := range []string{"export", "Export"} {
			f.Fails("support-get", `{"cust_no":"`+value+`"}`)
			assert.Contains(f.T, f.LastRecord().Reason, "another endpoint")
		}
		assert.Empty(f.T, f.CRM.Received())
		f.Succeeds("support-get", `{"cust_no":"exporter"}`)
	}
	t.Run("of its own API", func(t *testing.T) {
		f := fixture.New(t)
		fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: withExport(t)})
		refusesExport(f)
	})
	t.Run("that is quarantined under another mapping", func(t *testing.T) {
		f := fixture.New(t)
		fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "bulk", API: withExport(t)})
		fixture.Put(t, f.Config.Toolsets(), toolset.Toolset{Name: "bulk", Mappings: []toolset.Binding{{Mapping: "bulk", Target: "crm", Include: []string{"list"}}}})
		f.Quarantine(f.ToolID("bulk-list"))
		refusesExport(f)
	})
}
