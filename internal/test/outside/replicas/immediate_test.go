package replicas

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

const (
	replicaCount      = 3
	callersPerReplica = 2

	// A call is tagged as late if it starts after a withdrawal has returned.
	tagLate  = "late"
	tagOther = "other"
)

func TestNoCallThatStartsAfterAWithdrawalReachesTheDownstream(t *testing.T) {
	for name, route := range map[string]func(t *testing.T, db string) string{
		"with hints":    func(_ *testing.T, db string) string { return db },
		"without hints": func(t *testing.T, db string) string { return startProxy(t, db).url },
	} {
		t.Run(name, func(t *testing.T) {
			replicas := startReplicas(t, route(t, pgtest.URL(t)))
			for _, w := range withdrawals() {
				t.Run(w.name, func(t *testing.T) {
					got := runRounds(t, replicas, w, count(6, 250))
					assert.Zero(t, got.leaked, "late calls reached the downstream")
					assert.Empty(t, got.unexplained, "late calls were not refused for the withdrawal")
				})
			}
		})
	}
}

// This differs from "without hints" above in the flag alone. One round is enough,
// and a second could not begin: no replica would see that the first was undone.
func TestMaxStalenessLetsSuchCallsThrough(t *testing.T) {
	replicas := startReplicas(t, startProxy(t, pgtest.URL(t)).url, "-max-staleness", "1h")
	for _, w := range withdrawals() {
		t.Run(w.name, func(t *testing.T) {
			assert.GreaterOrEqual(t, runRounds(t, replicas, w, 1).leaked, replicaCount-1)
		})
	}
}

func startReplicas(t *testing.T, db string, flags ...string) (replicas []*gateway) {
	for range replicaCount {
		replicas = append(replicas, startGateway(t, db, flags...))
	}
	return replicas
}

// A withdrawal is a change that takes the desk's tool away from the holder of a key.
type withdrawal struct {
	name string
	// refusal is part of what the caller is then told.
	refusal string
	do      func(n tenant, toolID string, k key) error
	// undo may replace the key.
	undo func(n tenant, toolID string, k *key) error
}

func withdrawals() []withdrawal {
	putClient := func(n tenant, active bool) error {
		return n.admin(http.MethodPut, "clients/desk", object{"active": active}, nil)
	}
	putToolset := func(n tenant, status string) error {
		desk := toolset("desk")
		desk["status"] = status
		return n.admin(http.MethodPut, "toolsets/desk", desk, nil)
	}
	return []withdrawal{{
		name: "quarantine", refusal: "offline",
		do: func(n tenant, toolID string, _ key) error {
			return n.admin(http.MethodPut, "oversight/tools/"+toolID+"/quarantine", object{"reason": "Under review"}, nil)
		},
		undo: func(n tenant, toolID string, _ *key) error {
			return n.admin(http.MethodDelete, "oversight/tools/"+toolID+"/quarantine", nil, nil)
		},
	}, {
		name: "key-revocation", refusal: "HTTP 401",
		do: func(n tenant, _ string, k key) error { return n.revokeKey(k) },
		undo: func(n tenant, _ string, k *key) (err error) {
			*k, err = n.createKey("desk")
			return err
		},
	}, {
		name: "client-deactivation", refusal: "HTTP 401",
		do:   func(n tenant, _ string, _ key) error { return putClient(n, false) },
		undo: func(n tenant, _ string, _ *key) error { return putClient(n, true) },
	}, {
		name: "toolset-deactivation", refusal: "not found",
		do:   func(n tenant, _ string, _ key) error { return putToolset(n, "inactive") },
		undo: func(n tenant, _ string, _ *key) error { return putToolset(n, "active") },
	}}
}

type tally struct {
	// leaked counts the late calls that the downstream saw.
	leaked int
	// unexplained is what late calls were told, where it was not the refusal.
	unexplained []string
}

// runRounds makes and undoes a withdrawal, through each replica in turn, while all
// are under load. Every replica must serve a call before each, and is asked for
// another the moment that it returns.
func runRounds(t *testing.T, replicas []*gateway, w withdrawal, rounds int) tally {
	downstream := startAPI(t)
	var tenants []tenant
	for _, g := range replicas {
		tenants = append(tenants, tenant{g, w.name})
	}
	k := publishDesk(t, tenants[0], downstream)
	toolID := list[struct{ ID string }](t, tenants[0], "oversight/tools")[0].ID

	traffic := &traffic{key: k, refusal: w.refusal}
	var callers []func()
	for _, n := range slices.Repeat(tenants, callersPerReplica) {
		callers = append(callers, func() { _ = traffic.call(n) }) // It keeps what matters of a refusal.
	}
	stop := keepBusy(t, callers...)

	for round := range rounds {
		for i, err := range traffic.callEach(tenants) {
			require.NoError(t, err, "replica %d, before round %d", i, round)
		}
		require.NoError(t, w.do(tenants[round%replicaCount], toolID, k))
		traffic.beginLate()
		traffic.callEach(tenants)
		traffic.endLate()
		require.NoError(t, w.undo(tenants[(round+1)%replicaCount], toolID, &k))
		traffic.use(k)
	}
	stop()

	late := int(traffic.lateCalls.Load())
	require.GreaterOrEqual(t, late, rounds*replicaCount)
	require.GreaterOrEqual(t, downstream.reached(tagOther), rounds*replicaCount)
	t.Logf("%d rounds: %d of %d late calls reached the downstream, and %d other calls did",
		rounds, downstream.reached(tagLate), late, downstream.reached(tagOther))
	return tally{leaked: downstream.reached(tagLate), unexplained: traffic.unexplained.all()}
}

// traffic makes calls, and tags each by whether it is late.
type traffic struct {
	refusal     string
	lateCalls   atomic.Int64
	unexplained ledger

	mu           sync.Mutex
	key          key
	late         bool
	lateUnderWay sync.WaitGroup
}

func (f *traffic) use(k key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.key = k
}

func (f *traffic) beginLate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.late = true
}

// endLate waits for the late calls, which an undoing would otherwise let through.
func (f *traffic) endLate() {
	f.mu.Lock()
	f.late = false
	f.mu.Unlock()
	f.lateUnderWay.Wait()
}

func (f *traffic) call(n tenant) error {
	f.mu.Lock()
	k, late := f.key, f.late
	if late {
		f.lateUnderWay.Add(1)
		defer f.lateUnderWay.Done()
	}
	f.mu.Unlock()
	if !late {
		_, err := n.call(k, tagOther)
		return err
	}
	f.lateCalls.Add(1)
	_, err := n.call(k, tagLate)
	if told := fmt.Sprint(err); !strings.Contains(told, f.refusal) {
		f.unexplained.add(told)
	}
	return err
}

// callEach calls all the replicas at once.
func (f *traffic) callEach(tenants []tenant) []error {
	errs := make([]error, len(tenants))
	var calls sync.WaitGroup
	for i, n := range tenants {
		calls.Go(func() { errs[i] = f.call(n) })
	}
	calls.Wait()
	return errs
}
