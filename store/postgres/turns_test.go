package postgres_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/store"
)

func TestLongViewsLeaveConnectionsForEverythingElse(t *testing.T) {
	t.Parallel()
	s := open(t, connect(t, pgtest.URL(t), func(c *pgxpool.Config) { c.MaxConns = 4 }), "gov")
	done := make(chan struct{})
	var wg sync.WaitGroup
	defer wg.Wait()
	defer close(done)
	var viewing atomic.Int64
	view := func(ctx context.Context) {
		for range 8 {
			wg.Go(func() {
				assert.NoError(t, s.View(ctx, "acme", func(store.ReadTx) error { viewing.Add(1); <-done; return nil }))
			})
		}
	}
	succeed := func(except string) {
		ctx, cancel := context.WithTimeout(t.Context(), patience/2)
		defer cancel()
		for name, call := range calls(s) {
			if name != except {
				require.NoError(t, call(ctx), name)
			}
		}
	}
	view(store.WithViewHint(t.Context(), store.ViewHint{Long: true}))
	await(t, func() bool { return viewing.Load() > 0 })
	succeed("")
	view(t.Context())
	await(t, func() bool { return viewing.Load() > 1 })
	succeed("View")
}

func TestUpdatesThatWaitForOneTenantDoNotHoldUpAnother(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin := connect(t, url)
	s := open(t, connect(t, url, func(c *pgxpool.Config) { c.MaxConns = 4 }), "gov")
	var wg sync.WaitGroup
	defer wg.Wait()
	_, err := open(t, admin, "gov").Update(t.Context(), "acme", func(store.Tx) error {
		for range 8 {
			wg.Go(func() { assert.NoError(t, calls(s)["Update"](t.Context())) })
		}
		await(t, func() bool {
			return count(t, admin, `pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
		})
		ctx, cancel := context.WithTimeout(t.Context(), patience/2)
		defer cancel()
		_, err := s.Update(ctx, "globex", putOne)
		return err
	})
	assert.NoError(t, err)
}
