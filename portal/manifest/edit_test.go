package manifest_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// planOf returns the plan of an admin's change.
func planOf(t *testing.T, gw *mcpgov.Gateway, change func(*toolset.Admin) error) *manifest.Result {
	t.Helper()
	plan, err := manifest.PlanFunc(t.Context(), gw, actor(access.Admin), "riverside", change)
	require.NoError(t, err)
	return plan
}

func TestAChangeMadeInGoHasThePlanOfTheManifestThatStatesIt(t *testing.T) {
	t.Parallel()
	for _, edit := range [][]string{
		{"[readPatron, renew]", "[readPatron]"},
		{"- client: kiosk", "- client: bookmobile\n      - client: kiosk"},
		{"active: true", "active: false"},
		{"[north]", "[north, south]"},
		{"policy: librarians", `policy: ""`},
		{"12s", "50s"},
	} {
		w, m := newTenant(t, riverside(t)), riverside(t, edit...)
		history := w.history()
		planned := planOf(t, w.gw, func(a *toolset.Admin) error {
			return errors.Join(
				admintest.Err(a.Targets().Put(t.Context(), m.Targets[0].Target)), admintest.Err(a.Policies().Put(t.Context(), m.Policies[0].Policy)),
				admintest.Err(a.Clients().Put(t.Context(), m.Clients[0].Client)), admintest.Err(a.Toolsets().Put(t.Context(), m.Toolsets[0].Toolset)))
		})
		assert.Equal(t, history, w.history())
		stated := w.apply(m, manifest.Options{})
		require.NotEmpty(t, stated.Changes, edit)
		assert.Equal(t, stated.Changes, planned.Changes, edit)
		assert.Equal(t, stated.Costs, planned.Costs, edit)
	}
}

func TestAChangeIsSavedOnlyUnderThePlanThatWasAccepted(t *testing.T) {
	t.Parallel()
	w, ctx := newTenant(t, riverside(t)), t.Context()
	errUnseen := errors.New("the plan has changed")
	var plans []string
	_, err := manifest.ApplyFunc(ctx, w.gw, actor(access.Admin), "riverside", func(a *toolset.Admin) error {
		return admintest.Err(a.Clients().Put(ctx, clientapp.Client{Name: "bookmobile", Active: new(false)}))
	}, func(r *manifest.Result) error {
		if plans = append(plans, changes(r, true)); len(plans) > 1 {
			return errUnseen
		}
		w.apply(riverside(t, "- client: kiosk", "- client: bookmobile"), manifest.Options{}) // Another admin comes between the plan and its commit.
		return nil
	})
	require.ErrorIs(t, err, errUnseen)
	assert.Equal(t, []string{"", "- tool staff-get_member for bookmobile  BREAKING\n- tool staff-renew for bookmobile  BREAKING"}, plans)
	client, err := w.Clients().Get(ctx, "bookmobile")
	require.NoError(t, err)
	assert.True(t, *client.Active)
}

func TestAPlanShowsWhatAPolicyMeansForAnExposedFunction(t *testing.T) {
	t.Parallel()
	w, admin := newTenant(t, riverside(t)), actor(access.Admin)
	_, err := w.gw.Registry(admin, "riverside").Expose(t.Context(), registry.Exposure{Name: "local", Policy: "librarians"}, admintest.Function("ping"))
	require.NoError(t, err)
	result := w.apply(riverside(t, "roles: [librarian]", "roles: [librarian], scopes: [ping]"), manifest.Options{})
	assert.Contains(t, changes(result, true), "~ tool ping  BREAKING\n    callers now need the scope \"ping\"")
}
