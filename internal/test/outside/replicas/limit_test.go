package replicas

import (
	"net/http"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

func TestARateLimitHoldsOverThreeGatewaysThatAreKilled(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { shareLimits(t, filepath.Join(t.TempDir(), "mcpgov.db")) })
	t.Run("PostgreSQL", func(t *testing.T) { shareLimits(t, pgtest.URL(t)) })
}

func shareLimits(t *testing.T, db string) {
	var replicas [3]tenant
	restart := func() {
		for _, n := range replicas {
			if n.gateway != nil {
				n.kill()
			}
		}
		for i := range replicas {
			replicas[i] = tenant{startGateway(t, db), "acme"}
		}
	}
	restart()
	downstream := startAPI(t)
	k := publishDesk(t, replicas[0], downstream)
	limit := func(calls int, per string) {
		require.NoError(t, replicas[0].admin(http.MethodPut, "clients/desk", object{"name": "desk", "rateLimit": object{"calls": calls, "per": per}}, nil))
	}
	// call makes as many calls on each replica, and returns how many have ever got through.
	call := func(calls int) int {
		var callers sync.WaitGroup
		for _, n := range replicas {
			callers.Go(func() {
				for range calls {
					if _, err := n.call(k, "limited"); err != nil {
						assert.ErrorContains(t, err, "A rate limit has been reached")
					}
				}
			})
		}
		callers.Wait()
		return downstream.reached("limited")
	}

	limit(10, "1d")
	assert.Equal(t, 6, call(2))
	restart()
	assert.Equal(t, 10, call(10))
	restart()
	assert.Equal(t, 10, call(2))

	limit(400, "31d")
	assert.Equal(t, 190, call(60))
	restart()
	passed := call(80)
	assert.LessOrEqual(t, passed, 400)
	assert.GreaterOrEqual(t, passed, 400-3*400/20, "each loses a block at most")
}
