package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestListingAndCallingGoByOnePolicyDecision(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{
		Name: "agents", Roles: []string{"agent", "lead"}, Groups: []string{"day", "night"},
		Scopes: []string{"read", "write"}, Claims: map[string]access.Values{"region": {"eu", "uk"}},
	})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy = "agents" })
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
		f.Holding(claims).CannotFind("support-list")
		assert.Contains(t, f.LastRecord().Reason, lacking)
	}
	assert.Empty(t, f.CRM.Received())

	c := f.Holding(enough)
	assert.Equal(t, fixture.SupportTools, c.Names())
	c.Succeeds("support-list", `{}`)
}

func TestOnlyTheAuditRecordTellsADeniedToolFromAnUnknownOne(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.EditToolset(func(s *toolset.Toolset) { s.Clients = nil })
	f.CannotFind("support-get")
	records := f.Records()
	require.Len(t, records, 2)
	assert.Equal(t, payloadlog.OutcomeDenied, records[0].Outcome)
	assert.Equal(t, f.ToolID("support-get"), records[0].ToolID)
	assert.Equal(t, payloadlog.OutcomeUnknownTool, records[1].Outcome)

	_, denied := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-get"})
	_, unknown := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "nothing"})
	require.ErrorIs(t, denied, mcpgov.ErrUnknownTool)
	assert.Equal(t, unknown, denied)
}

func TestAToolsOwnPolicyReplacesTheDefaultButNotTheRequiredOne(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, role := range []string{"agent", "lead", "staff"} {
		fixture.Put(t, f.Config.Policies(), access.Policy{Name: role, Roles: []string{role}})
	}
	sees := func(roles ...string) []string { return f.Holding(access.Claims{Roles: roles}).Names() }
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy = "agent" })
	f.Override("create", toolset.Override{Policy: new("lead")})
	assert.Equal(t, []string{"support-get", "support-list"}, sees("agent"))
	assert.Equal(t, []string{"support-create"}, sees("lead"))

	fixture.Edit(t, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = "staff" })
	assert.Empty(t, sees("agent", "lead"))
	assert.Empty(t, sees("staff"))
	assert.Equal(t, []string{"support-create"}, sees("lead", "staff"))
}

func TestAnEditedPolicyDecidesTheNextRequest(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "agents"})
	f.Override("list", toolset.Override{Policy: new("agents")})
	f.Succeeds("support-list", `{}`)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "agents", Roles: []string{"agent"}})
	f.CannotFind("support-list")
}

func TestAToolIsGoneOnceAnythingThatPublishesItIs(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*fixture.Fixture){
		"inactive toolset": func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Status = toolset.Inactive }) },
		"unassigned":       func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Clients = nil }) },
		"deselected": func(f *fixture.Fixture) {
			f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"get"} })
		},
		"deleted toolset": func(f *fixture.Fixture) {
			require.NoError(f.T, f.Config.Toolsets().Delete(f.T.Context(), "support", 0))
		},
		"dropped endpoint": func(f *fixture.Fixture) {
			fixture.Put(f.T, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: fixture.CRMAPI(f.T, "operationId: list", "operationId: other")})
		},
		"changed method": func(f *fixture.Fixture) {
			api := fixture.CRMAPI(f.T, "get:\n      operationId: list", "delete:\n      operationId: list")
			fixture.Put(f.T, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: api})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			f.Succeeds("support-list", `{}`)
			change(f)
			f.CannotFind("support-list")
			f.CannotFind("support-other")
			assert.Len(t, f.CRM.Received(), 1)
		})
	}
}

func TestARuleWhosePolicyIsGoneDenies(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "anyone"})
	f.Override("list", toolset.Override{Policy: new("anyone")})
	f.EditToolset(func(s *toolset.Toolset) { s.Status = toolset.Inactive })
	require.NoError(t, f.Config.Policies().Delete(t.Context(), "anyone", 0))
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "anyone"})
	active := fixture.CRMToolset("support", toolset.AllEndpoints)
	active.Status = toolset.Active
	fixture.Put(t, f.Config.Toolsets(), active)

	f.CannotFind("support-list")
	assert.Contains(t, f.LastRecord().Reason, "policy is deleted")
	assert.Contains(t, f.Names(), "support-get")
}

func TestAToolsetsEndpointServesItAloneUnderTheSameNames(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "list"))
	assert.Equal(t, append([]string{"sales-list"}, fixture.SupportTools...), f.Names(), "overlapping tools are both listed")
	assert.Equal(t, []string{"sales-list"}, f.Only("sales").Names())
	f.Only("sales").Succeeds("sales-list", `{}`)
	f.Only("sales").CannotFind("support-list")
	assert.Empty(t, f.Only("unknown").Names())
}

func TestNoToolCrossesATenant(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Admin(fixture.Platform, "globex").Clients(), clientapp.Client{Name: "helpdesk"})
	namesake := access.Caller{Tenant: "globex", Client: "helpdesk"}
	_, err := f.Call(t.Context(), namesake, mcpgov.Request{Tool: "support-list"})
	require.ErrorIs(t, err, mcpgov.ErrUnknownTool)
	assert.Empty(t, f.Records())

	namesake.KeyID = f.Key.ID
	_, err = f.List(t.Context(), namesake, "")
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
}
