package toolset_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// found returns the summaries of what a query finds, oldest first. It reads them in pages of two.
func found(t *testing.T, a *toolset.Admin, q toolset.ChangeQuery) (summaries []string) {
	t.Helper()
	for q.Limit = 2; ; {
		changes, next, err := a.FindChanges(t.Context(), q)
		require.NoError(t, err)
		for _, c := range changes {
			summaries = append(summaries, c.Summary())
		}
		if q.After = next; next == "" {
			slices.Reverse(summaries)
			return summaries
		}
	}
}

func TestAnObjectsChangesAreFoundThroughItsRenames(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	rename := func(from string, to access.Policy) {
		require.NoError(t, admintest.Err(w.Policies().Update(ctx, from, to)))
	}
	admintest.Put(t, w.Policies(), access.Policy{Name: "p"})
	rename("p", access.Policy{Name: "q"})
	rename("q", access.Policy{Name: "r", Roles: []string{"a"}})
	admintest.Put(t, w.Policies(), access.Policy{Name: "p", Groups: []string{"g"}})
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "p"})
	admintest.Put(t, w.Policies(), access.Policy{Name: "r", Scopes: []string{"s"}})
	require.NoError(t, w.Policies().Delete(ctx, "p", 0))

	first := []string{`Created policy "p"`, `Renamed policy "p" to "q"`, `Renamed policy "q" to "r", and changed roles`, `Changed policy "r": roles, scopes`}
	assert.Equal(t, first, found(t, w.Admin, toolset.ChangeQuery{Kind: toolset.KindPolicy, Name: "r"}))
	assert.Equal(t, first, found(t, w.Admin, toolset.ChangeQuery{Name: "q"}))
	assert.Equal(t, []string{`Created policy "p"`, `Created client "p"`, `Deleted policy "p"`}, found(t, w.Admin, toolset.ChangeQuery{Name: "p"}))
	assert.Equal(t, []string{`Created client "desk"`, `Created client "bot"`, `Created client "p"`}, found(t, w.Admin, toolset.ChangeQuery{Kind: toolset.KindClient}))
	for _, q := range []toolset.ChangeQuery{{Name: "none \x00"}, {Actor: "none\x00"}, {Name: "r", Actor: "other"}} {
		assert.Empty(t, found(t, w.Admin, q), "%+v", q)
	}
	_, _, err := w.FindChanges(t.Context(), toolset.ChangeQuery{Kind: "none/\x00\xff"})
	assert.ErrorContains(t, err, "is not a kind of change")
}

func TestFiltersShowNobodyMoreOfTheHistory(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Save("support", admintest.Bind("crm", "get"))
	require.NoError(t, listErr(w.Keys("desk").Create(ctx, clientapp.Key{Name: "live"})))
	w.SetRules("support-get", registry.Rules{Policy: "leads"})
	require.NoError(t, w.Oversight.SetOffline(ctx, w.Row("support-get").ID, "It leaks."))
	viewer, security := w.As(admintest.Actor(access.Viewer)), w.As(admintest.Actor(access.Security))

	for q, reader := range map[toolset.ChangeQuery]*toolset.Admin{
		{Kind: toolset.KindKey}: w.Admin, {Kind: toolset.KindKey, Name: "desk"}: w.Admin, {Name: "support-get"}: security, {Actor: "security"}: security,
	} {
		assert.NotEmpty(t, found(t, reader, q), "%+v", q)
		assert.Empty(t, found(t, viewer, q), "%+v", q)
	}
	assert.Equal(t, []string{`Created key "live" of client "desk"`}, found(t, w.Admin, toolset.ChangeQuery{Kind: toolset.KindKey}))
	assert.Equal(t, []string{`Gave tool "support-get" policy "leads"`, `Set tool "support-get" offline: "It leaks."`}, found(t, security, toolset.ChangeQuery{Name: "support-get"}))
}

func TestAQuarantinesChangesNameItsTools(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Save("support", admintest.Bind("crm", "get"))
	id := w.Row("support-get").ID
	require.NoError(t, w.Oversight.SetOffline(ctx, id, "It leaks."))
	w.Save("sales", admintest.Bind("crm", "get"))
	require.NoError(t, w.Toolsets().Delete(ctx, "support", 0))
	require.NoError(t, w.Oversight.ClearOrphan(ctx, id))

	changes, _, err := w.As(admintest.Actor(access.Security)).FindChanges(ctx, toolset.ChangeQuery{Kind: toolset.KindQuarantine})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{id: "support-get", w.Row("sales-get").ID: "sales-get"}, changes[0].ToolNames)
	for _, c := range changes {
		assert.Contains(t, string(c.After), id, "the entry is as it was stored")
		assert.Contains(t, c.Summary(), `tool "support-get"`)
	}
}

func TestASearchOfTheHistoryReadsLittleThatItDoesNotFind(t *testing.T) {
	reads := func(days int) (n int) {
		synctest.Test(t, func(t *testing.T) {
			st, start := company.NewCountingStore(), time.Now()
			w := admintest.In(t, st, "acme")
			for day := range days {
				time.Sleep(24 * time.Hour)
				actor := admintest.Actor(access.Admin)
				actor.Name = fmt.Sprint("admin", day)
				admintest.Put(t, w.As(actor).Clients(), clientapp.Client{Name: fmt.Sprint("app", day)})
			}
			for want, q := range map[string]toolset.ChangeQuery{
				`Created client "app3"`:  {Actor: "admin3"},
				`Created client "app4"`:  {Since: start.Add(5 * 24 * time.Hour), Until: start.Add(6 * 24 * time.Hour)},
				`Created policy "leads"`: {Kind: toolset.KindPolicy, Name: "leads"},
			} {
				n += st.Count(func() { assert.Equal(t, []string{want}, found(t, w.Admin, q)) }).Bytes
			}
		})
		return n
	}
	assert.Less(t, reads(200), 2*reads(20))
}
