package access_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func supportStatus(f *fixture.Fixture, actor access.Actor) mcpgov.ToolsetStatus {
	f.T.Helper()
	statuses, err := f.Status(f.T.Context(), actor, fixture.Tenant, "support", "absent")
	require.NoError(f.T, err)
	require.Len(f.T, statuses, 1)
	return statuses["support"]
}

func TestAToolsStatusAndCostAreThoseOfTheList(t *testing.T) {
	t.Parallel()
	republish := func(oldnew ...string) func(*fixture.Fixture) {
		return func(f *fixture.Fixture) {
			require.NoError(f.T, admintest.Err(f.Config.Republish(f.T.Context(), "crm", fixture.CRMAPI(f.T, oldnew...))))
		}
	}
	for way, c := range map[string]struct {
		change func(*fixture.Fixture)
		// create is the state of support-create.
		create mcpgov.ToolState
	}{
		"no change":       {func(*fixture.Fixture) {}, mcpgov.ToolServed},
		"a lost endpoint": {republish("operationId: create", "operationId: add"), mcpgov.ToolGone},
		"another method":  {republish("post:", "put:"), mcpgov.ToolBlocked},
		"a lost argument": {republish("credit:", "limit:"), mcpgov.ToolBlocked},
		"a limited mapping": {func(f *fixture.Fixture) {
			fixture.Edit(f.T, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.Publishers = []string{"other"} })
		}, mcpgov.ToolBlocked},
		"a quarantine": {func(f *fixture.Fixture) { f.Quarantine(f.ToolID("support-create")) }, mcpgov.ToolQuarantined},
		"a switch":     {func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Status = toolset.Inactive }) }, mcpgov.ToolInactive},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			f := newConditionFixture(t, mcpgov.Options{})
			c.change(f)
			status, listed := supportStatus(f, admintest.Actor(access.Viewer)), f.Names()
			require.Len(t, status.Tools, len(fixture.SupportTools))
			assert.Equal(t, c.create, status.Tools[0].State)
			assert.Equal(t, len(listed), status.Served)
			for _, tool := range status.Tools {
				assert.Equal(t, slices.Contains(listed, tool.Name), tool.State == mcpgov.ToolServed, tool.Name)
			}
			costs, err := f.ListedCosts(t.Context(), admintest.Actor(access.Viewer), fixture.Tenant, "support")
			require.NoError(t, err)
			assert.Equal(t, len(listed), costs.Listed)

			overseer := f.Oversight(fixture.Security, fixture.Tenant)
			online, _, err := overseer.Tools(t.Context(), oversight.Query{State: oversight.Online})
			require.NoError(t, err)
			assert.Len(t, online, len(listed))
			blocked, _, err := overseer.Tools(t.Context(), oversight.Query{Search: "support-create", State: oversight.Blocked})
			require.NoError(t, err)
			assert.Equal(t, c.create == mcpgov.ToolBlocked, len(blocked) == 1)
		})
	}
}

func TestAStatusTellsRulesToManagersAndAQuarantinesReasonToSecurity(t *testing.T) {
	t.Parallel()
	f := newConditionFixture(t, mcpgov.Options{})
	f.SetRules("create", creditRenamed())
	require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOffline(t.Context(), f.ToolID("support-get"), "It leaks."))
	told := func(actor access.Actor) string { return fixture.Encoded(t, supportStatus(f, actor)) }

	assert.Regexp(t, `small-credit.*It leaks`, told(fixture.Security))
	assert.Regexp(t, `small-credit.*"quarantined".*"since"`, told(fixture.PublisherOf("support")))
	assert.NotContains(t, told(fixture.Platform), "It leaks")
	for _, actor := range []access.Actor{admintest.Actor(access.Viewer), fixture.PublisherOf("sales")} {
		assert.NotRegexp(t, `credit|It leaks|[0-9a-f]{8}-`, told(actor))
	}
	_, err := f.Status(t.Context(), access.Actor{Name: "other", Tenant: "globex", Roles: []access.Role{access.Admin}}, fixture.Tenant, "support")
	assert.ErrorIs(t, err, problem.ErrForbidden)
}

func TestAToolThatReachesAQuarantineByAnotherHostNameIsQuarantined(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1")
	f.DNS.Store("alias.test", "127.0.0.1")
	f.PublishAt("alias", "alias.test", "POST /users/{id}/wipe")
	f.PublishAt("wider", "127.0.0.1", "POST /users/7/{id}")
	f.Quarantine(f.ToolID("main-x"))
	statuses, err := f.Status(t.Context(), fixture.Platform, fixture.Tenant, "alias", "wider")
	require.NoError(t, err)

	f.Stopped("alias-x", `{"id":"7"}`)
	assert.Equal(t, mcpgov.ToolQuarantined, statuses["alias"].Tools[0].State)
	f.Succeeds("wider-x", `{"id":"greet"}`)
	assert.Equal(t, mcpgov.ToolServed, statuses["wider"].Tools[0].State)
	assert.True(t, statuses["wider"].Tools[0].Quarantine.Partial)
}
