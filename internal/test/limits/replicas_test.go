package limits_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func callsIn(calls, days int) clientapp.RateLimit {
	return clientapp.RateLimit{Calls: calls, Per: mapping.Duration(time.Duration(days) * 24 * time.Hour)}
}

// onEachStore runs a test with a function that starts another replica on one database.
func onEachStore(t *testing.T, test func(t *testing.T, start func() *fixture.Bare)) {
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		test(t, func() *fixture.Bare {
			return fixture.NewBare(t, mcpgov.Options{Store: open(), Transport: counting(new(atomic.Int64))})
		})
	})
}

// race has twelve workers share some calls among the replicas, and counts their outcomes.
func race(replicas []*fixture.Bare, client string, calls int) map[payloadlog.Outcome]int {
	var mu sync.Mutex
	var workers sync.WaitGroup
	outcomes := map[payloadlog.Outcome]int{}
	for worker := range 12 {
		workers.Go(func() {
			for i := worker; i < calls; i += 12 {
				outcome := replicas[worker%len(replicas)].CallAs(client, "support-list").Outcome
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return outcomes
}

func TestALimitHoldsExactlyOverReplicasAndRestarts(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, start func() *fixture.Bare) {
		replicas := []*fixture.Bare{start(), start(), start()}
		restarted, last := []*fixture.Bare{start(), start(), start()}, []*fixture.Bare{start()}
		fixture.Put(t, replicas[0].Config.Clients(), clientapp.Client{Name: "helpdesk", RateLimit: callsIn(10, 1)})
		fixture.Edit(t, replicas[0].Config.Toolsets(), "support", func(s *toolset.Toolset) { s.RateLimit = callsIn(300, 31) })

		assert.Equal(t, map[payloadlog.Outcome]int{"ok": 4}, race(replicas, "helpdesk", 4))
		assert.Equal(t, map[payloadlog.Outcome]int{"ok": 150}, race(replicas, "sales", 150))
		for _, r := range replicas {
			require.NoError(t, r.Close(t.Context()))
		}
		assert.Equal(t, map[payloadlog.Outcome]int{"ok": 6, "throttled": 24}, race(restarted, "helpdesk", 30))
		rest := race(restarted, "sales", 160)
		assert.Equal(t, 160, rest["ok"]+rest["throttled"])

		// A replica that a busy machine holds up for a second is not waited for, and hands back its block late.
		for _, r := range restarted {
			require.NoError(t, r.Close(t.Context()))
		}
		late := 140 - rest["ok"]
		require.GreaterOrEqual(t, late, 0, "the limit was passed")
		require.LessOrEqual(t, late, 3*300/20, "each held a block at most")
		assert.Equal(t, late, race(last, "sales", 60)["ok"])
	})
}

// A watchedState counts the uses of its state, which can be taken down.
type watchedState struct {
	*memory.Store
	uses atomic.Int64
	down atomic.Bool
}

func (s *watchedState) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	if s.uses.Add(1); s.down.Load() {
		return store.Entry{}, fixture.ErrDown
	}
	return s.Store.Load(ctx, tenant, key)
}

func TestOnlyLimitedCallsNeedTheStoresStateAndItsFailureRefusesThem(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	st := &watchedState{Store: memory.New()}
	st.down.Store(true)
	b := fixture.NewBare(t, mcpgov.Options{Store: st, Transport: counting(&sent)})
	fixture.Put(t, b.Config.Clients(), clientapp.Client{Name: "helpdesk", RateLimit: callsIn(3, 1)})
	assert.Equal(t, 10, allowed(b, "sales", "support-list"))
	assert.Zero(t, st.uses.Load())

	told := b.CallAs("helpdesk", "support-list")
	assert.Contains(t, told.Text, "could not be checked")
	assert.NotContains(t, told.Text, "db.internal")
	assert.Contains(t, b.Reason(told), "db.internal")
	assert.EqualValues(t, 10, sent.Load())
	st.down.Store(false)
	assert.Equal(t, 3, allowed(b, "helpdesk", "support-list"))
}

// A statelessStore is a host's own, which keeps no state.
type statelessStore struct{ store.Store }

func TestOnAStoreWithoutStateEachReplicaCountsAlone(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		st := memory.New()
		opts := mcpgov.Options{Store: statelessStore{st}, Audit: st, Transport: counting(new(atomic.Int64))}
		a, b := fixture.NewBare(t, opts), fixture.NewBare(t, opts)
		fixture.Put(t, a.Config.Clients(), clientapp.Client{Name: "helpdesk", RateLimit: callsIn(3, 1)})
		assert.Equal(t, 3, allowed(a, "helpdesk", "support-list"))
		assert.Equal(t, 3, allowed(b, "helpdesk", "support-list"))
		time.Sleep(23 * time.Hour)
		assert.Contains(t, a.CallAs("helpdesk", "support-list").Text, "Wait 3600 s")
	})
}

func TestOnAStoreWithoutStateAPeriodOverADayCannotBeSaved(t *testing.T) {
	t.Parallel()
	st := memory.New()
	b := fixture.NewBare(t, mcpgov.Options{Store: statelessStore{st}, Audit: st})
	set, e := fixture.CRMToolset("support", "list"), fixture.Billing()
	set.RateLimit, e.RateLimit = callsIn(1, 2), callsIn(1, 2)
	set.Mappings[0].Overrides = map[string]toolset.Override{"list": {RateLimit: callsIn(1, 31)}}
	refused := func(err error, paths ...string) {
		var problems problem.List
		require.ErrorAs(t, err, &problems)
		assert.Equal(t, paths, fixture.Failure{Faults: problems}.Paths())
		assert.ErrorContains(t, err, "store.State")
	}
	_, err := b.Config.Toolsets().Put(t.Context(), set)
	refused(err, "rateLimit.per", "mappings[0].overrides.list.rateLimit.per")
	_, err = b.Config.Clients().Put(t.Context(), clientapp.Client{Name: "helpdesk", RateLimit: callsIn(1, 2)})
	refused(err, "rateLimit.per")
	refused(b.Expose(t.Context(), fixture.Platform, fixture.Tenant, e, fixture.Constant("one", "1")), "rateLimit.per")
}
