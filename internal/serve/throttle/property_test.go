package throttle

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomQuota(random *rand.Rand, key string) Quota {
	return quota(key, oneOf(random, 1, 3, 10, 45, 150, 400), oneOf(random, 20*time.Millisecond, time.Second, 7*time.Second, time.Minute, 31*day))
}

// A span is from when a call was made until it was let through.
type span struct{ from, to time.Time }

// Callers race on replicas that are killed and restarted, over a store that is slow,
// fails, and loses its answers.
func TestNoPeriodHoldsMoreCallsThanTheLimit(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onCluster(t, func(t *testing.T, c *cluster) {
				random := rand.New(rand.NewPCG(seed, 0))
				client, tool := randomQuota(random, "client"), randomQuota(random, "tool")
				var mu sync.Mutex
				c.trip = func(bool) error {
					mu.Lock()
					delay, fails := oneOf(random, 0, 0, time.Millisecond, 20*time.Millisecond), random.IntN(40) == 0
					mu.Unlock()
					if time.Sleep(delay); fails {
						return errDown
					}
					return nil
				}
				var replicas [3]atomic.Pointer[replica]
				for i := range replicas {
					replicas[i].Store(c.start())
				}
				spans := map[Quota][]span{}
				var callers sync.WaitGroup
				for caller := range uint64(6) {
					callers.Go(func() {
						random := rand.New(rand.NewPCG(seed, 1+caller))
						for range 250 {
							at := &replicas[random.IntN(len(replicas))]
							switch random.IntN(150) {
							case 0:
								at.Swap(c.start()).killed.Store(true)
							case 1:
								at.Swap(c.start()).Close(t.Context())
							case 2, 3:
								time.Sleep(time.Duration(random.Int64N(int64(min(time.Minute, time.Duration(client.Limit.Per))))))
							}
							quotas, from := oneOf(random, []Quota{client}, []Quota{tool}, []Quota{client, tool}), time.Now()
							if wait, err := at.Load().Take(t.Context(), quotas); err == nil && wait == 0 {
								mu.Lock()
								for _, q := range quotas {
									spans[q] = append(spans[q], span{from, time.Now()})
								}
								mu.Unlock()
							}
						}
					})
				}
				callers.Wait()
				require.NotEmpty(t, spans)
				for q, all := range spans {
					for _, first := range all {
						end, within := first.from.Add(time.Duration(q.Limit.Per)), 0
						for _, s := range all {
							if !s.from.Before(first.from) && s.to.Before(end) {
								within++
							}
						}
						require.LessOrEqual(t, within, q.Limit.Calls, q)
					}
				}
			})
		})
	}
}

// One caller goes from replica to replica, and they restart.
func TestACallIsRefusedOnlyAtTheLimitAndPassesAfterItsWait(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onCluster(t, func(t *testing.T, c *cluster) {
				random := rand.New(rand.NewPCG(seed, 0))
				q := quota("a", oneOf(random, 1, 10, 45, 150, 400), oneOf(random, 7*time.Second, time.Minute, 31*day))
				per, replicas := time.Duration(q.Limit.Per), []*replica{c.start(), c.start(), c.start()}
				var times []time.Time
				refusals := 0
				for len(times) < 3*q.Limit.Calls {
					i := random.IntN(len(replicas))
					if random.IntN(50) == 0 {
						replicas[i].Close(t.Context())
						replicas[i] = c.start()
					}
					time.Sleep(oneOf(random, 0, 0, 0, per/time.Duration(q.Limit.Calls)))
					if wait := take(t, replicas[i], q); wait > 0 {
						refusals++
						require.GreaterOrEqual(t, len(times), q.Limit.Calls)
						least := time.Until(times[len(times)-q.Limit.Calls].Add(per))
						require.LessOrEqual(t, wait, least+per/maxSlots+blockLife, q)
						time.Sleep(wait)
						require.Zero(t, take(t, oneOf(random, replicas...), q), q)
					}
					times = append(times, time.Now())
				}
				assert.True(t, refusals > 0 || q.Limit.Calls == 1)
				for i, at := range times[q.Limit.Calls:] {
					require.GreaterOrEqual(t, at.Sub(times[i]), per, q)
				}
			})
		})
	}
}
