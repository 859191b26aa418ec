package sqlite_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/store/storetest"
)

type backEnd interface {
	store.Store
	payloadlog.Store
}

func TestKeepsBothContracts(t *testing.T) {
	hosted := func(options string, conns int) func(*testing.T) backEnd {
		return func(t *testing.T) backEnd {
			return adopt(t, hostDB(t, "file:"+newPath(t)+"?_pragma=synchronous(OFF)&"+options, conns))
		}
	}
	for name, create := range map[string]func(*testing.T) backEnd{
		"own file": func(t *testing.T) backEnd { return open(t, newPath(t)) },
		"two handles": func(t *testing.T) backEnd {
			path := newPath(t)
			return &pair{handles: [2]*sqlite.Store{open(t, path), open(t, path)}}
		},
		"host with no WAL or busy timeout": hosted("", 0),
		"host with one connection":         hosted("_txlock=exclusive&_pragma=reverse_unordered_selects(1)", 1),
		"host with a shared cache":         hosted("cache=shared", 0),
		"host in memory":                   func(t *testing.T) backEnd { return adopt(t, hostDB(t, ":memory:", 1)) },
		"two hosts with deferred locks": func(t *testing.T) backEnd {
			dsn := newPath(t) + "?_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)"
			return &pair{handles: [2]*sqlite.Store{adopt(t, hostDB(t, dsn, 0)), adopt(t, hostDB(t, dsn, 0))}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) store.Store { return create(t) })
			storetest.RunAudit(t, func(t *testing.T) payloadlog.Store { return create(t) })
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

// A pair sends calls to two handles on one file in turn, as a load balancer would.
type pair struct {
	handles [2]*sqlite.Store
	calls   atomic.Uint64
}

func (p *pair) next() *sqlite.Store { return p.handles[p.calls.Add(1)%2] }

func (p *pair) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	return p.next().Update(ctx, tenant, fn)
}

func (p *pair) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	return p.next().View(ctx, tenant, fn)
}

func (p *pair) Revision(ctx context.Context, tenant string) (store.Revision, error) {
	return p.next().Revision(ctx, tenant)
}

func (p *pair) Tenants(ctx context.Context) ([]string, error) { return p.next().Tenants(ctx) }

func (p *pair) Append(ctx context.Context, records []payloadlog.Record) error {
	return p.next().Append(ctx, records)
}

func (p *pair) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	return p.next().Query(ctx, q)
}

func (p *pair) Prune(ctx context.Context, before time.Time) (int, error) {
	return p.next().Prune(ctx, before)
}
