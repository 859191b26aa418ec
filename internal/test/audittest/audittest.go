// Package audittest gives tests the audit tables of both SQL back ends.
package audittest

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

// A Database can be opened as a store any number of times, and written to past the store.
type Database struct {
	T    testing.TB
	SQL  *sql.DB
	Open func(context.Context) (payloadlog.OrderedStore, error)
	Pool *pgxpool.Pool // the store's, on PostgreSQL

	textType, dropTriggers string
}

// SQLite returns a file with no tables.
func SQLite(t testing.TB) Database {
	path := filepath.Join(t.TempDir(), "mcpgov.db")
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	open := func(ctx context.Context) (payloadlog.OrderedStore, error) {
		s, err := sqlite.Open(ctx, path)
		if err == nil {
			t.Cleanup(func() { assert.NoError(t, s.Close()) })
		}
		return s, err
	}
	return Database{t, db, open, nil, "text", `DROP TRIGGER mcpgov_audit_inserted; DROP TRIGGER mcpgov_audit_updated;
		DROP TRIGGER mcpgov_audit_queue_inserted; DROP TRIGGER mcpgov_audit_queue_replaced`}
}

// Postgres returns a database with no tables.
func Postgres(t testing.TB, adjust ...func(*pgxpool.Config)) Database {
	config, err := pgxpool.ParseConfig(pgtest.URL(t))
	require.NoError(t, err)
	for _, fn := range adjust {
		fn(config)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	open := func(ctx context.Context) (payloadlog.OrderedStore, error) { return postgres.New(ctx, pool, "public") }
	return Database{t, db, open, pool, "bytea", `DROP FUNCTION mcpgov_audit_note CASCADE`}
}

// OnBoth runs a test on each back end.
func OnBoth(t *testing.T, test func(*testing.T, Database)) {
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, Postgres(t)) })
}

// Store opens another handle, which first brings the tables up to date.
func (d Database) Store() payloadlog.OrderedStore {
	s, err := d.Open(d.T.Context())
	require.NoError(d.T, err)
	return s
}

// MakeFirstRelease leaves the tables that the first release has.
func (d Database) MakeFirstRelease() {
	d.Store()
	d.Exec(d.dropTriggers + `; DELETE FROM mcpgov_migrations WHERE version_id > 1`)
	for table := range strings.FieldsSeq("state positions audit_summaries audit_pages audit_written audit_queue audit_segments") {
		d.Exec(`DROP TABLE mcpgov_` + table)
	}
	for column := range strings.FieldsSeq("sent approval_id detail seal") {
		d.Exec(`ALTER TABLE mcpgov_audit DROP COLUMN ` + column)
	}
}

// Exec runs statements.
func (d Database) Exec(statements string) {
	d.T.Helper()
	_, err := d.SQL.Exec(statements)
	require.NoError(d.T, err)
}

// Count counts the rows of a table or a join.
func (d Database) Count(from string) (n int) {
	d.T.Helper()
	require.NoError(d.T, d.SQL.QueryRow(`SELECT count(*) FROM `+from).Scan(&n))
	return n
}

// Insert returns a statement that appends to acme as the first release does, for each i from
// first to last. The values are expressions, i is the time in seconds, and an ID is client/i.
func (d Database) Insert(first, last int, client, tool, publisher, outcome, correlation string) string {
	return strings.NewReplacer("<", "CAST(", ">", " AS "+d.textType+")").Replace(fmt.Sprintf(`
		WITH RECURSIVE series (i) AS (SELECT CAST(%d AS bigint) UNION ALL SELECT i + 1 FROM series WHERE i != %d)
		INSERT INTO mcpgov_audit (tenant, execution_id, time_ns, client, tool, publisher_id, outcome, correlation_id,
			key_id, subject, tool_id, reason, status, duration_ns, revision)
		SELECT 'acme', <%[3]s || '/' || i>, i * 1000000000, <%[3]s>, <%s>, <%s>, <%s>, <%s>, '', '', '', '', 0, 0, 0 FROM series`,
		first, last, client, tool, publisher, outcome, correlation))
}

// InsertCalls is [Database.Insert] for a client's calls that went well.
func (d Database) InsertCalls(first, last int, client string) string {
	return d.Insert(first, last, `'`+client+`'`, `'tool'`, `'publisher'`, `'ok'`, `''`)
}
