package txn_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// apply does the work as one Apply. Meanwhile comes between its first run and its commit.
func apply(t *testing.T, w *admintest.Tenant, work func(*toolset.Admin) error, meanwhile func()) (runs int, err error) {
	t.Helper()
	err = txn.Of(w.Admin).Apply(t.Context(), access.Admin, func(tx *txn.Tx) error {
		err := work(txn.Within(w.Admin, tx))
		if runs++; runs == 1 {
			meanwhile()
		}
		return err
	})
	return runs, err
}

func save(ctx context.Context, name string) func(*toolset.Admin) error {
	return func(a *toolset.Admin) error {
		return admintest.Err(a.Toolsets().Put(ctx, admintest.Set(name, admintest.Bind("crm", "get"))))
	}
}

func TestAnApplyCommitsAfterAnUnrelatedChangeAndFollowsItInTheHistory(t *testing.T) {
	t.Parallel()
	w := admintest.New(t)
	before := int64(w.Revision())
	runs, err := apply(t, w, save(t.Context(), "sales"), func() {
		_, _, err := w.Keys("desk").Create(t.Context(), clientapp.Key{Name: "new"})
		require.NoError(t, err)
		admintest.Put(t, w.Clients(), clientapp.Client{Name: "other"})
	})
	require.NoError(t, err)
	assert.Equal(t, 1, runs)

	changes, _, err := w.As(admintest.Actor(access.Viewer)).History(t.Context(), store.Page{Limit: 2})
	require.NoError(t, err)
	assert.Equal(t, []string{"sales", "other"}, []string{changes[0].Name, changes[1].Name})
	assert.Equal(t, []int64{before + 3, before + 2}, []int64{changes[0].Revision, changes[1].Revision})
	assert.False(t, changes[0].Time.Before(changes[1].Time))
}

func TestAnApplyStartsAgainIfWhatItReadHasChanged(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile func(*admintest.Tenant)
		refusal   string
	}{
		"a document is deleted": {func(w *admintest.Tenant) { require.NoError(t, w.Clients().Delete(t.Context(), "desk", 0)) }, `no client "desk"`},
		"a name is taken":       {func(w *admintest.Tenant) { w.Expose("host", "sales-get") }, "would both be the tool"},
		"a release with no index takes a name": {func(w *admintest.Tenant) {
			admintest.In(t, firstRelease{w.Store}, "acme").Expose("host", "sales-get")
		}, "would both be the tool"},
	} {
		w := admintest.New(t)
		runs, err := apply(t, w, save(t.Context(), "sales"), func() { c.meanwhile(w) })
		assert.ErrorContains(t, err, c.refusal, name)
		assert.Equal(t, 2, runs, name)
	}
}

func TestAnApplyStartsAgainIfAListHasGainedAnItem(t *testing.T) {
	t.Parallel()
	w := admintest.New(t)
	_, err := apply(t, w, func(a *toolset.Admin) error { return a.Clients().Delete(t.Context(), "bot", 0) }, func() {
		_, _, err := w.Keys("bot").Create(t.Context(), clientapp.Key{Name: "late"})
		require.NoError(t, err)
	})
	require.NoError(t, err)
	require.NoError(t, w.Store.View(t.Context(), "acme", func(tx store.ReadTx) error {
		keys, err := tx.List("key", "", store.Page{})
		assert.Empty(t, keys)
		return err
	}))
}

// A swapped store is whichever it was last given, as a database is after a restore.
type swapped struct{ store.Store }

func TestAnApplyStartsAgainAfterARestoreToTheSameRevision(t *testing.T) {
	t.Parallel()
	w, other := admintest.New(t), admintest.New(t)
	st := &swapped{w.Store}
	w.Admin = toolset.NewAdmin(st, admintest.Actor(access.Admin), "acme")
	runs, err := apply(t, w, save(t.Context(), "sales"), func() { st.Store = other.Store })
	require.NoError(t, err)
	assert.Equal(t, 2, runs)
	assert.Equal(t, "crm", admintest.Get(t, other.Toolsets(), "sales").Mappings[0].Mapping)
}

func TestAQuarantineDuringAnApplyCoversWhatItSavesWithoutDisturbingIt(t *testing.T) {
	t.Parallel()
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	runs, err := apply(t, w, save(t.Context(), "sales"), func() {
		require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak"))
	})
	require.NoError(t, err)
	assert.Equal(t, 1, runs)
	require.True(t, w.Row("sales-get").Quarantined)
	assert.Contains(t, w.Row("sales-get").Quarantine.Tools, w.Row("sales-get").ID)
}

func TestAQuarantineDuringAnApplyFollowsTheTargetThatItMoves(t *testing.T) {
	t.Parallel()
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	_, err := apply(t, w, func(a *toolset.Admin) error {
		return admintest.Err(a.Targets().Put(t.Context(), mapping.Target{Name: "crm", URL: "https://moved.example"}))
	}, func() { require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak")) })
	require.NoError(t, err)
	assert.Contains(t, w.Row("support-get").Quarantine.Operations, w.Row("support-get").Operation)
}

func TestAnApplyDoesNotBringBackAQuarantineThatWasLiftedMeanwhile(t *testing.T) {
	t.Parallel()
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak"))
	_, err := apply(t, w, save(t.Context(), "sales"), func() { require.NoError(t, w.Oversight.SetOnline(t.Context(), w.Row("support-get").ID)) })
	require.NoError(t, err)
	assert.False(t, w.Row("sales-get").Quarantined)
	assert.False(t, w.Row("support-get").Quarantined)
}

func TestLongWorkThatIsAlwaysDisturbedGivesUpAndNeverRunsUnderTheLock(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w, runs := admintest.New(t), 0
		err := txn.Of(w.Admin).Apply(t.Context(), access.Admin, func(tx *txn.Tx) error {
			err := save(t.Context(), "sales")(txn.Within(w.Admin, tx))
			runs++
			time.Sleep(10 * time.Second)
			admintest.Put(t, w.Targets(), mapping.Target{Name: "crm", URL: fmt.Sprintf("https://%d.example", runs)})
			return err
		})
		require.ErrorIs(t, err, problem.ErrStale)
		assert.Empty(t, w.Rows())
	})
}

func TestSimultaneousSavesOfRelatedObjectsAllSucceed(t *testing.T) {
	t.Parallel()
	const saves = 30
	w := admintest.New(t)
	var running sync.WaitGroup
	for i := range saves {
		running.Go(func() { assert.NoError(t, save(t.Context(), fmt.Sprintf("set%d", i))(w.Admin)) })
	}
	running.Wait()
	assert.Len(t, w.Rows(), saves)
	assert.ErrorContains(t, w.Clients().Delete(t.Context(), "desk", 0), "and 10 more")
}

func TestATransactionsPagesShowItsOwnWrites(t *testing.T) {
	t.Parallel()
	w := admintest.New(t)
	var want []string
	for i := range 300 {
		name := fmt.Sprintf("c%03d", i)
		if i%3 != 0 {
			admintest.Put(t, w.Clients(), clientapp.Client{Name: name})
		}
		if i%3 != 1 {
			want = append(want, name)
		}
	}
	require.NoError(t, w.Atomically(t.Context(), func(a *toolset.Admin) error {
		for i := 0; i < 300; i += 3 {
			admintest.Put(t, a.Clients(), clientapp.Client{Name: fmt.Sprintf("c%03d", i)})
			require.NoError(t, a.Clients().Delete(t.Context(), fmt.Sprintf("c%03d", i+1), 0))
		}
		clients, next, err := a.Clients().List(t.Context(), store.Page{After: "bot", Limit: len(want)})
		got := make([]string, len(clients))
		for i, c := range clients {
			got[i] = c.Name
		}
		assert.Equal(t, want, got)
		assert.Equal(t, "c299", next)
		return err
	}))
}
