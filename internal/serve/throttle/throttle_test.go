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