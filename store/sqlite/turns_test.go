package sqlite

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/turn"
)

func TestAViewersBacklogOfReadsDoesNotFailAnotherTenantsReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openTemp(t)
		viewer := txn.Scope{Store: s, Tenant: "acme", Actor: access.Actor{Name: "viewer", Tenant: "acme", Roles: []access.Role{access.Viewer}}}
		var wg sync.WaitGroup
		defer wg.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for range 4 * maxReaders {
			wg.Go(func() {
				_ = viewer.View(ctx, access.Viewer, func(*txn.Tx) error { time.Sleep(turn.WaitLimit * 2 / 3); return nil }) // Most are given up.
			})
		}
		synctest.Wait()
		assert.NoError(t, s.View(t.Context(), "globex", func(store.ReadTx) error { return nil }))
	})
}
