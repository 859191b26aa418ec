package storetest

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

func revisionGrowsByOneForEachUpdate(t *testing.T, s testStore) {
	for before := range store.Revision(3) {
		assert.Equal(t, before, s.revision(tenant))
		after := s.update(tenant, func(tx store.Tx) {
			require.NoError(t, errors.Join(tx.Put(key("a"), []byte(`1`)), tx.Put(key("b"), []byte(`1`))))
			assert.Equal(t, before, tx.Revision())
		})
		assert.Equal(t, before+1, after)
		s.view(tenant, func(tx store.ReadTx) { assert.Equal(t, after, tx.Revision()) })
	}
	assert.EqualValues(t, 4, s.update(tenant, func(tx store.Tx) { require.NoError(t, tx.Delete(key("a"))) }))
}

func anUpdateThatWritesNothingKeepsTheRevision(t *testing.T, s testStore) {
	assert.Zero(t, s.update(tenant, func(store.Tx) {}))
	s.put(tenant, `1`, "a")
	assert.EqualValues(t, 1, s.update(tenant, func(tx store.Tx) { s.get(tx, "a") }))
	assert.EqualValues(t, 1, s.update(tenant, func(tx store.Tx) { require.NoError(t, tx.Delete(key("never"))) }))
	assert.EqualValues(t, 1, s.revision(tenant))
}

func anUpdateSeesItsOwnWrites(t *testing.T, s testStore) {
	s.put(tenant, `1`, "a", "c", "e")
	check := func(tx store.ReadTx) {
		_, err := tx.Get(key("a"))
		assert.ErrorIs(t, err, store.ErrNotFound)
		assert.Equal(t, `2`, s.get(tx, "b"))
		assert.Equal(t, `2`, s.get(tx, "c"))
		assert.Equal(t, []string{"b", "c", "e"}, s.ids(tx, "", store.Page{}))
		assert.Equal(t, []string{"b", "c"}, s.ids(tx, "", store.Page{Limit: 2}))
	}
	s.update(tenant, func(tx store.Tx) {
		require.NoError(t, errors.Join(
			tx.Delete(key("a")),
			tx.Put(key("b"), []byte(`2`)),
			tx.Delete(key("c")), tx.Put(key("c"), []byte(`2`)),
			tx.Put(key("d"), []byte(`2`)), tx.Delete(key("d")),
		))
		check(tx)
	})
	s.view(tenant, check)
}

// seed makes revision 1. Then changeSeeded replaces, deletes and creates a document,
// and requireSeeded checks that tx shows none of that.
func (s testStore) seed() { s.put(tenant, `1`, "deleted", "replaced") }

func changeSeeded(tx store.Tx) error {
	return errors.Join(tx.Put(key("replaced"), []byte(`2`)), tx.Delete(key("deleted")), tx.Put(key("created"), []byte(`2`)))
}

func (s testStore) requireSeeded(tx store.ReadTx) {
	s.t.Helper()
	require.EqualValues(s.t, 1, tx.Revision())
	require.Equal(s.t, `1`, s.get(tx, "replaced"))
	require.Equal(s.t, []string{"deleted", "replaced"}, s.ids(tx, "", store.Page{}))
	require.ElementsMatch(s.t, []store.Key{key("deleted"), key("replaced")}, s.changes(tx, 0))
	require.Empty(s.t, s.changes(tx, 1))
}

// requireRolledBack also checks that the next update is not blocked, and carries
// nothing of the failed one.
func (s testStore) requireRolledBack() {
	s.t.Helper()
	s.view(tenant, s.requireSeeded)
	require.EqualValues(s.t, 1, s.revision(tenant))
	require.NoError(s.t, s.meanwhile(func(ctx context.Context) error {
		_, err := s.Update(ctx, tenant, func(tx store.Tx) error { return tx.Put(key("next"), []byte(`3`)) })
		return err
	})())
	s.view(tenant, func(tx store.ReadTx) {
		require.EqualValues(s.t, 2, tx.Revision())
		require.Equal(s.t, []store.Key{key("next")}, s.changes(tx, 1))
		require.Equal(s.t, []string{"deleted", "next", "replaced"}, s.ids(tx, "", store.Page{}))
	})
}

func anErrorRollsBack(t *testing.T, s testStore) {
	s.seed()
	calls, refusal := 0, errors.New("refused")
	_, err := s.Update(t.Context(), tenant, func(tx store.Tx) error {
		calls++
		require.NoError(t, changeSeeded(tx))
		return refusal
	})
	assert.Same(t, refusal, err, "the error is passed on unchanged")
	assert.Equal(t, 1, calls)
	s.requireRolledBack()
}

func aPanicRollsBack(t *testing.T, s testStore) {
	s.seed()
	assert.PanicsWithValue(t, "boom", func() {
		_, _ = s.Update(t.Context(), tenant, func(tx store.Tx) error {
			require.NoError(t, changeSeeded(tx))
			panic("boom")
		})
	})
	s.requireRolledBack()
}

func aCancelledContextRollsBack(t *testing.T, s testStore) {
	s.seed()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.Update(ctx, tenant, func(tx store.Tx) error {
		require.NoError(t, changeSeeded(tx))
		cancel()
		return nil
	})
	assert.ErrorIs(t, err, context.Canceled, "cancelled during the update")
	_, err = s.Update(ctx, tenant, changeSeeded)
	assert.ErrorIs(t, err, context.Canceled, "cancelled before it")
	s.requireRolledBack()
}

func aViewPassesOnErrorsAndPanics(t *testing.T, s testStore) {
	s.seed()
	assert.ErrorIs(t, s.View(t.Context(), tenant, func(store.ReadTx) error { return assert.AnError }), assert.AnError)
	assert.PanicsWithValue(t, "boom", func() {
		_ = s.View(t.Context(), tenant, func(store.ReadTx) error { panic("boom") })
	})
	s.requireRolledBack()
}

func aViewSeesOneRevision(t *testing.T, s testStore) {
	s.seed()
	var updated func() error
	s.view(tenant, func(tx store.ReadTx) {
		require.EqualValues(t, 1, tx.Revision())
		updated = s.meanwhile(func(ctx context.Context) error {
			_, err := s.Update(ctx, tenant, changeSeeded)
			return err
		})
		s.requireSeeded(tx)
	})
	require.NoError(t, updated())
	s.view(tenant, func(tx store.ReadTx) { assert.Equal(t, `2`, s.get(tx, "replaced")) })
}

func uncommittedWritesAreInvisible(t *testing.T, s testStore) {
	s.seed()
	var read func() error
	var seen []byte
	var revision store.Revision
	_, err := s.Update(t.Context(), tenant, func(tx store.Tx) error {
		require.NoError(t, changeSeeded(tx))
		read = s.meanwhile(func(ctx context.Context) (err error) {
			if revision, err = s.Revision(ctx, tenant); err != nil {
				return err
			}
			return s.View(ctx, tenant, func(tx store.ReadTx) (err error) {
				seen, err = tx.Get(key("replaced"))
				return err
			})
		})
		return assert.AnError
	})
	require.ErrorIs(t, err, assert.AnError)
	require.NoError(t, read())
	assert.EqualValues(t, 1, revision)
	assert.Equal(t, `1`, string(seen))
}
