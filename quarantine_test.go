package mcpgov_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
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
