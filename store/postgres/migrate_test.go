package postgres_test

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
)

func execute(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	_, err := pool.Exec(context.Background(), sql)
	require.NoError(t, err)
}

func count(t *testing.T, pool *pgxpool.Pool, from string, args ...any) (n int) {
	t.Helper()
	args = append([]any{pgx.QueryExecModeExec}, args...)
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM "+from, args...).Scan(&n))
	return n
}

func putOne(tx store.Tx) error { return tx.Put(store.Key{Kind: "tool", ID: "a"}, []byte(`1`)) }

func put(t *testing.T, s store.Store, tenant string) store.Revision {
	t.Helper()
	revision, err := s.Update(t.Context(), tenant, putOne)
	require.NoError(t, err)
	return revision
}

func TestEverySchemaNameIsAStoreOfItsOwn(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	for _, name := range []string{
		"mcpgov", "MCPgov", "public", "select", "a.b", `it's "mine"; --`, `a\b, c`, "$1 ? %s {schema} {channel}", "日本\n語", strings.Repeat("x", 63),
	} {
		open(t, pool, name)
		s := open(t, pool, name)
		assert.EqualValues(t, 1, put(t, s, "acme"), name)
		require.NoError(t, s.Append(t.Context(), []payloadlog.Record{{Tenant: "acme", ExecutionID: name}}))
		records, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme"})
		require.NoError(t, err)
		assert.Len(t, records, 1, name)
		assert.Equal(t, 12, count(t, pool, "pg_tables WHERE schemaname = $1", name), name)
	}
	for _, name := range []string{"", strings.Repeat("x", 64), "a\x00b", "\xff", "$user"} {
		_, err := postgres.New(t.Context(), pool, name)
		assert.ErrorContains(t, err, "cannot name a schema")
	}
}

func TestReplicasMayStartTogether(t *testing.T) {
	t.Parallel()
	startTogether(t, connect(t, pgtest.URL(t)))
}

func startTogether(t *testing.T, pool *pgxpool.Pool) {
	for range 3 {
		schema := rand.Text()
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				s, err := postgres.New(t.Context(), pool, schema)
				if assert.NoError(t, err) {
					_, err = s.Update(t.Context(), "acme", putOne)
					assert.NoError(t, err)
				}
			})
		}
		wg.Wait()
		assert.EqualValues(t, 7, put(t, open(t, pool, schema), "acme"))
		assert.Equal(t, 1, count(t, pool, pgx.Identifier{schema, "mcpgov_migrations"}.Sanitize()+" WHERE version_id = 1"))
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	open(t, pool, "gov")
	execute(t, pool, `INSERT INTO gov.mcpgov_migrations (version_id, is_applied) VALUES (999, true)`)
	_, err := postgres.New(t.Context(), pool, "gov")
	assert.ErrorContains(t, err, "schema version 999")
	assert.ErrorContains(t, err, "upgrade mcpgov")
}

func TestAMigrationThatWaitsForABackupLetsRunningReplicasAppend(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	open(t, pool, "gov")
	execute(t, pool, `ALTER TABLE gov.mcpgov_audit DROP sent, DROP approval_id, DROP detail, DROP seal; DROP FUNCTION gov.mcpgov_audit_note CASCADE;
		DROP TABLE gov.mcpgov_state, gov.mcpgov_audit_summaries, gov.mcpgov_audit_pages, gov.mcpgov_audit_written,
			gov.mcpgov_positions, gov.mcpgov_audit_queue, gov.mcpgov_audit_segments;
		DELETE FROM gov.mcpgov_migrations WHERE version_id > 1`)
	backup, err := pool.Begin(t.Context())
	require.NoError(t, err)
	_, err = backup.Exec(t.Context(), `LOCK gov.mcpgov_audit IN ACCESS SHARE MODE`)
	require.NoError(t, err)

	migrated := make(chan error, 1)
	go func() { _, err := postgres.New(t.Context(), pool, "gov"); migrated <- err }()
	await(t, func() bool {
		return count(t, pool, `pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience/2)
	defer cancel()
	_, err = pool.Exec(ctx, `INSERT INTO gov.mcpgov_audit VALUES ('acme', 'a', 0, '', '', '', '', '', '', '', 'ok', '', 0, 0, 0)`)
	assert.NoError(t, err)

	require.NoError(t, backup.Rollback(t.Context()))
	require.NoError(t, receive(t, migrated))
	assert.Equal(t, 1, count(t, pool, `gov.mcpgov_audit WHERE sent IS NULL`))
}

func TestAFailedMigrationLeavesNothingHalfDone(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	execute(t, pool, `CREATE SCHEMA gov; CREATE TABLE gov.mcpgov_audit ()`)
	_, err := postgres.New(t.Context(), pool, "gov")
	require.ErrorContains(t, err, `"mcpgov_audit" already exists`)
	assert.Zero(t, count(t, pool, `pg_tables WHERE tablename = 'mcpgov_tenants'`))

	execute(t, pool, `DROP TABLE gov.mcpgov_audit`)
	assert.EqualValues(t, 1, put(t, open(t, pool, "gov"), "acme"))
}

func TestAnUpToDateSchemaNeedsNoPrivilegeToCreate(t *testing.T) {
	t.Parallel()
	database := pgtest.URL(t)
	owner := connect(t, database)
	open(t, owner, "gov")
	role := "mcpgov_test_" + strings.ToLower(rand.Text())
	execute(t, owner, `CREATE ROLE `+role+`; GRANT USAGE ON SCHEMA gov TO `+role+
		`; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA gov TO `+role)
	t.Cleanup(func() { execute(t, owner, `DROP OWNED BY `+role+`; DROP ROLE `+role) })

	limited := connect(t, database, func(c *pgxpool.Config) {
		c.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, `SET ROLE `+role)
			return err
		}
	})
	assert.EqualValues(t, 1, put(t, open(t, limited, "gov"), "acme"))
	_, err := postgres.New(t.Context(), limited, "other")
	assert.ErrorContains(t, err, "permission denied")
}

func TestARoleWithNoRightsOnLaterTablesGoesOnAppendingEvenInARenamedSchema(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	open(t, pool, "before")
	role := "mcpgov_test_" + strings.ToLower(rand.Text())
	execute(t, pool, `ALTER SCHEMA before RENAME TO "Gov"; CREATE ROLE `+role+`; GRANT USAGE ON SCHEMA "Gov" TO `+role+
		`; GRANT INSERT ON "Gov".mcpgov_audit TO `+role)
	t.Cleanup(func() { execute(t, pool, `DROP OWNED BY `+role+`; DROP ROLE `+role) })

	execute(t, pool, `SET LOCAL ROLE `+role+`; INSERT INTO "Gov".mcpgov_audit VALUES ('acme', 'a', 0, '', '', '', '', '', '', '', 'ok', '', 0, 0, 0);
		RESET ROLE; CREATE TABLE host ()`)
	assert.Equal(t, 1, count(t, pool, `"Gov".mcpgov_audit_written`))
	assert.Equal(t, 1, count(t, pool, `"Gov".mcpgov_audit_queue`))
	assert.Zero(t, count(t, pool, `public.host`), "the trigger leaves the search path as it was")
}

func TestAnErrorNeverHoldsThePassword(t *testing.T) {
	t.Parallel()
	u, err := url.Parse(pgtest.URL(t))
	require.NoError(t, err)
	u.User = url.UserPassword("no_such_user", "hunter2")
	_, err = postgres.New(t.Context(), connect(t, u.String()), "gov")
	require.ErrorContains(t, err, "no_such_user")
	assert.NotContains(t, err.Error(), "hunter2")
}
