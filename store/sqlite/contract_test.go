package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/balance"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/store/storetest"
)

func TestKeepsBothContracts(t *testing.T) {
	hosted := func(options string, conns int) func(*testing.T) balance.BackEnd {
		return func(t *testing.T) balance.BackEnd {
			return adopt(t, hostDB(t, "file:"+newPath(t)+"?_pragma=synchronous(OFF)&"+options, conns))
		}
	}
	for name, create := range map[string]func(*testing.T) balance.BackEnd{
		"own file": func(t *testing.T) balance.BackEnd { return open(t, newPath(t)) },
		"two handles": func(t *testing.T) balance.BackEnd {
			path := newPath(t)
			return balance.Between(open(t, path), open(t, path))
		},
		"host with no WAL or busy timeout": hosted("", 0),
		"host with one connection":         hosted("_txlock=exclusive&_pragma=reverse_unordered_selects(1)", 1),
		"host with a shared cache":         hosted("cache=shared", 0),
		"host in memory":                   func(t *testing.T) balance.BackEnd { return adopt(t, hostDB(t, ":memory:", 1)) },
		"two hosts with deferred locks": func(t *testing.T) balance.BackEnd {
			dsn := newPath(t) + "?_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)"
			return balance.Between(adopt(t, hostDB(t, dsn, 0)), adopt(t, hostDB(t, dsn, 0)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) store.Store { return create(t) })
			storetest.RunAudit(t, func(t *testing.T) payloadlog.Store { return create(t) })
			storetest.RunState(t, func(t *testing.T) store.State { return create(t) })
		})
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "mcpgov.db") }

func open(t *testing.T, path string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func hostDB(t *testing.T, dsn string, conns int) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", dsn)
	require.NoError(t, err)
	db.SetMaxOpenConns(conns)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func adopt(t *testing.T, db *sql.DB) *sqlite.Store {
	t.Helper()
	s, err := sqlite.New(t.Context(), db)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}
