package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

// Database names a new database as the example gateway's -db does. It is a SQLite
// file, or on PostgreSQL if $MCPGOV_TEST_DATABASE is "postgres".
func Database(t testing.TB) string {
	t.Helper()
	kind := os.Getenv("MCPGOV_TEST_DATABASE")
	if kind == "postgres" {
		return pgtest.URL(t)
	}
	require.Contains(t, []string{"", "sqlite"}, kind, "$MCPGOV_TEST_DATABASE is sqlite or postgres")
	return filepath.Join(t.TempDir(), "mcpgov.db")
}

// OpenStore opens a [Database] until the test ends.
func OpenStore(t testing.TB, database string) store.Store {
	t.Helper()
	if strings.HasPrefix(database, "postgres") {
		pool, err := pgxpool.New(t.Context(), database)
		require.NoError(t, err)
		t.Cleanup(pool.Close)
		st, err := postgres.New(t.Context(), pool, "mcpgov")
		require.NoError(t, err)
		return st
	}
	st, err := sqlite.Open(t.Context(), database)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	return st
}
