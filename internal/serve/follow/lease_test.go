package follow_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

const term = 3 * time.Second

func gets(t *testing.T, l *follow.Lease) bool {
	var ran bool
	held, err := l.Do(t.Context(), func(context.Context) error { ran = true; return nil })
	require.NoError(t, err)
	require.Equal(t, held, ran)
	return held
}

func TestALeaseLastsWhileItsWorkDoesAndThenRunsOutOrIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := memory.New()
		a, b := follow.NewLease(state, "work", term), follow.NewLease(state, "work", term)
		_, err := a.Do(t.Context(), func(ctx context.Context) error {
			time.Sleep(10*term + time.Millisecond)
			assert.False(t, gets(t, b))
			return ctx.Err()
		})
		require.NoError(t, err)
		assert.False(t, gets(t, b))
		time.Sleep(term)
		assert.True(t, gets(t, b))
		assert.False(t, gets(t, a))
		b.Release(t.Context())
		assert.True(t, gets(t, a))
	})
}

func TestWorkIsStoppedWhenAnotherReplicaHasItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := memory.New()
		_, err := follow.NewLease(state, "work", term).Do(t.Context(), func(ctx context.Context) error {
			e, err := state.Load(ctx, follow.AllTenants, "lease/work")
			require.NoError(t, err)
			_, err = state.Swap(ctx, follow.AllTenants, e.Key, e.Version, []byte("another"), time.Time{})
			require.NoError(t, err)
			<-ctx.Done()
			return ctx.Err()
		})
		assert.ErrorIs(t, err, store.ErrConflict)
	})
}
