package changes_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	driver "modernc.org/sqlite"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A backedUp is a database that can be restored while stores have it open.
type backedUp struct {
	open            func() store.Store
	backUp, restore func()
}

// perTable repeats statements for each table that holds configuration.
func perTable(statements string) string {
	return fmt.Sprintf(statements, "mcpgov_tenants") + fmt.Sprintf(statements, "mcpgov_documents") + fmt.Sprintf(statements, "mcpgov_changes")
}

// sqliteBackups is a SQLite file, and where its backup goes.
type sqliteBackups struct {
	t            *testing.T
	path, backup string
}

func newSQLiteBackups(t *testing.T) sqliteBackups {
	dir := t.TempDir()
	return sqliteBackups{t, filepath.Join(dir, "mcpgov.db"), filepath.Join(dir, "backup.db")}
}

func (s sqliteBackups) open() store.Store {
	st, err := sqlite.Open(s.t.Context(), s.path)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, st.Close()) })
	return st
}

func (s sqliteBackups) connect(use func(*sql.Conn) error) {
	db, err := sql.Open("sqlite", s.path+"?_pragma=busy_timeout(10000)")
	require.NoError(s.t, err)
	defer db.Close()
	conn, err := db.Conn(s.t.Context())
	require.NoError(s.t, err)
	defer conn.Close()
	require.NoError(s.t, use(conn))
}

type backupAPI interface {
	NewBackup(to string) (*driver.Backup, error)
	NewRestore(from string) (*driver.Backup, error)
}

// copyPages does what the commands .backup and .restore of sqlite3 do.
func (s sqliteBackups) copyPages(begin func(backupAPI, string) (*driver.Backup, error)) {
	s.connect(func(conn *sql.Conn) error {
		return conn.Raw(func(raw any) error {
			pages, err := begin(raw.(backupAPI), s.backup)
			require.NoError(s.t, err)
			_, err = pages.Step(-1)
			require.NoError(s.t, err)
			return pages.Finish()
		})
	})
}

func (s sqliteBackups) backUp()  { s.copyPages(backupAPI.NewBackup) }
func (s sqliteBackups) restore() { s.copyPages(backupAPI.NewRestore) }

func (s sqliteBackups) rewriteTables() {
	s.connect(func(conn *sql.Conn) error {
		script := perTable(`DELETE FROM main.%s; INSERT INTO main.%[1]s SELECT * FROM backup.%[1]s;`)
		_, err := conn.ExecContext(s.t.Context(), `ATTACH '`+s.backup+`' AS backup; BEGIN IMMEDIATE;`+script+`COMMIT`)
		return err
	})
}

func postgresBackups(t *testing.T) backedUp {
	pool, err := pgxpool.New(t.Context(), pgtest.URL(t))
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	forEachTable := func(statements string) {
		_, err := pool.Exec(t.Context(), perTable(statements))
		require.NoError(t, err)
	}
	return backedUp{
		open: func() store.Store {
			st, err := postgres.New(t.Context(), pool, "mcpgov")
			require.NoError(t, err)
			return st
		},
		backUp: func() {
			forEachTable(`DROP TABLE IF EXISTS public.%s; CREATE TABLE public.%[1]s (LIKE mcpgov.%[1]s INCLUDING ALL); INSERT INTO public.%[1]s TABLE mcpgov.%[1]s;`)
		},
		restore: func() { forEachTable(`DROP TABLE mcpgov.%s; ALTER TABLE public.%[1]s SET SCHEMA mcpgov;`) },
	}
}

// A basicStore has none of the optional interfaces.
type basicStore struct{ store.Store }

func eachRestore(t *testing.T, test func(*testing.T, backedUp)) {
	for name, create := range map[string]func(*testing.T) backedUp{
		"SQLite's backup API": func(t *testing.T) backedUp {
			s := newSQLiteBackups(t)
			return backedUp{s.open, s.backUp, s.restore}
		},
		"SQL that rewrites SQLite's tables": func(t *testing.T) backedUp {
			s := newSQLiteBackups(t)
			return backedUp{s.open, s.backUp, s.rewriteTables}
		},
		"a host's store": func(t *testing.T) backedUp {
			s := newSQLiteBackups(t)
			return backedUp{func() store.Store { return basicStore{s.open()} }, s.backUp, s.restore}
		},
		"PostgreSQL": postgresBackups,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// A stampless store is written as the first release writes it.
type stampless struct{ store.Store }

type stamplessTx struct{ store.Tx }

func (s stampless) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	return s.Store.Update(ctx, tenant, func(tx store.Tx) error { return fn(stamplessTx{tx}) })
}

func (tx stamplessTx) Put(key store.Key, data []byte) error {
	if key.Kind == "stamp" {
		return nil
	}
	return tx.Tx.Put(key, data)
}

func TestAReplicaFollowsARestoreHoweverFarTheRevisionHasComeSince(t *testing.T) {
	t.Parallel()
	for writer, wrap := range map[string]func(store.Store) store.Store{
		"this release":      func(st store.Store) store.Store { return st },
		"the first release": func(st store.Store) store.Store { return stampless{st} },
	} {
		t.Run("written by "+writer, func(t *testing.T) {
			t.Parallel()
			eachRestore(t, func(t *testing.T, db backedUp) {
				f := fixture.NewWith(t, mcpgov.Options{Store: wrap(db.open()), Audit: memory.New()})
				other := fixture.NewReplica(t, mcpgov.Options{Store: db.open(), Audit: memory.New()})
				for _, since := range []int{2, 3, 4, 20} { // Three changes are lost.
					revoked, revokedSecret := f.NewKey(clientapp.Key{})
					name := fmt.Sprint("set", since)
					fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset(name, "create"))
					db.backUp()
					_, lostSecret := f.NewKey(clientapp.Key{})
					fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("lost", "list"))
					f.EditToolset(func(s *toolset.Toolset) { s.Prompt = "Lost." })
					require.Contains(t, other.Connect(revokedSecret).Names(), name+"-create")
					other.Connect(lostSecret).Succeeds("lost-list", `{}`)

					db.restore()
					_, err := f.Config.Keys("helpdesk").Revoke(t.Context(), revoked.ID)
					require.NoError(t, err)
					f.Quarantine(f.ToolID(name + "-create"))
					for i := range since - 2 {
						fixture.Put(t, f.Config.Policies(), access.Policy{Name: fmt.Sprint(name, "-", i)})
					}

					assert.Equal(t, http.StatusUnauthorized, other.Connect(lostSecret).Ask("tools/list").Status, since)
					assert.Equal(t, http.StatusUnauthorized, other.Connect(revokedSecret).Ask("tools/list").Status, since)
					c := other.Connect(f.Secret)
					assert.NotContains(t, c.Names(), name+"-create", since)
					assert.NotContains(t, c.Names(), "lost-list", since)
					assert.Empty(t, c.Instructions(), since)
					c.Succeeds("support-list", `{}`)
					require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOnline(t.Context(), f.ToolID(name+"-create")))
				}
				assert.Contains(t, other.Log.String(), "another history")
			})
		})
	}
}

func TestARestoreIsNoticedAfterAWriteStraightToTheStore(t *testing.T) {
	t.Parallel()
	eachRestore(t, func(t *testing.T, db backedUp) {
		st := db.open()
		f := fixture.NewWith(t, mcpgov.Options{Store: st, Audit: memory.New()})
		db.backUp()
		fixture.Rewrite(t, st, "client", "", func(data string) string { return data })
		f.Succeeds("support-list", `{}`)
		db.restore()
		f.Revoke()
		assert.Equal(t, http.StatusUnauthorized, f.Ask("tools/list").Status)
	})
}

func TestATenantThatARestoreRemovesIsGoneAndCanBeMadeAnew(t *testing.T) {
	t.Parallel()
	eachRestore(t, func(t *testing.T, db backedUp) {
		st := db.open()
		db.backUp()
		f := fixture.NewWith(t, mcpgov.Options{Store: st, Audit: memory.New()})
		idle := fixture.NewReplica(t, mcpgov.Options{Store: db.open(), Audit: memory.New()})
		stream := f.Listen()
		idle.Connect(f.Secret).Succeeds("support-list", `{}`)

		db.restore()
		assert.Empty(t, fixture.Receive(t, stream), "the stream ends")
		assert.Equal(t, http.StatusUnauthorized, f.Ask("tools/list").Status)

		anew := fixture.NewWith(t, mcpgov.Options{Store: st, Audit: memory.New()}) // It comes to the same revision.
		for _, r := range []*fixture.Replica{f.Replica, idle} {
			assert.Equal(t, http.StatusUnauthorized, r.Connect(f.Secret).Ask("tools/list").Status)
			r.Connect(anew.Secret).Succeeds("support-list", `{}`)
		}
		assert.Len(t, anew.CRM.Received(), 2)
	})
}

func TestNothingIsServedFromARestoreThatHasNotBroughtBackTheRevisions(t *testing.T) {
	t.Parallel()
	s := newSQLiteBackups(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: s.open()})
	f.Succeeds("support-list", `{}`)
	s.backUp()
	s.connect(func(conn *sql.Conn) error {
		_, err := conn.ExecContext(t.Context(), `DELETE FROM mcpgov_tenants`)
		return err
	})
	assert.Equal(t, http.StatusUnauthorized, f.Ask("tools/list").Status)
	s.rewriteTables()
	f.Succeeds("support-list", `{}`)
}

// A countingStore counts views, and the lists of documents in them.
type countingStore struct {
	*sqlite.Store
	views, lists atomic.Int64
}

type countingTx struct {
	store.ReadTx
	lists *atomic.Int64
}

func (s *countingStore) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	s.views.Add(1)
	return s.Store.View(ctx, tenant, func(tx store.ReadTx) error { return fn(countingTx{tx, &s.lists}) })
}

func (tx countingTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	tx.lists.Add(1)
	return tx.ReadTx.List(kind, prefix, page)
}

func TestWithinOneHistoryARequestTakesNoViewAndAChangeNoFullLoad(t *testing.T) {
	t.Parallel()
	open := fixture.SQLiteFile(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: open()})
	old := fixture.NewReplica(t, mcpgov.Options{Store: stampless{open()}, Audit: memory.New()})
	st := &countingStore{Store: open()}
	uncounted := struct{ payloadlog.IntentStore }{memory.New()} // Counting usage takes a view, once a minute.
	c := fixture.NewReplica(t, mcpgov.Options{Store: st, Audit: uncounted}).Connect(f.Secret)
	c.Succeeds("support-list", `{}`)
	st.views.Store(0)
	st.lists.Store(0)
	for i, admin := range []*toolset.Admin{f.Config, old.Config, old.Config, f.Config} {
		fixture.Put(t, admin.Policies(), access.Policy{Name: fmt.Sprint("policy-", i)})
		c.Succeeds("support-list", `{}`)
		c.Succeeds("support-list", `{}`)
	}
	assert.EqualValues(t, 4, st.views.Load())
	assert.Zero(t, st.lists.Load())
}

func TestAReplicaWhoseSQLiteFileIsReplacedRefusesEverythingAndIsNotReady(t *testing.T) {
	t.Parallel()
	copyOver := func(s sqliteBackups) {
		data, err := os.ReadFile(s.backup)
		require.NoError(s.t, err)
		require.NoError(s.t, os.WriteFile(s.path, data, 0o600))
	}
	for name, replace := range map[string]func(sqliteBackups){
		"renamed into place": func(s sqliteBackups) { require.NoError(s.t, os.Rename(s.backup, s.path)) },
		"copied over":        copyOver,
		"copied over once its log is deleted": func(s sqliteBackups) {
			require.NoError(s.t, os.Remove(s.path+"-wal"))
			copyOver(s)
		},
		"log deleted": func(s sqliteBackups) { require.NoError(s.t, os.Remove(s.path+"-wal")) },
		"deleted":     func(s sqliteBackups) { require.NoError(s.t, os.Remove(s.path)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSQLiteBackups(t)
			f := fixture.NewWith(t, mcpgov.Options{Store: s.open()})
			s.backUp()
			lost := f.Holding(access.Claims{})
			lost.Succeeds("support-list", `{}`)

			replace(s)
			assert.Equal(t, http.StatusServiceUnavailable, lost.CallTool("support-list", `{}`).Status)
			assert.ErrorContains(t, f.Ready(t.Context()), "replaced while in use")
			_, err := f.Config.Keys("helpdesk").Revoke(t.Context(), f.Key.ID)
			assert.ErrorContains(t, err, "replaced while in use", "it would be written where nobody reads")
		})
	}
}

func TestMaintenanceIsNotTakenForAReplacedFile(t *testing.T) {
	t.Parallel()
	s := newSQLiteBackups(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: s.open()})
	s.backUp()
	for _, statement := range []string{`SELECT 1`, `VACUUM`, `CREATE TABLE notes (text)`, `ANALYZE`} {
		s.restore()
		for _, statement := range []string{statement, `PRAGMA wal_checkpoint(TRUNCATE)`} {
			s.connect(func(conn *sql.Conn) error {
				_, err := conn.ExecContext(t.Context(), statement)
				return err
			})
			f.Succeeds("support-list", `{}`)
		}
	}
}
