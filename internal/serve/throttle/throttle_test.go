package throttle

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const day = 24 * time.Hour

func quota(key string, calls int, per time.Duration) Quota {
	return Quota{"acme/" + key, clientapp.RateLimit{Calls: calls, Per: mapping.Duration(per)}}
}

func take(t *testing.T, l Limiter, quotas ...Quota) time.Duration {
	t.Helper()
	wait, err := l.Take(t.Context(), quotas)
	require.NoError(t, err)
	return wait
}

// passed returns how many of some calls in a row are let through.
func passed(t *testing.T, l Limiter, calls int, quotas ...Quota) (n int) {
	t.Helper()
	for range calls {
		if take(t, l, quotas...) == 0 {
			n++
		}
	}
	return n
}

// onBoth runs a test of what both kinds of limiter do alike.
func onBoth(t *testing.T, test func(*testing.T, Limiter)) {
	t.Run("Local", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, &Local{}) }) })
	t.Run("Shared", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newCluster(t).start()) }) })
}

func TestACallCountsAgainstAllOfItsQuotasOrNone(t *testing.T) {
	onBoth(t, func(t *testing.T, l Limiter) {
		small, large := quota("small", 1, time.Minute), quota("large", 2, time.Hour)
		assert.Zero(t, take(t, l, large, small))
		assert.Equal(t, time.Minute, take(t, l, large, small))
		assert.Equal(t, time.Minute, take(t, l, small, large))
		assert.Zero(t, take(t, l, large))
		assert.Equal(t, time.Hour, take(t, l, small, large), "the longest wait")
		assert.Equal(t, time.Hour, take(t, l, large, small), "the longest wait")
		time.Sleep(time.Hour)
		assert.Zero(t, take(t, l, large, small))
	})
}

func TestEachCallCountsForExactlyOnePeriod(t *testing.T) {
	onBoth(t, func(t *testing.T, l Limiter) {
		monthly := quota("a", 10, 31*day)
		assert.Equal(t, 4, passed(t, l, 4, monthly))
		time.Sleep(30 * day)
		assert.Equal(t, 6, passed(t, l, 20, monthly))
		assert.Equal(t, day, take(t, l, monthly))
		time.Sleep(day - time.Nanosecond)
		assert.Equal(t, time.Nanosecond, take(t, l, monthly))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, 4, passed(t, l, 20, monthly))
		assert.Equal(t, 30*day, take(t, l, monthly))
	})
}

func TestWhatWasUsedStaysUsedUnderANewLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, l Limiter) {
		assert.Equal(t, 500, passed(t, l, 500, quota("a", 100_000, time.Minute)))
		assert.Equal(t, time.Minute, take(t, l, quota("a", 10, time.Minute)), "lowered")
		assert.Equal(t, 7, passed(t, l, 20, quota("a", 507, time.Minute)), "raised")
		time.Sleep(30 * time.Second)
		assert.Equal(t, day-30*time.Second, take(t, l, quota("a", 507, day)), "a longer period")
		time.Sleep(12 * time.Hour)
		assert.Positive(t, take(t, l, quota("a", 507, day)), "after the former period")
		assert.Zero(t, take(t, l, quota("a", 507, time.Hour)), "a shorter period")
	})
}

func TestASteadyCallerJustUnderItsLimitIsNeverRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, l Limiter) {
		q := quota("a", 1000, 100*time.Second)
		for i := range 3000 {
			require.Zero(t, take(t, l, q), "call %d", i)
			time.Sleep(102 * time.Millisecond)
		}
	})
}

func TestLocalCountsAreSmallAndLeaveWhenTheyHaveRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, daily := &Local{}, quota("daily", 5000, day)
		for i := range 5000 {
			require.Zero(t, take(t, l, quota(strconv.Itoa(i), 1, time.Minute), daily))
			time.Sleep(10 * time.Second)
		}
		assert.Less(t, len(l.counts), 20)
		assert.LessOrEqual(t, len(l.counts[daily.Key].window), maxSlots)
		assert.Positive(t, take(t, l, daily))
	})
}
