package oversight_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

// listed returns the tenant and name of each tool on every page of a query.
func listed(t *testing.T, a *oversight.Admin, q oversight.Query) (found []string) {
	t.Helper()
	for {
		tools, next, err := a.Tools(t.Context(), q)
		require.NoError(t, err)
		require.True(t, next == "" || len(tools) == q.Limit, "only the last page is short")
		require.True(t, q.After == "" || len(tools) > 0, "no cursor leads to an empty page")
		found = append(found, placesOf(tools)...)
		if q.After = next; next == "" {
			return found
		}
	}
}

func placesOf(tools []oversight.Tool) (places []string) {
	for _, tool := range tools {
		places = append(places, tool.Tenant+"/"+tool.Name)
	}
	return places
}

func ofAllTenants(role access.Role) access.Actor {
	actor := admintest.Actor(role)
	actor.Tenant = access.All
	return actor
}

func TestToolsAreListedByStateOnPagesOfAnySize(t *testing.T) {
	st, ctx := memory.New(), t.Context()
	w, other := admintest.In(t, st, "acme"), admintest.In(t, st, "globex")
	var online []string
	for i := range 20 { // These come first, so that other states lie beyond the first rows that are read.
		w.Save(fmt.Sprintf("a%02d", i), admintest.Bind("crm", "list"))
		online = append(online, fmt.Sprintf("acme/a%02d-list", i))
	}
	for _, name := range []string{"gone", "leaks", "paused"} {
		w.Save(name, admintest.Bind("crm", "get"))
	}
	w.Publish("twins", "one GET /one")
	w.Publish("other", "three GET /three")
	w.Save("z", toolset.Binding{Mapping: "twins", Target: "crm", Include: []string{"one"}}, toolset.Binding{Mapping: "other", Target: "crm", Include: []string{"three"}})
	w.NameEndpoint("other", "three", "one")
	for _, name := range []string{"gone-get", "leaks-get"} {
		require.NoError(t, w.Oversight.SetOffline(ctx, w.Row(name).ID, "It leaks."))
	}
	setStatus(t, w, "paused", toolset.Inactive)
	other.Save("old", admintest.Bind("crm", "get", "list"))
	require.NoError(t, w.Toolsets().Delete(ctx, "gone", 0))
	require.NoError(t, other.Toolsets().Delete(ctx, "old", 0))

	all := oversight.NewAdmin(st, ofAllTenants(access.Security), access.All)
	for state, want := range map[oversight.State][]string{
		oversight.Online:        append(online, "acme/z-one", "acme/z-one"),
		oversight.Offline:       {"acme/gone-get", "acme/leaks-get"},
		oversight.PartlyOffline: nil,
		oversight.Inactive:      {"acme/paused-get"},
		oversight.Orphan:        {"acme/gone-get", "globex/old-get", "globex/old-list"},
		oversight.Duplicate:     {"acme/z-one", "acme/z-one"},
	} {
		for limit := range 4 {
			assert.Equal(t, want, listed(t, all, oversight.Query{State: state, Limit: limit}), "%s, %d to a page", state, limit)
		}
	}
	assert.Equal(t, []string{"globex/old-list"}, listed(t, all, oversight.Query{State: oversight.Orphan, Search: "list"}))
	assert.Empty(t, listed(t, all, oversight.Query{State: oversight.Orphan, Search: w.Row("leaks-get").ID}))
	_, _, err := all.Tools(ctx, oversight.Query{State: "orphans"})
	assert.Equal(t, []string{"state"}, admintest.Paths(t, err))
}

func TestAToolOfWhichOnlySomeCallsAreStoppedIsPartlyOffline(t *testing.T) {
	w := admintest.New(t)
	w.Publish("one", "wipe POST /users/7/wipe")
	w.Publish("any", "wipe POST /users/{id}/wipe")
	for _, name := range []string{"one", "any"} {
		b := admintest.Bind(name, "wipe")
		b.Target = "crm"
		w.Save(name, b)
	}
	require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("one-wipe").ID, "It wipes the owner."))
	assert.Equal(t, []string{"acme/any-wipe"}, listed(t, w.Oversight, oversight.Query{State: oversight.PartlyOffline}))
	assert.Equal(t, []string{"acme/one-wipe"}, listed(t, w.Oversight, oversight.Query{State: oversight.Offline}))
}

func TestAToolThatIsDeniedToEveryoneIsBlockedAndNotOnline(t *testing.T) {
	w := admintest.New(t)
	b := admintest.Bind("crm", "get")
	b.Auth = "service"
	w.Save("narrowed", b)
	w.Save("s", admintest.Bind("crm", "get", "list"))
	profile := admintest.Get(t, w.AuthProfiles(), "service")
	profile.Targets = []string{"staging"}
	admintest.Put(t, w.AuthProfiles(), profile)
	w.Publish("crm", "get GET /customers/{id}", "list POST /customers")

	assert.Equal(t, []string{"acme/narrowed-get", "acme/s-list"}, listed(t, w.Oversight, oversight.Query{State: oversight.Blocked}))
	assert.Equal(t, []string{"acme/s-get"}, listed(t, w.Oversight, oversight.Query{State: oversight.Online}))
	assert.Contains(t, w.Row("narrowed-get").Blocked, `"service"`)

	require.NoError(t, w.Toolsets().Delete(t.Context(), "s", 0))
	assert.Equal(t, []string{"acme/narrowed-get"}, listed(t, w.Oversight, oversight.Query{State: oversight.Blocked}), "an orphan has nothing to mend")
}

func TestOrphansAreClearedTogetherOrNotAtAll(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Save("gone", admintest.Bind("crm", "get", "list"))
	w.Save("kept", admintest.Bind("crm", "get"))
	orphans := []string{w.Row("gone-get").ID, w.Row("gone-list").ID}
	require.NoError(t, w.Toolsets().Delete(ctx, "gone", 0))

	assert.ErrorIs(t, w.Refused(func() error {
		return admintest.Err(w.Oversight.ClearOrphans(ctx, append(slices.Clone(orphans), w.Row("kept-get").ID)...))
	}), problem.ErrInUse)
	before := w.Revision()
	for _, want := range []int{2, 0} {
		cleared, err := w.Oversight.ClearOrphans(ctx, orphans[0], orphans[1], orphans[0])
		require.NoError(t, err)
		assert.Equal(t, want, cleared)
	}
	assert.Equal(t, before+1, w.Revision())
	assert.Equal(t, []string{"acme/kept-get"}, placesOf(w.Rows()))
}

func TestTheSameOperationIsFoundInOtherTenantsOfTheActorsScopeOnly(t *testing.T) {
	st, ctx := memory.New(), t.Context()
	tenants := map[string]*admintest.Tenant{}
	for _, name := range []string{"acme", "globex", "initech"} {
		tenants[name] = admintest.In(t, st, name)
		tenants[name].Save("s", admintest.Bind("crm", "get", "list"))
	}
	tenants["acme"].Save("peer", admintest.Bind("crm", "get"))
	tenants["globex"].Save("staging", atStaging(admintest.Bind("crm", "get")))
	setStatus(t, tenants["initech"], "s", toolset.Inactive)
	id := tenants["acme"].Row("s-get").ID

	found, err := oversight.NewAdmin(st, ofAllTenants(access.Security), "acme").PeersInOtherTenants(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, []string{"globex/s-get"}, placesOf(found))
	found, err = tenants["acme"].Oversight.PeersInOtherTenants(ctx, id)
	require.NoError(t, err)
	assert.Empty(t, found)
	_, err = oversight.NewAdmin(st, ofAllTenants(access.Admin), "acme").PeersInOtherTenants(ctx, id)
	assert.ErrorIs(t, err, problem.ErrForbidden)
}
