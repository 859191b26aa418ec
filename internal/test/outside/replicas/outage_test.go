package replicas

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

const (
	// recovery bounds the wait for a gateway to give up connections that went silent.
	recovery = 2 * time.Minute
	tick     = 20 * time.Millisecond
)

func TestAGatewayRefusesWhileItsDatabaseIsAwayAndThenRecovers(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*link){"refusing": (*link).reset, "silent": (*link).silence} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			network, downstream := startProxy(t, pgtest.URL(t)), startAPI(t)
			n := tenant{startGateway(t, network.url), "acme"}
			k := publishDesk(t, n, downstream)
			require.NoError(t, n.get("/readyz"))

			answered := callAcross(t, n, k, downstream, func() { network.fail(fault) })

			var requests sync.WaitGroup
			for name, request := range map[string]func() error{
				"a call":         func() error { _, err := n.call(k, "outage"); return err },
				"a listing":      func() error { return n.mcp(k, "tools/list", object{}, nil) },
				"another tenant": func() error { return tenant{n.gateway, "other"}.mcp(k, "tools/list", object{}, nil) },
				"a read":         func() error { return n.admin(http.MethodGet, "toolsets", nil, nil) },
				"a change":       func() error { return n.revokeKey(k) },
				"an audit query": func() error { return n.admin(http.MethodGet, "audit", nil, nil) },
				"readiness":      func() error { return n.get("/readyz") },
			} {
				for range 3 { // Between them, more than a pool has connections.
					requests.Go(func() {
						began := time.Now()
						assert.ErrorContains(t, request(), "HTTP 503", name)
						t.Logf("%s took %v", name, time.Since(began).Round(time.Millisecond))
					})
				}
			}
			requests.Wait()
			assert.NoError(t, n.get("/healthz"), "a restart would lose the waiting records")
			assert.Zero(t, downstream.reached("outage"))

			network.mend()
			mended := time.Now()
			await(t, "readiness", mended, func() error { return n.get("/readyz") })
			await(t, "a call", mended, func() error { _, err := n.call(k, ""); return err })
			await(t, "a change", mended, func() error { _, err := n.createKey("desk"); return err })
			awaitRecords(t, n, mended, answered)
		})
	}
}

// The server still has the transaction of such a replica, and with it the tenant's turn.
func TestAReplicaThatIsCutOffInAChangeDoesNotBlockTheOthers(t *testing.T) {
	t.Parallel()
	db := pgtest.URL(t)
	network := startProxy(t, db)
	cutOff, other := tenant{startGateway(t, network.url), "acme"}, tenant{startGateway(t, db), "acme"}
	k := publishDesk(t, other, startAPI(t))

	sprung := network.silenceAtCommit()
	changed := make(chan error, 1)
	go func() { changed <- cutOff.admin(http.MethodPut, "clients/lost", object{}, nil) }()
	select {
	case <-sprung:
	case err := <-changed:
		require.FailNow(t, "the change was not cut off", "%v", err)
	}

	await(t, "a revocation", time.Now(), func() error { return other.revokeKey(k) })
	assert.ErrorContains(t, <-changed, "HTTP 503")
	assert.ErrorContains(t, other.admin(http.MethodGet, "clients/lost", nil, nil), "HTTP 404")
}

// callAcross has calls reach the downstream before an event, and be answered after
// it. It returns their execution IDs.
func callAcross(t *testing.T, n tenant, k key, downstream *api, event func()) []string {
	t.Helper()
	const count = 8
	var (
		calls    sync.WaitGroup
		answered ledger
	)
	downstream.gate.Lock()
	for range count {
		calls.Go(func() {
			id, err := n.call(k, "across")
			assert.NoError(t, err, "the downstream has acted, so its answer is passed on")
			answered.add(id)
		})
	}
	assert.Eventually(t, func() bool { return downstream.reached("across") == count }, rig.Patience, tick)
	event()
	downstream.gate.Unlock()
	calls.Wait()
	return answered.all()
}

// await repeats a request until it succeeds.
func await(t *testing.T, what string, since time.Time, request func() error) {
	t.Helper()
	for err := request(); err != nil; err = request() {
		require.Less(t, time.Since(since), recovery, "%s: %v", what, err)
		time.Sleep(tick)
	}
	t.Logf("%s succeeded after %v", what, time.Since(since).Round(time.Millisecond))
}

func awaitRecords(t *testing.T, n tenant, since time.Time, executionIDs []string) {
	t.Helper()
	await(t, "an audit query", since, func() error { return n.admin(http.MethodGet, "audit", nil, nil) })
	await(t, "finding every record", since, func() error {
		if missing := n.unrecorded(t, executionIDs); len(missing) > 0 {
			return fmt.Errorf("no records of %v", missing)
		}
		return nil
	})
}
