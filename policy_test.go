package mcpgov_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestListingAndCallingGoByOnePolicyDecision(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{
		Name: "agents", Roles: []string{"agent", "lead"}, Groups: []string{"day", "night"},
		Scopes: []string{"read", "write"}, Claims: map[string]access.Values{"region": {"eu", "uk"}},
	})
	f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy = "agents" })
	enough := access.Claims{
		Roles: []string{"lead"}, Groups: []string{"night"}, Scopes: []string{"write", "read"},
		Custom: map[string]access.Values{"region": {"us", "uk"}},
	}
	for lacking, spoil := range map[string]func(*access.Claims){
		"roles":  func(c *access.Claims) { c.Roles = []string{"guest"} },
		"groups": func(c *access.Claims) { c.Groups = nil },
		"scope":  func(c *access.Claims) { c.Scopes = []string{"read"} },
		"claim":  func(c *access.Claims) { c.Custom = map[string]access.Values{"region": {"us"}} },
	} {
		claims := enough
		spoil(&claims)
		f.holding(claims).cannotFind("support-list")
		assert.Contains(t, f.lastRecord().Reason, lacking)
	}
	assert.Empty(t, f.crm.received())

	c := f.holding(enough)
	assert.Equal(t, supportTools, c.names())
	c.succeeds("support-list", `{}`)
}

func TestOnlyTheAuditRecordTellsADeniedToolFromAnUnknownOne(t *testing.T) {
	f := newFixture(t)
	f.editToolset(func(s *toolset.Toolset) { s.Clients = nil })
	f.cannotFind("support-get")
	records := f.records()
	require.Len(t, records, 2)
	assert.Equal(t, payloadlog.OutcomeDenied, records[0].Outcome)
	assert.Equal(t, f.toolID("support-get"), records[0].ToolID)
	assert.Equal(t, payloadlog.OutcomeUnknownTool, records[1].Outcome)

	_, denied := f.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "support-get"})
	_, unknown := f.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "nothing"})
	require.ErrorIs(t, denied, mcpgov.ErrUnknownTool)
	assert.Equal(t, unknown, denied)
}

func TestAToolsOwnPolicyReplacesTheDefaultButNotTheRequiredOne(t *testing.T) {
	f := newFixture(t)
	for _, role := range []string{"agent", "lead", "staff"} {
		put(t, f.admin.Policies(), access.Policy{Name: role, Roles: []string{role}})
	}
	sees := func(roles ...string) []string { return f.holding(access.Claims{Roles: roles}).names() }
	f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy = "agent" })
	f.override("create", toolset.Override{Policy: new("lead")})
	assert.Equal(t, []string{"support-get", "support-list"}, sees("agent"))
	assert.Equal(t, []string{"support-create"}, sees("lead"))

	edit(t, f.admin.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = "staff" })
	assert.Empty(t, sees("agent", "lead"))
	assert.Empty(t, sees("staff"))
	assert.Equal(t, []string{"support-create"}, sees("lead", "staff"))
}

func TestAnEditedPolicyDecidesTheNextRequest(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "agents"})
	f.override("list", toolset.Override{Policy: new("agents")})
	f.succeeds("support-list", `{}`)
	put(t, f.admin.Policies(), access.Policy{Name: "agents", Roles: []string{"agent"}})
	f.cannotFind("support-list")
}

func TestAToolIsGoneOnceAnythingThatPublishesItIs(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"inactive toolset": func(f *fixture) { f.editToolset(func(s *toolset.Toolset) { s.Status = toolset.Inactive }) },
		"unassigned":       func(f *fixture) { f.editToolset(func(s *toolset.Toolset) { s.Clients = nil }) },
		"deselected":       func(f *fixture) { f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"get"} }) },
		"deleted toolset":  func(f *fixture) { require.NoError(f.t, f.admin.Toolsets().Delete(f.t.Context(), "support", 0)) },
		"dropped endpoint": func(f *fixture) {
			put(f.t, f.admin.Mappings(), mapping.Mapping{Name: "crm", API: crmAPI(f.t, "operationId: list", "operationId: other")})
		},
		"changed method": func(f *fixture) {
			api := crmAPI(f.t, "get:\n      operationId: list", "delete:\n      operationId: list")
			put(f.t, f.admin.Mappings(), mapping.Mapping{Name: "crm", API: api})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.succeeds("support-list", `{}`)
			change(f)
			f.cannotFind("support-list")
			f.cannotFind("support-other")
			assert.Len(t, f.crm.received(), 1)
		})
	}
}

func TestARuleWhosePolicyIsGoneDenies(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "anyone"})
	f.override("list", toolset.Override{Policy: new("anyone")})
	f.editToolset(func(s *toolset.Toolset) { s.Status = toolset.Inactive })
	require.NoError(t, f.admin.Policies().Delete(t.Context(), "anyone", 0))
	put(t, f.admin.Policies(), access.Policy{Name: "anyone"})
	active := crmToolset("support", toolset.AllEndpoints)
	active.Status = toolset.Active
	put(t, f.admin.Toolsets(), active)

	f.cannotFind("support-list")
	assert.Contains(t, f.lastRecord().Reason, "policy is deleted")
	assert.Contains(t, f.names(), "support-get")
}

func TestAToolsetsEndpointServesItAloneUnderTheSameNames(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Toolsets(), crmToolset("sales", "list"))
	assert.Equal(t, append([]string{"sales-list"}, supportTools...), f.names(), "overlapping tools are both listed")
	assert.Equal(t, []string{"sales-list"}, f.only("sales").names())
	f.only("sales").succeeds("sales-list", `{}`)
	f.only("sales").cannotFind("support-list")
	assert.Empty(t, f.only("unknown").names())
}

func TestNoToolCrossesATenant(t *testing.T) {
	f := newFixture(t)
	put(t, f.Admin(platform, "globex").Clients(), clientapp.Client{Name: "helpdesk"})
	namesake := access.Caller{Tenant: "globex", Client: "helpdesk"}
	_, err := f.Call(t.Context(), namesake, mcpgov.Request{Tool: "support-list"})
	require.ErrorIs(t, err, mcpgov.ErrUnknownTool)
	assert.Empty(t, f.records())

	namesake.KeyID = f.key.ID
	_, err = f.List(t.Context(), namesake, "")
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
}
