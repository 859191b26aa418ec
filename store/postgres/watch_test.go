package postgres_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
)

const (
	patience  = 30 * time.Second
	listeners = `pg_stat_activity WHERE datname = current_database() AND state = 'idle' AND query LIKE 'LISTEN %'`
)

func watch(t *testing.T, s *postgres.Store) (heard <-chan string, ended <-chan error) {
	hints, result, done := make(chan string, 100), make(chan error, 1), make(chan struct{})
	go func() {
		defer close(done)
		result <- s.Watch(t.Context(), func(tenant string) { hints <- tenant })
	}()
	t.Cleanup(func() { <-done })
	return hints, result
}

func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		require.Fail(t, "nothing arrived")
	}
	return v
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "it never happened")
	}
}

func TestAReplicaHearsOfCommitsToItsSchemaOnly(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool := connect(t, url)
	s := open(t, connect(t, url, func(c *pgxpool.Config) { c.MaxConns = 1 }), "gov")
	heard, ended := watch(t, s)
	await(t, func() bool { return count(t, pool, listeners) == 1 })

	replica := open(t, pool, "gov")
	put(t, open(t, pool, "GOV"), "elsewhere")
	_, err := replica.Update(t.Context(), "idle", func(store.Tx) error { return nil })
	require.NoError(t, err)
	put(t, replica, "société")
	assert.Equal(t, "société", receive(t, heard))
	assert.EqualValues(t, 2, put(t, s, "société"), "the pool's one connection is still free")

	execute(t, pool, `SELECT pg_terminate_backend(pid) FROM `+listeners)
	assert.ErrorContains(t, receive(t, ended), "postgres: watch")
}

func TestAWatchThatEndsClosesItsConnection(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	s := open(t, pool, "gov")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- s.Watch(ctx, func(string) {}) }()
	await(t, func() bool { return count(t, pool, listeners) == 1 })
	cancel()
	assert.ErrorIs(t, receive(t, ended), context.Canceled)
	await(t, func() bool { return count(t, pool, listeners) == 0 })
}
