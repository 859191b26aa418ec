package access_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// The admin API checks roles too, so its tests cannot show that these functions do.
func TestEachFunctionOfTheGatewayRefusesTheRolesThatMayNotUseIt(t *testing.T) {
	t.Parallel()
	const tenant, readers = fixture.Tenant, "viewer publisher admin security"
	f, ctx := fixture.NewWith(t, mcpgov.Options{Cipher: fixture.Cipher(t)}), t.Context()
	empty, target := manifest.Manifest{Tenant: tenant}, mapping.Target{Name: "new", URL: f.CRM.URL}
	for _, role := range []access.Role{access.Viewer, access.Publisher, access.Admin, access.Security, access.Approver} {
		a := admintest.Actor(role, access.All)
		secrets := f.Admin(a, tenant).Secrets()
		before, err := f.Config.Revision(ctx)
		require.NoError(t, err)
		_, _, findErr := secrets.Find(ctx, toolset.Query{})
		for name, c := range map[string]struct {
			allowed string
			err     error
		}{
			"tenants":       {readers, admintest.Err(f.Tenants(ctx, a))},
			"status":        {readers, admintest.Err(f.Status(ctx, a, tenant, "support"))},
			"costs":         {readers, admintest.Err(f.Costs(ctx, a, tenant, fixture.CRMToolset("draft", "get")))},
			"listed costs":  {readers, admintest.Err(f.ListedCosts(ctx, a, tenant, "support"))},
			"costs of none": {readers, admintest.Err(f.ListedCosts(ctx, a, tenant, "missing"))},
			"export":        {readers, admintest.Err(manifest.Export(ctx, f.Gateway, a, tenant))},
			"plan":          {readers, admintest.Err(manifest.Plan(ctx, f.Gateway, a, empty, manifest.Options{}))},
			"plan rollback": {readers, admintest.Err(manifest.PlanRollback(ctx, f.Gateway, a, tenant, manifest.Restore{Revision: 1 << 20}))},
			"apply func": {readers, admintest.Err(manifest.ApplyFunc(ctx, f.Gateway, a, tenant,
				func(*toolset.Admin) error { return nil }, func(*manifest.Result) error { return nil }))},
			"endpoints":     {readers, admintest.Err(starter.Endpoints(ctx, f.Admin(a, tenant), "crm"))},
			"verify":        {readers, f.Admin(a, tenant).Mappings().Verify(ctx, "crm")},
			"dry run":       {"publisher admin", admintest.Err(f.DryRun(ctx, a, fixture.Helpdesk, fixture.Trial("support-list", `{}`)))},
			"sync":          {"admin", admintest.Err(manifest.Sync(ctx, f.Gateway, a, empty))},
			"discover":      {"admin", admintest.Err(f.Discover(ctx, a, tenant, "missing", ""))},
			"discover at":   {"admin", admintest.Err(f.DiscoverAt(ctx, a, tenant, target, nil))},
			"reencrypt":     {"admin", admintest.Err(f.Reencrypt(ctx, a, tenant))},
			"set secret":    {"admin", admintest.Err(secrets.Set(ctx, "word", "its-value"))},
			"get secret":    {"admin", admintest.Err(secrets.Get(ctx, "word"))},
			"find secrets":  {"admin", findErr},
			"delete secret": {"admin", secrets.Delete(ctx, "word")},
		} {
			allowed := slices.Contains(strings.Fields(c.allowed), string(role))
			assert.Equal(t, !allowed, errors.Is(c.err, problem.ErrForbidden), "%s as %s: %v", name, role, c.err)
		}
		after, err := f.Config.Revision(ctx)
		require.NoError(t, err)
		assert.Equal(t, role == access.Admin, after != before, "a refusal comes before the write, as %s", role)
	}
	assert.False(t, access.Actor{Name: "nowhere", Roles: []access.Role{access.Admin}}.Has(access.Admin, ""), "an actor with no tenant has no role")
}
