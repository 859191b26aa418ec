package postgres_test

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/balance"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/storetest"
)

func TestKeepsBothContracts(t *testing.T) {
	for name, adjust := range map[string]func(*pgxpool.Config){
		"default settings": func(*pgxpool.Config) {},
		"one connection":   func(c *pgxpool.Config) { c.MaxConns = 1 },
		"unusual settings": func(c *pgxpool.Config) {
			c.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
			c.ConnConfig.RuntimeParams["default_transaction_isolation"] = "serializable"
			c.ConnConfig.RuntimeParams["bytea_output"] = "escape"
			c.ConnConfig.RuntimeParams["search_path"] = ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := connect(t, pgtest.URL(t), adjust)
			runSuites(t, func(t *testing.T) balance.BackEnd { return open(t, pool, rand.Text()) })
		})
	}
	t.Run("two replicas", func(t *testing.T) {
		t.Parallel()
		runSuites(t, replicas(t, pgtest.URL(t)))
	})
}

func runSuites(t *testing.T, create func(*testing.T) balance.BackEnd) {
	storetest.Run(t, func(t *testing.T) store.Store { return create(t) })
	storetest.RunAudit(t, func(t *testing.T) payloadlog.Store { return create(t) })
	storetest.RunState(t, func(t *testing.T) store.State { return create(t) })
}

func replicas(t *testing.T, url string) func(*testing.T) balance.BackEnd {
	first, second := connect(t, url), connect(t, url)
	return func(t *testing.T) balance.BackEnd {
		schema := rand.Text()
		return balance.Between(open(t, first, schema), open(t, second, schema))
	}
}

func connect(t *testing.T, url string, adjust ...func(*pgxpool.Config)) *pgxpool.Pool {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	require.NoError(t, err)
	for _, fn := range adjust {
		fn(config)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func open(t *testing.T, pool *pgxpool.Pool, schema string) *postgres.Store {
	t.Helper()
	s, err := postgres.New(t.Context(), pool, schema)
	require.NoError(t, err)
	return s
}
