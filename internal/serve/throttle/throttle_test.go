package throttle

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func perMinute(key string, calls int) Quota {
	return Quota{key, clientapp.RateLimit{Calls: calls, Per: mapping.Duration(time.Minute)}}
}

func take(t *testing.T, l *Local, quotas ...Quota) time.Duration {
	t.Helper()
	wait, err := l.Take(t.Context(), quotas)
	require.NoError(t, err)
	return wait.Round(time.Millisecond)
}

func TestACallCountsAgainstAllOfItsQuotasOrNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, small, large := &Local{}, perMinute("small", 1), perMinute("large", 2)
		assert.Zero(t, take(t, l, large, small))
		assert.Equal(t, time.Minute, take(t, l, large, small))
		assert.Zero(t, take(t, l, large))
		assert.Equal(t, 30*time.Second, take(t, l, large))
		assert.Equal(t, time.Minute, take(t, l, small, large), "the longest wait")
		time.Sleep(time.Minute)
		assert.Zero(t, take(t, l, large, small))
	})
}

func TestWhatWasUsedStaysUsedUnderANewLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &Local{}
		assert.Zero(t, take(t, l, perMinute("a", 1)))
		assert.Zero(t, take(t, l, perMinute("a", 2)))
		assert.Equal(t, 30*time.Second, take(t, l, perMinute("a", 2)))
		assert.Equal(t, time.Minute, take(t, l, perMinute("a", 1)))
	})
}

func TestOnlyBucketsThatHaveRefilledAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, daily := &Local{}, Quota{"daily", clientapp.RateLimit{Calls: 1, Per: mapping.Duration(24 * time.Hour)}}
		take(t, l, daily)
		for i := range 10 * minSweep {
			take(t, l, perMinute(strconv.Itoa(i), 1))
			time.Sleep(time.Second)
		}
		assert.LessOrEqual(t, len(l.buckets), minSweep)
		assert.Positive(t, take(t, l, daily))
	})
}

// enter returns once the call is inside or waiting.
func enter(ctx context.Context, g *Gate) <-chan error {
	result := make(chan error, 1)
	go func() { result <- g.Enter(ctx) }()
	synctest.Wait()
	return result
}

func TestAGateAdmitsInOrderAsRoomAppears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Gate{}
		g.Resize(1)
		require.NoError(t, g.Enter(t.Context()))
		ctx, hangUp := context.WithCancel(t.Context())
		gone, second, third, fourth := enter(ctx, g), enter(t.Context(), g), enter(t.Context(), g), enter(t.Context(), g)
		hangUp()
		require.ErrorIs(t, <-gone, context.Canceled)
		g.Leave()
		require.NoError(t, <-second)
		g.Resize(2)
		require.NoError(t, <-third)
		g.Resize(1)
		g.Leave()
		require.ErrorIs(t, <-fourth, ErrBusy)
	})
}

func TestAGateWithAFullQueueRefusesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := &Gate{}, time.Now()
		var last <-chan error
		for range maxWaiting {
			last = enter(t.Context(), g)
		}
		require.ErrorIs(t, g.Enter(t.Context()), ErrBusy)
		assert.Zero(t, time.Since(began))
		require.ErrorIs(t, <-last, ErrBusy)
		assert.Equal(t, MaxWait, time.Since(began))
		synctest.Wait()
		assert.Empty(t, g.waiting)
	})
}
