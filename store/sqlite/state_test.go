package sqlite

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/state"
)

func TestDuringAnUpdateStateIsReadAtOnceAndAWriteWaitsNoLongerThanItsContext(t *testing.T) {
	s := openTemp(t)
	version, err := s.Swap(t.Context(), "acme", "a", 0, nil, time.Time{})
	require.NoError(t, err)
	_, err = s.Update(t.Context(), "acme", func(store.Tx) error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, s.Delete(ctx, "acme", "a", version), context.DeadlineExceeded)
		_, err := s.Load(t.Context(), "acme", "a")
		return err
	})
	require.NoError(t, err)
	assert.NoError(t, s.Delete(t.Context(), "acme", "a", version))
}

func TestStateIsWrittenOnTheConnectionThatWaitsForTheDisk(t *testing.T) {
	s := openTemp(t)
	_, err := s.updates.db.Exec(`CREATE TEMP TRIGGER tell BEFORE INSERT ON mcpgov_state BEGIN
		SELECT RAISE(ABORT, 'synchronous is FULL') FROM pragma_synchronous WHERE synchronous = 2; END`)
	require.NoError(t, err)
	_, err = s.Swap(t.Context(), "acme", "a", 0, nil, time.Time{})
	assert.ErrorContains(t, err, "synchronous is FULL")
}

func TestAVersionFromBeforeARestoreIsNotGivenAgain(t *testing.T) {
	s := openTemp(t)
	saved, err := s.Swap(t.Context(), "acme", "a", 0, nil, time.Time{})
	require.NoError(t, err)
	undone, err := s.Swap(t.Context(), "acme", "a", saved, nil, time.Time{})
	require.NoError(t, err)
	_, err = s.updates.db.Exec(`UPDATE mcpgov_state SET version = ?`, int64(saved))
	require.NoError(t, err)

	_, err = s.Swap(t.Context(), "acme", "a", saved, nil, time.Time{})
	require.NoError(t, err)
	assert.ErrorIs(t, s.Delete(t.Context(), "acme", "a", undone), store.ErrConflict)
}

func TestASweepTakesStepsOfBoundedCountAndSize(t *testing.T) {
	s := openTemp(t)
	// The three that expired first are large.
	_, err := s.updates.db.Exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO mcpgov_state SELECT 'acme', i, i, i, zeroblob(iif(i <= 3, ?, 0)) FROM n`, state.SweepEntries+10, state.SweepBytes/2)
	require.NoError(t, err)
	var steps []int64
	s.state.Write = func(ctx context.Context, statement string, args ...any) (int64, error) {
		n, err := s.writeState(ctx, statement, args...)
		steps = append(steps, n)
		return n, err
	}
	n, err := s.Sweep(t.Context())
	require.NoError(t, err)
	assert.Equal(t, state.SweepEntries+10, n)
	assert.Equal(t, []int64{2, state.SweepEntries, 8, 0}, steps)
}
