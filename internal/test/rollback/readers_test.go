package rollback_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestAReaderPlansARollbackAndLearnsNothingThatItMayNotRead(t *testing.T) {
	t.Parallel()
	plan := func(role access.Role, ruleThen, ruleNow string) string {
		w, reader := newTenant(t), admintest.Actor(role)
		admintest.Put(t, w.Policies(), access.Policy{Name: "agents", Roles: []string{"agent"}})
		admintest.Put(t, w.Policies(), access.Policy{Name: "clerks", Roles: []string{"clerk"}})
		fixture.Edit(t, w.Toolsets(), "support", func(s *toolset.Toolset) { s.Prompt = "Say open-sesame." })
		w.SetRules("support-get", registry.Rules{Policy: ruleThen})
		then := w.now()
		w.SetRules("support-get", registry.Rules{Policy: ruleNow})
		fixture.Edit(t, w.Toolsets(), "support", func(s *toolset.Toolset) {
			s.Prompt, s.Mappings[0].Include, s.Mappings[0].Overrides = "", []string{"get"}, nil
		})
		now := w.now()
		result, err := manifest.PlanRollback(t.Context(), w.gw, reader, "acme", whole(then))
		require.NoError(t, err)
		_, err = manifest.Rollback(t.Context(), w.gw, reader, "acme", whole(then))
		require.ErrorIs(t, err, problem.ErrForbidden)
		require.Equal(t, now, w.now())
		return result.String()
	}
	viewers, securitys := plan(access.Viewer, "agents", "leads"), plan(access.Security, "agents", "leads")
	for _, text := range []string{viewers, securitys} {
		assert.Contains(t, text, "+ tool support-list")
		assert.Contains(t, text, "prompt: changed")
		assert.Contains(t, text, "could not carry it out")
		assert.NotContains(t, text, "open-sesame")
	}
	assert.Contains(t, securitys, `callers now need one of the roles ["agent"]`)
	assert.Contains(t, viewers, "this plan leaves those out")
	assert.Equal(t, viewers, plan(access.Viewer, "clerks", "agents"))
}

func TestAReadersPlanHoldsNoEarlierValueThatTheHistoryHides(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	demand := func(password, group string) {
		admintest.Put(t, w.Policies(), access.Policy{
			Name: "door", Groups: []string{group}, Claims: map[string]access.Values{"password": {password}},
			Approval: &access.Approval{Groups: []string{group}},
		})
	}
	demand("open-sesame", "whistleblowers")
	fixture.Edit(t, w.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Policy = "door" })
	then := w.now()
	demand("another", "staff")

	gw, err := mcpgov.New(mcpgov.Options{Store: w.Store, Redaction: payloadlog.Rules{Fields: []string{"groups"}}})
	require.NoError(t, err)
	defer gw.Close(t.Context())
	for _, role := range []access.Role{access.Viewer, access.Security} {
		result, err := manifest.PlanRollback(t.Context(), gw, admintest.Actor(role), "acme", whole(then))
		require.NoError(t, err)
		assert.Contains(t, result.String(), `callers now need the claim "password"`)
		assert.Contains(t, result.String(), "groups: changed")
		assert.Contains(t, result.String(), `Policy "door":`)
		assert.NotRegexp(t, "open-sesame|whistleblowers", result.String())
	}
}
