package toolset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// crowded returns a tenant in which n toolsets give the client "desk" the same 60
// endpoints, and then ten times as many keys were made for it.
func crowded(t *testing.T, n int) (*admintest.Tenant, *company.CountingStore) {
	t.Helper()
	st := company.NewCountingStore()
	w := admintest.In(t, st, "acme")
	operations := make([]string, 60)
	for i := range operations {
		operations[i] = fmt.Sprintf("op%d GET /things/%d", i, i)
	}
	w.Publish("staging", operations...)
	require.NoError(t, w.Atomically(t.Context(), func(a *toolset.Admin) error {
		for i := range n {
			admintest.Put(t, a.Toolsets(), admintest.Set(fmt.Sprintf("set%03d", i), admintest.Bind("staging", "*")))
		}
		return nil
	}))
	for range 10 * n {
		_, _, err := w.Keys("desk").Create(t.Context(), clientapp.Key{Name: "key"})
		require.NoError(t, err)
	}
	return w, st
}

func TestWorkOnOneObjectReadsAboutAsManyDocumentsAtTenTimesTheSize(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	costs := func(n int) map[string]int {
		w, st := crowded(t, n)
		costs := map[string]int{}
		count := func(name string, work func() error) {
			costs[name] = st.Count(func() { require.NoError(t, work(), name) }).Documents
		}
		set := admintest.Set("new", admintest.Bind("staging", "*"), admintest.Bind("crm", "*"))
		count("check a draft", func() error { return admintest.Err(w.Check(ctx, "", set)) })
		count("save a toolset", func() error { return admintest.Err(w.Toolsets().Put(ctx, set)) })
		count("list toolsets", func() error { return listed(w.Toolsets().List(ctx, store.Page{Limit: 5})) })
		count("list its tools", func() error {
			return admintest.Err(w.Registry.Tools(ctx, registry.Publisher{Kind: registry.ByToolset, Name: "new"}))
		})
		count("republish", func() error { return admintest.Err(w.Republish(ctx, "crm", admintest.API("get GET /other"))) })
		count("move a target", func() error {
			return admintest.Err(w.Targets().Put(ctx, mapping.Target{Name: "crm", URL: "https://moved.example"}))
		})
		count("list many keys", func() error { return listed(w.Keys("desk").List(ctx, store.Page{Limit: 20})) })
		count("list no keys", func() error { return listed(w.Keys("bot").List(ctx, store.Page{Limit: 20})) })
		for _, role := range []access.Role{access.Viewer, access.Publisher, access.Security, access.Admin} {
			count("history of "+string(role), func() error { return listed(w.As(admintest.Actor(role)).History(ctx, store.Page{Limit: 20})) })
		}
		count("delete a toolset", func() error { return w.Toolsets().Delete(ctx, "new", 0) })
		count("delete a client", func() error { return w.Clients().Delete(ctx, "bot", 0) })
		return costs
	}
	small := costs(20)
	for work, large := range costs(200) {
		assert.LessOrEqual(t, large, small[work]*3/2, work)
	}
}

func TestADraftCheckTakesNoWriteLock(t *testing.T) {
	t.Parallel()
	w, st := crowded(t, 1)
	assert.Zero(t, st.Count(func() {
		warnings, err := w.Check(t.Context(), "", admintest.Set("new", admintest.Bind("staging", "op1")))
		require.NoError(t, err)
		assert.Len(t, warnings, 1)
	}).Updates)
}

func TestOneWarningStandsForOverlapsAndCrowdedClientsPastTheTenth(t *testing.T) {
	t.Parallel()
	w, _ := crowded(t, 20)
	set := admintest.Set("wide", admintest.Bind("staging", "*"))
	set.Mappings[0].Target = "crm"
	for i := range 15 {
		client := admintest.Put(t, w.Clients(), clientapp.Client{Name: fmt.Sprintf("client%02d", i)})
		set.Clients = append(set.Clients, toolset.Assignment{Client: client.Name})
	}
	for _, set.Name = range []string{"wide1", "wide2", "wide3"} {
		admintest.Put(t, w.Toolsets(), set)
	}

	messages := map[toolset.WarningKind][]string{}
	for _, warning := range admintest.Get(t, w.Toolsets(), "wide1").Warnings {
		messages[warning.Kind] = append(messages[warning.Kind], warning.Message)
	}
	overlaps, crowding := messages[toolset.Overlap], messages[toolset.TooManyTools]
	require.Len(t, overlaps, 11)
	require.Len(t, crowding, 11)
	assert.Contains(t, overlaps[10], `Up to 12 more toolsets overlap with this one, starting with "set010"`)
	assert.Contains(t, crowding[0], `"desk" would see over 1000 tools`)
	assert.Contains(t, crowding[1], `"client00" would see up to 180 tools`)
	assert.Contains(t, crowding[10], `Up to 6 more clients would see over 128 tools, starting with "client09"`)
}

func TestEachRolePagesThroughAllOfTheHistoryThatItMaySee(t *testing.T) {
	t.Parallel()
	w, _ := crowded(t, 7)
	w.SetRules("set001-op1", registry.Rules{Policy: "leads"})
	all, _, err := w.History(t.Context(), store.Page{})
	require.NoError(t, err)
	for role, hidden := range map[access.Role][]toolset.Kind{
		access.Viewer: {toolset.KindKey, toolset.KindTool}, access.Security: {toolset.KindKey},
	} {
		var paged []toolset.Change
		for page := (store.Page{Limit: 3}); ; {
			changes, next, err := w.As(admintest.Actor(role)).History(t.Context(), page)
			require.NoError(t, err)
			if paged, page.After = append(paged, changes...), next; next == "" {
				break
			}
		}
		assert.Equal(t, slices.DeleteFunc(slices.Clone(all), func(c toolset.Change) bool { return slices.Contains(hidden, c.Kind) }), paged, role)
	}
}

func listed[T any](_ []T, _ string, err error) error { return err }
