package toolset_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestARefusedSaveListsEveryProblemAndChangesNothing(t *testing.T) {
	w := admintest.New(t)
	err := admintest.RefusedPut(w, w.Toolsets(), toolset.Toolset{
		Name: "support", Status: "paused", Discovery: "eager",
		PayloadLog:  payloadlog.Config{MaxBytes: -1},
		Correlation: correlation.Policy{Header: "Authorization"},
		Mappings: []toolset.Binding{
			{Mapping: "crm", Target: "nowhere", Auth: "nobody", Policy: "nothing", Include: []string{"get", "lsit"}, Overrides: map[string]toolset.Override{
				"get":    {Name: "a b", Discovery: "eager", Policy: new("nothing"), Auth: new("nobody")},
				"absent": {Title: "x"},
			}},
			{Mapping: "erp"},
			admintest.Bind("crm"),
		},
		Clients: []toolset.Assignment{{Client: "desk", CustomPrompt: prompt.Custom{Mode: "prepend"}}, {Client: "desk"}, {Client: "ghost"}},
	})

	assert.ElementsMatch(t, []string{
		"status", "discovery", "payloadLog.maxBytes", "correlation.header",
		"mappings[0].target", "mappings[0].auth", "mappings[0].policy", "mappings[0].include[1]", "mappings[0].overrides.absent",
		"mappings[0].overrides.get.name", "mappings[0].overrides.get.discovery", "mappings[0].overrides.get.policy", "mappings[0].overrides.get.auth",
		"mappings[1].mapping", "mappings[1].target", "mappings[2].mapping",
		"clients[0].customPrompt.mode", "clients[1].client", "clients[2].client",
	}, admintest.Paths(t, err))
	assert.ErrorContains(t, err, `did you mean "list"?`)
}

func TestAChangeFromAStaleVersionIsRefused(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	first := w.Save("support", admintest.Bind("crm", "get"))
	edit := first
	edit.Title = "Support"
	second := admintest.Put(t, w.Toolsets(), edit)
	assert.EqualValues(t, w.Revision(), second.Version)

	assert.ErrorIs(t, admintest.RefusedPut(w, w.Toolsets(), first), problem.ErrStale)
	assert.ErrorIs(t, admintest.Err(w.Toolsets().Update(ctx, "support", first)), problem.ErrStale)
	assert.ErrorIs(t, w.Toolsets().Delete(ctx, "support", first.Version), problem.ErrStale)

	require.NoError(t, w.Toolsets().Delete(ctx, "support", second.Version))
	assert.ErrorIs(t, admintest.RefusedPut(w, w.Toolsets(), second), problem.ErrStale, "deleted")
	w.Save("support", admintest.Bind("crm", "get"))
	assert.ErrorIs(t, admintest.RefusedPut(w, w.Toolsets(), first), problem.ErrStale, "made again")
}

func TestOfConcurrentEditsFromOneVersionOneWins(t *testing.T) {
	w := admintest.New(t)
	base := w.Save("support", admintest.Bind("crm", "get"))
	errs := make([]error, 8)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			edit := base
			edit.Title = fmt.Sprint(i)
			errs[i] = admintest.Err(w.Toolsets().Put(t.Context(), edit))
		})
	}
	wg.Wait()
	assert.Equal(t, []error{nil}, slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, problem.ErrStale) }))
}

func TestSavingWhatIsStoredWritesNothing(t *testing.T) {
	w := admintest.New(t)
	b := admintest.Bind("crm", toolset.AllEndpoints)
	b.Overrides = map[string]toolset.Override{"get": {Name: "fetch", Policy: new("leads")}}
	saved := w.Save("support", b)
	before := w.Revision()

	w.Save("support", b)
	admintest.Put(t, w.Toolsets(), saved)
	w.Publish("crm", admintest.CRM()...)
	admintest.Put(t, w.Mappings(), admintest.Get(t, w.Mappings(), "crm"))
	admintest.Put(t, w.Targets(), admintest.Get(t, w.Targets(), "crm"))
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "desk"})
	assert.Equal(t, before, w.Revision())
}

func TestCreateAndRenameNeedAFreeNameAndUpdateAnObject(t *testing.T) {
	policies, ctx := admintest.New(t).Policies(), t.Context()

	assert.ErrorIs(t, admintest.Err(policies.Create(ctx, access.Policy{Name: "leads"})), problem.ErrExists)
	assert.ErrorIs(t, admintest.Err(policies.Update(ctx, "agents", access.Policy{Name: "leads"})), problem.ErrExists)
	for _, name := range []string{"absent", "", "a\x00b", "(deleted)"} {
		assert.ErrorIs(t, admintest.Err(policies.Get(ctx, name)), problem.ErrNotFound)
		assert.ErrorIs(t, admintest.Err(policies.Update(ctx, name, access.Policy{Name: "other"})), problem.ErrNotFound)
		assert.ErrorIs(t, policies.Delete(ctx, name, 0), problem.ErrNotFound)
	}
}

func TestWhatIsInUseCannotBeDeletedAndTheErrorNamesTheReferrer(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	b := admintest.Bind("crm", "get")
	b.Auth, b.Policy, b.Overrides = "service", "agents", map[string]toolset.Override{"get": {Policy: new("leads"), Auth: new("elevated")}}
	w.Save("support", b)
	admintest.Put(t, w.Policies(), access.Policy{Name: "floor"})
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "billing", RequiredPolicy: "floor"})
	require.NoError(t, admintest.Err(w.Registry.Expose(ctx, registry.Exposure{Name: "host", Clients: []string{"bot"}})))

	for _, c := range []struct {
		remove         func(context.Context, string, int64) error
		name, referrer string
	}{
		{w.Mappings().Delete, "crm", `toolset "support"`},
		{w.Targets().Delete, "crm", `toolset "support"`},
		{w.Targets().Delete, "crm", `auth profile "service"`},
		{w.AuthProfiles().Delete, "service", `toolset "support"`},
		{w.AuthProfiles().Delete, "elevated", `tool "support-get"`},
		{w.Policies().Delete, "agents", `toolset "support"`},
		{w.Policies().Delete, "leads", `tool "support-get"`},
		{w.Policies().Delete, "floor", `mapping "billing"`},
		{w.Clients().Delete, "desk", `toolset "support"`},
		{w.Clients().Delete, "bot", `exposure "host"`},
	} {
		err := w.Refused(func() error { return c.remove(ctx, c.name, 0) })
		assert.ErrorIs(t, err, problem.ErrInUse)
		assert.ErrorContains(t, err, c.referrer)
	}

	require.NoError(t, w.Toolsets().Delete(ctx, "support", 0), "rows never block deleting their publisher")
	assert.NoError(t, w.Policies().Delete(ctx, "leads", 0))
	assert.NoError(t, w.Mappings().Delete(ctx, "crm", 0))
}

func TestReferencesFollowARenameAndNotAReusedName(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	b := admintest.Bind("crm", "get")
	b.Overrides = map[string]toolset.Override{"get": {Policy: new("leads")}}
	w.Save("support", b)
	id := w.Row("support-get").ID

	require.NoError(t, admintest.Err(w.Clients().Update(ctx, "desk", clientapp.Client{Name: "old-desk"})))
	require.NoError(t, admintest.Err(w.Policies().Update(ctx, "leads", access.Policy{Name: "old-leads"})))
	require.NoError(t, admintest.Err(w.Mappings().Update(ctx, "crm", mapping.Mapping{Name: "old-crm"})))
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "desk"})
	admintest.Put(t, w.Policies(), access.Policy{Name: "leads"})
	w.Publish("crm", admintest.CRM()...)

	set := admintest.Get(t, w.Toolsets(), "support")
	assert.Equal(t, "old-desk", set.Clients[0].Client)
	assert.Equal(t, "old-crm", set.Mappings[0].Mapping)
	assert.Equal(t, new("old-leads"), set.Mappings[0].Overrides["get"].Policy)
	assert.Equal(t, id, w.Row("support-get").ID)
}

func TestAToolsetThatReusesANameInheritsNoRules(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	w.SetRules("support-get", registry.Rules{Auth: "elevated"})
	old := w.Row("support-get")
	require.NoError(t, w.Toolsets().Delete(t.Context(), "support", 0))

	w.Save("support", admintest.Bind("crm", "get"))
	assert.NotEqual(t, old.ID, w.Row("support-get").ID)
	assert.Zero(t, w.Row("support-get").Rules)
}

func TestARuleWhosePolicyIsGoneBlocksItsToolUntilItIsSetAgain(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	w.SetRules("support-get", registry.Rules{Policy: "leads"})
	w.Save("support", admintest.Bind("crm"))
	require.NoError(t, w.Policies().Delete(t.Context(), "leads", 0))
	admintest.Put(t, w.Policies(), access.Policy{Name: "leads"})

	set := admintest.Put(t, w.Toolsets(), w.Save("support", admintest.Bind("crm", "get")))
	assert.Equal(t, "(deleted)", w.Row("support-get").Rules.Policy)
	assert.Equal(t, []toolset.WarningKind{toolset.Blocked}, kinds(set.Warnings))

	w.SetRules("support-get", registry.Rules{Policy: "leads"})
	assert.Empty(t, admintest.Get(t, w.Toolsets(), "support").Warnings)
}

func TestAnOmittedStatusKeepsTheStoredOne(t *testing.T) {
	w := admintest.New(t)
	set := w.Save("support", admintest.Bind("crm", "get"))
	assert.Equal(t, toolset.Active, set.Status)
	assert.Equal(t, new(true), admintest.Get(t, w.Clients(), "desk").Active)

	set.Status = toolset.Inactive
	admintest.Put(t, w.Toolsets(), set)
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "desk", Active: new(false)})
	assert.Equal(t, toolset.Inactive, w.Save("support", admintest.Bind("crm", "get")).Status)
	assert.Equal(t, new(false), admintest.Put(t, w.Clients(), clientapp.Client{Name: "desk", Prompt: "Be brief."}).Active)
}

func TestAtomicallyCommitsAllOrNothing(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	write := func(client string) func() error {
		return func() error {
			return w.Atomically(ctx, func(a *toolset.Admin) error {
				admintest.Put(t, a.Clients(), clientapp.Client{Name: "fresh"})
				set := admintest.Set("support", admintest.Bind("crm", "get"))
				set.Clients[0].Client = client
				_, _ = a.Toolsets().Put(ctx, set) // Ignoring a refusal must not commit the rest.
				return nil
			})
		}
	}
	assert.Equal(t, []string{"clients[0].client"}, admintest.Paths(t, w.Refused(write("ghost"))))

	before := w.Revision()
	require.NoError(t, write("fresh")())
	assert.Equal(t, before+1, w.Revision())
	assert.True(t, w.Row("support-get").Active)
}

// pages reads a whole list a few items at a time, and compares it with one read.
func pages[T any](t *testing.T, limit int, list func(context.Context, store.Page) ([]T, string, error)) []T {
	t.Helper()
	whole, next, err := list(t.Context(), store.Page{})
	require.NoError(t, err)
	require.Empty(t, next)
	var all []T
	for page := (store.Page{Limit: limit}); len(all) == 0 || page.After != ""; {
		var items []T
		items, page.After, err = list(t.Context(), page)
		require.NoError(t, err)
		require.NotEmpty(t, items)
		require.LessOrEqual(t, len(items), limit)
		all = append(all, items...)
	}
	require.Equal(t, whole, all)
	return all
}

func TestEveryListPagesWithoutGapsOrRepeats(t *testing.T) {
	w := admintest.New(t)
	for i := range 208 {
		admintest.Put(t, w.Policies(), access.Policy{Name: fmt.Sprint("p", i)})
	}
	for range 5 {
		require.NoError(t, listErr(w.Keys("desk").Create(t.Context(), clientapp.Key{})))
	}
	w.Expose("a")
	w.Expose("b")

	policies := pages(t, 105, w.Policies().List)
	assert.Len(t, policies, 210)
	assert.True(t, slices.IsSortedFunc(policies, func(a, b access.Policy) int { return strings.Compare(a.Name, b.Name) }))
	assert.Len(t, pages(t, 2, w.Keys("desk").List), 5)
	assert.Len(t, pages(t, 1, w.ByMapping), 2)
	assert.Len(t, pages(t, 1, w.Registry.Exposures), 2)
	assert.Len(t, pages(t, 7, w.History), int(w.Revision()))
	assert.Len(t, pages(t, 7, w.As(admintest.Actor(access.Viewer)).History), int(w.Revision())-5)
}

// Outside a transaction every read decodes afresh, so only inside one could memory be shared.
func TestValuesShareNoMemoryWithWhatIsKept(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	require.NoError(t, w.Atomically(ctx, func(a *toolset.Admin) error {
		given := admintest.Set("support", admintest.Bind("crm", "list", "get"))
		given.Mappings[0].Overrides = map[string]toolset.Override{"get": {Policy: new("leads"), PayloadLog: new(true)}}
		saved := admintest.Put(t, a.Toolsets(), given)
		assert.Equal(t, []string{"list", "get"}, given.Mappings[0].Include, "saving changed its argument")
		assert.Equal(t, new("leads"), given.Mappings[0].Overrides["get"].Policy, "saving changed its argument")
		for _, set := range []toolset.Toolset{given, saved, admintest.Get(t, a.Toolsets(), "support")} {
			set.Mappings[0].Include[0], *set.Mappings[0].Overrides["get"].PayloadLog = "changed", false
		}
		kept := admintest.Get(t, a.Toolsets(), "support").Mappings[0]
		assert.Equal(t, []string{"get", "list"}, kept.Include)
		assert.Equal(t, new(true), kept.Overrides["get"].PayloadLog)

		api := admintest.API("a GET /a")
		admintest.Put(t, a.Mappings(), mapping.Mapping{Name: "m", API: api})
		for range 2 {
			api.Endpoints[0].REST.Method = "DELETE"
			var err error
			api, err = a.API(ctx, "m")
			require.NoError(t, err)
			assert.Equal(t, "GET", api.Endpoints[0].REST.Method)
		}

		key := clientapp.Key{Claims: access.Claims{Roles: []string{"agent"}}}
		created, _, err := a.Keys("desk").Create(ctx, key)
		require.NoError(t, err)
		key.Roles[0], created.Roles[0] = "root", "root"
		revoked, err := a.Keys("desk").Revoke(ctx, created.ID)
		assert.Equal(t, []string{"agent"}, revoked.Roles)
		return err
	}))
}
