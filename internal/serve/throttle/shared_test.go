package throttle

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

func onCluster(t *testing.T, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, newCluster(t)) })
}

func slowBy(d time.Duration) func(bool) error {
	return func(bool) error { time.Sleep(d); return nil }
}

func losesAnswers(back bool) error {
	if back {
		return errDown
	}
	return nil
}

// race makes calls all at once, spread over three new replicas, and returns how many pass.
func (c *cluster) race(calls int, quotas func(i int) []Quota) int {
	replicas := []*replica{c.start(), c.start(), c.start()}
	var n atomic.Int64
	var running sync.WaitGroup
	for i := range calls {
		running.Go(func() {
			wait, err := replicas[i%3].Take(c.t.Context(), quotas(i))
			if assert.NoError(c.t, err) && wait == 0 {
				n.Add(1)
			}
		})
	}
	running.Wait()
	return int(n.Load())
}

func TestASmallLimitIsExactThoughEveryReplicaIsKilled(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		total := 0
		for range 20 {
			r := c.start()
			total += passed(t, r, 3, quota("client", 39, day), quota("tool", 39, day))
			r.killed.Store(true)
		}
		assert.Equal(t, 39, total)
	})
}

func TestReplicasThatContendRefuseNothingThatFits(t *testing.T) {
	for _, limit := range []int{1, 10, 39, 200, 3000} {
		for _, calls := range []int{limit, 3 * limit} {
			onCluster(t, func(t *testing.T, c *cluster) {
				c.trip = slowBy(50 * time.Millisecond)
				assert.Equal(t, limit, c.race(calls, func(int) []Quota { return []Quota{quota("a", limit, day)} }), "%d calls", calls)
			})
		}
	}
}

func TestACallThatLosesTheRaceForAToolCostsItsClientNothing(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		c.trip = slowBy(time.Millisecond)
		client := quota("client", 10, day)
		assert.Equal(t, 1, c.race(3, func(int) []Quota { return []Quota{client, quota("tool", 1, day)} }))
		assert.Equal(t, 9, passed(t, c.start(), 20, client))
	})
}

func TestWhatAnotherReplicaHoldsIsWaitedFor(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		q := quota("a", 1000, day)
		assert.Equal(t, 300, passed(t, c.start(), 300, q))
		assert.Equal(t, 700, passed(t, c.start(), 700, q))
		assert.Positive(t, take(t, c.start(), q))
	})
}

func TestALoweredLimitCountsWhatOtherReplicasUsedAndNotWhatTheyHold(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		a, b := c.start(), c.start()
		assert.Equal(t, 130, passed(t, a, 130, quota("a", 100_000, day)))
		assert.Equal(t, 5, passed(t, b, 20, quota("a", 135, day)))
		assert.Positive(t, take(t, a, quota("a", 135, day)))
	})
}

func TestClosingHandsBackABlockAndACrashLosesLittle(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		closed, killed := quota("closed", 2000, day), quota("killed", 2000, day)
		r := c.start()
		passed(t, r, 530, closed)
		r.Close(t.Context())
		_, err := r.Take(t.Context(), []Quota{closed})
		require.ErrorIs(t, err, errClosed)
		assert.Equal(t, 1470, passed(t, c.start(), 2000, closed))

		r = c.start()
		passed(t, r, 530, killed)
		r.killed.Store(true)
		lost := 1470 - passed(t, c.start(), 2000, killed)
		assert.Positive(t, lost)
		assert.Less(t, lost, 2000/20)
	})
}

func TestABusyLimitCostsFewWrites(t *testing.T) {
	for _, tc := range []struct {
		q                    Quota
		perSecond, maxWrites int
	}{
		{quota("roomy", 10_000_000, 31*day), 200, 90},
		{quota("roomy", 10_000_000, 31*day), 2000, 100},
		{quota("short", 1000, time.Second), 600, 250},
		{quota("exceeded", 1000, time.Second), 3000, 2500},
		{quota("exceeded", 3000, 10*time.Second), 3000, 600},
	} {
		onCluster(t, func(t *testing.T, c *cluster) {
			var running sync.WaitGroup
			var n atomic.Int64
			for range 3 {
				r, end := c.start(), time.Now().Add(20*time.Second)
				running.Go(func() {
					for ; time.Now().Before(end); time.Sleep(3 * time.Second / time.Duration(tc.perSecond)) {
						n.Add(int64(passed(t, r, 1, tc.q)))
					}
				})
			}
			running.Wait()
			name := fmt.Sprintf("%v at %d a second", tc.q, tc.perSecond)
			assert.LessOrEqual(t, int(c.writes.Load()), tc.maxWrites, name)
			possible := min(20*tc.perSecond, tc.q.Limit.Calls*max(1, int(20*time.Second/time.Duration(tc.q.Limit.Per))))
			assert.InEpsilon(t, possible, n.Load(), 0.1, name)
		})
	}
}

func TestAThrottledFloodCostsNoWriteAndAReadASecond(t *testing.T) {
	for _, quotas := range [][]Quota{
		{quota("client", 5, day)},
		{quota("client", 5, day), quota("tool", 1000, day)},
		{quota("client", 1000, day), quota("tool", 5, day)},
	} {
		onCluster(t, func(t *testing.T, c *cluster) {
			r := c.start()
			passed(t, r, 5, quotas...)
			time.Sleep(blockLife + settleTime)
			reads, writes := c.reads.Load(), c.writes.Load()
			for range 1000 {
				require.Zero(t, passed(t, r, 5, quotas...))
				time.Sleep(10 * time.Millisecond)
			}
			assert.Equal(t, writes, c.writes.Load(), quotas)
			assert.LessOrEqual(t, int(c.reads.Load()-reads), 10*len(quotas), quotas)
		})
	}
}

func TestAFailingStoreRefusesCallsAndCostsThemNothing(t *testing.T) {
	for name, trip := range map[string]func(bool) error{
		"down":             func(bool) error { return errDown },
		"slow":             slowBy(2 * Timeout),
		"answers are lost": losesAnswers,
	} {
		onCluster(t, func(t *testing.T, c *cluster) {
			var failing atomic.Bool
			c.trip = func(back bool) error {
				if failing.Load() {
					return trip(back)
				}
				return nil
			}
			r, q := c.start(), quota("a", 10, day)
			passed(t, r, 3, q)
			failing.Store(true)
			for range 3 {
				_, err := r.Take(t.Context(), []Quota{q})
				require.Error(t, err, name)
			}
			failing.Store(false)
			time.Sleep(3 * Timeout)
			assert.Equal(t, 7, passed(t, c.start(), 20, q), name)
		})
	}
}

func TestABlockThatMayHaveBeenHandedBackIsNotUsed(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		r, former := c.start(), quota("a", 1000, day)
		passed(t, r, 40, former)
		c.trip = losesAnswers
		for _, q := range []Quota{quota("a", 500, day), former} { // The second was decided before the change.
			_, err := r.Take(t.Context(), []Quota{q})
			require.ErrorIs(t, err, errDown)
		}
	})
}

func TestACallThatWaitedForTheStoreCountsFromWhenItPassed(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		c.trip = slowBy(500 * time.Millisecond)
		q := quota("a", 1, time.Minute)
		assert.Zero(t, take(t, c.start(), q))
		next := time.Now().Add(time.Minute)
		time.Sleep(10 * time.Second)
		wait := take(t, c.start(), q)
		assert.Equal(t, time.Until(next), wait)
	})
}

func TestAnUnreadableEntryRefusesCalls(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		_, err := c.state.Swap(t.Context(), "acme", "rate/a", 0, []byte(`{"slots":7}`), time.Time{})
		require.NoError(t, err)
		_, err = c.start().Take(t.Context(), []Quota{quota("a", 10, day)})
		require.ErrorContains(t, err, `"rate/a" is unreadable`)
	})
}

func TestACallerThatHasLeftIsNotCounted(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		r, q := c.start(), quota("a", 1, day)
		ctx, leave := context.WithCancel(t.Context())
		leave()
		_, err := r.Take(ctx, []Quota{q})
		require.ErrorIs(t, err, context.Canceled)
		assert.Zero(t, take(t, r, q))
	})
}

func TestClocksThatDifferShortenAPeriodByNoMoreThanThat(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		behind, ahead, q := c.start(), c.start(), quota("a", 10, time.Minute)
		behind.ahead, ahead.ahead = -4*time.Minute, -4*time.Minute+5*time.Second
		assert.Equal(t, 10, passed(t, behind, 20, q))
		assert.Equal(t, 55*time.Second, take(t, ahead, q))
		time.Sleep(55 * time.Second)
		assert.Equal(t, 10, passed(t, ahead, 20, q))
		assert.Equal(t, 65*time.Second, take(t, behind, q))

		// Whatever this one writes has expired already.
		lost := c.start()
		lost.ahead = -day
		assert.Equal(t, 10, passed(t, lost, 20, quota("b", 10, time.Minute)))
	})
}

func TestAnEntryIsSmallAndAnIdleOneLeavesMemoryAndTheStore(t *testing.T) {
	onCluster(t, func(t *testing.T, c *cluster) {
		r, q := c.start(), quota("a", 1_000_000, time.Hour)
		for range 1000 {
			passed(t, r, 3, q)
			time.Sleep(5 * time.Second)
		}
		entry, err := c.state.Load(t.Context(), "acme", "rate/a")
		require.NoError(t, err)
		assert.Less(t, len(entry.Value), 5000)

		time.Sleep(idleTime)
		r.mu.Lock()
		assert.Empty(t, r.counters)
		r.mu.Unlock()
		time.Sleep(time.Hour + expiryMargin)
		_, err = c.state.Load(t.Context(), "acme", "rate/a")
		require.ErrorIs(t, err, store.ErrNotFound)
	})
}
