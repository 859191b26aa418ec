package txn_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const indexKind = "index-list"

// A firstRelease writes all but the index, as the first release does.
type firstRelease struct{ store.Store }

func (s firstRelease) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	return s.Store.Update(ctx, tenant, func(tx store.Tx) error { return fn(withoutIndex{tx}) })
}

type withoutIndex struct{ store.Tx }

func (tx withoutIndex) Put(key store.Key, data []byte) error {
	if key.Kind == indexKind {
		return nil
	}
	return tx.Tx.Put(key, data)
}

func (tx withoutIndex) Delete(key store.Key) error {
	if key.Kind == indexKind {
		return nil
	}
	return tx.Tx.Delete(key)
}

// storedLists returns the lists of the index, without the document that says how current they are.
func storedLists(t *testing.T, st store.Store) map[string]string {
	t.Helper()
	lists := map[string]string{}
	require.NoError(t, st.View(t.Context(), "acme", func(tx store.ReadTx) error {
		docs, err := tx.List(indexKind, "", store.Page{After: "-"})
		for _, doc := range docs {
			lists[doc.ID] = string(doc.Data)
		}
		return err
	}))
	return lists
}

func rebuild(t *testing.T, st store.Store) {
	t.Helper()
	_, err := st.Update(t.Context(), "acme", func(tx store.Tx) error { return tx.Delete(store.Key{Kind: indexKind, ID: "-"}) })
	require.NoError(t, err)
	require.NoError(t, txn.BuildIndex(t.Context(), st, "acme"))
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// changeSomething makes a random change. Many are refused.
func changeSomething(ctx context.Context, r *rand.Rand, w *admintest.Tenant, st store.Store) error {
	admin := toolset.NewAdmin(st, admintest.Actor(access.Admin), "acme")
	tools := registry.NewAdmin(st, admintest.Actor(access.Admin), "acme")
	name, client := pick(r, "a", "a-b", "b"), pick(r, "desk", "bot")
	switch r.IntN(10) {
	case 0:
		return admin.Toolsets().Delete(ctx, name, 0)
	case 1:
		return admintest.Err(admin.Mappings().Put(ctx, mapping.Mapping{
			Name: "crm", RequiredPolicy: pick(r, "", "leads"), Endpoints: map[string]mapping.Rules{"list": {Name: pick(r, "list", "b-get")}},
			API: admintest.API(pick(r, "get GET /customers/{id}", "get POST /customers/{id}", "other GET /other"), "list GET /customers"),
		}))
	case 2:
		return admintest.Err(admin.Targets().Put(ctx, mapping.Target{Name: "crm", URL: "https://" + name + ".example"}))
	case 3:
		_, _, err := admin.Keys(client).Create(ctx, clientapp.Key{Name: name})
		return err
	case 4:
		keys, _, err := admin.Keys(client).List(ctx, store.Page{})
		if len(keys) == 0 {
			return err
		}
		return admin.Keys(client).Delete(ctx, pick(r, keys...).ID, 0)
	case 5:
		return admintest.Err(tools.Expose(ctx, registry.Exposure{Name: name, Clients: []string{client}}, admintest.Function(pick(r, "f", "a-f"))))
	case 6:
		if rows := w.Rows(); len(rows) > 0 {
			return w.Oversight.ClearOrphan(ctx, pick(r, rows...).ID)
		}
	}
	b := admintest.Bind("crm", pick(r, "get", "list", "*"))
	b.Policy, b.Overrides = pick(r, "", "agents"), map[string]toolset.Override{"list": {Policy: new(pick(r, "", "leads"))}}
	set := toolset.Toolset{Name: name, Status: pick(r, toolset.Active, toolset.Inactive), Mappings: []toolset.Binding{b}, Clients: []toolset.Assignment{{Client: client}}}
	if r.IntN(4) == 0 {
		return admintest.Err(admin.Toolsets().Update(ctx, pick(r, "a", "b"), set))
	}
	return admintest.Err(admin.Toolsets().Put(ctx, set))
}

func TestTheIndexIsAlwaysWhatBuildingItAnewGivesWhicheverReleaseWrites(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		r, w := rand.New(rand.NewPCG(seed, 0)), admintest.New(t)
		for range 8 {
			for range 10 {
				err := changeSomething(t.Context(), r, w, pick[store.Store](r, w.Store, w.Store, firstRelease{w.Store}))
				_, invalid := errors.AsType[problem.List](err)
				refused := slices.ContainsFunc([]error{problem.ErrNotFound, problem.ErrExists, problem.ErrInUse}, func(why error) bool { return errors.Is(err, why) })
				require.True(t, err == nil || invalid || refused, "seed %d: %v", seed, err)
			}
			require.NoError(t, txn.BuildIndex(t.Context(), w.Store, "acme"))
			kept := storedLists(t, w.Store)
			rebuild(t, w.Store)
			require.Equal(t, storedLists(t, w.Store), kept, "seed %d", seed)
		}
	}
}

func TestATenantWithNoIndexIsReadRightAndGetsOneOnce(t *testing.T) {
	t.Parallel()
	st := memory.New()
	w := admintest.In(t, firstRelease{st}, "acme")
	w.Save("sales", admintest.Bind("crm", "get"))
	w.Save("support", admintest.Bind("crm", "get"))
	key, _, err := w.Keys("bot").Create(t.Context(), clientapp.Key{Name: "one"})
	require.NoError(t, err)
	require.Empty(t, storedLists(t, st))

	check := func() {
		t.Helper()
		keys, _, err := w.Keys("bot").List(t.Context(), store.Page{})
		require.NoError(t, err)
		assert.Equal(t, []clientapp.Key{key}, keys)
		assert.Equal(t, []string{"support"}, admintest.Get(t, w.Toolsets(), "sales").Warnings[0].Toolsets)
		assert.ErrorIs(t, w.Clients().Delete(t.Context(), "desk", 0), problem.ErrInUse)
	}
	before := w.Revision()
	check()
	for range 2 {
		require.NoError(t, txn.BuildIndex(t.Context(), st, "acme"))
		assert.Equal(t, before+1, w.Revision())
	}
	assert.NotEmpty(t, storedLists(t, st))
	check()
}

func TestADamagedListRefusesWhatNeedsItUntilTheIndexIsBuiltAnew(t *testing.T) {
	t.Parallel()
	w := admintest.New(t)
	w.Save("sales", admintest.Bind("crm", "get"))
	whole := storedLists(t, w.Store)
	_, err := w.Store.Update(t.Context(), "acme", func(tx store.Tx) (err error) {
		for id := range whole {
			err = cmp.Or(err, tx.Put(store.Key{Kind: indexKind, ID: id}, []byte(`7`)))
		}
		return cmp.Or(err, tx.Put(store.Key{Kind: indexKind, ID: "-"}, fmt.Appendf(nil, `{"format":3,"revision":%d}`, tx.Revision()+1)))
	})
	require.NoError(t, err)
	require.ErrorContains(t, w.Refused(func() error { return w.Clients().Delete(t.Context(), "desk", 0) }), "unreadable")

	rebuild(t, w.Store)
	assert.Equal(t, whole, storedLists(t, w.Store))
}

func TestToolsComeInNameOrderFromAnyName(t *testing.T) {
	t.Parallel()
	r, w := rand.New(rand.NewPCG(1, 0)), admintest.New(t)
	var names []string
	for range 300 {
		name := []byte{pick[byte](r, 'a', 'b')}
		for range r.IntN(6) {
			name = append(name, pick[byte](r, 'a', 'b', '-', '-', '_', '0'))
		}
		names = append(names, string(name))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	w.Expose("all", names...)

	require.NoError(t, txn.Of(w.Admin).View(t.Context(), access.Viewer, func(tx *txn.Tx) error {
		for _, from := range append(slices.Clone(names), "", "a-z-", "c") {
			got := []string{}
			for tools, err := range tx.ToolsByName(from) {
				require.NoError(t, err)
				require.Len(t, tools, 1)
				got = append(got, tools[0].Name)
			}
			first, _ := slices.BinarySearch(names, from)
			require.Equal(t, names[first:], got, "from %q", from)
		}
		return nil
	}))
}
