package sqlite_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(childPath); path != "" {
		fmt.Fprintln(os.Stderr, writeUntilKilled(path))
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

func put(id string) func(store.Tx) error {
	return func(tx store.Tx) error { return tx.Put(store.Key{Kind: "tool", ID: id}, []byte(`1`)) }
}

func update(t *testing.T, s *sqlite.Store) store.Revision {
	t.Helper()
	revision, err := s.Update(t.Context(), "acme", put("a"))
	require.NoError(t, err)
	return revision
}

func TestAnyFileNameIsOpenedAsItIsAndKeepsItsData(t *testing.T) {
	names := []string{"my data.db", "a#b.db", "100%25 é&x=1.db"}
	if runtime.GOOS != "windows" {
		names = append(names, "a?mode=memory", ":memory:", "file:x.db", `a\b.db`)
	}
	for _, name := range names {
		t.Chdir(t.TempDir())
		for want := range store.Revision(2) {
			s := open(t, name)
			assert.Equal(t, want+1, update(t, s), name)
			require.NoError(t, s.Close())
		}
		files, err := filepath.Glob("*")
		require.NoError(t, err)
		assert.Equal(t, []string{name}, files)
	}
}

func TestANewDatabaseIsPrivateAndInWALMode(t *testing.T) {
	path := newPath(t)
	update(t, open(t, path))
	for _, name := range []string{path, path + "-wal"} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		if runtime.GOOS != "windows" {
			assert.Equal(t, os.FileMode(0o600), info.Mode(), name)
		}
	}
}

func TestOpenExplainsABadPathAndTouchesNothing(t *testing.T) {
	dir := t.TempDir()
	manifest := filepath.Join(dir, "manifest.yaml")
	require.NoError(t, os.WriteFile(manifest, []byte("tenant: acme\n"), 0o600))
	for path, want := range map[string]string{
		"":                                   "the path is empty",
		dir:                                  "it is a folder",
		filepath.Join(dir, "absent", "x.db"): "its folder is missing",
		manifest:                             "not a SQLite database",
	} {
		_, err := sqlite.Open(t.Context(), path)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, fmt.Sprintf("%q", path))
	}
	text, err := os.ReadFile(manifest)
	require.NoError(t, err)
	assert.Equal(t, "tenant: acme\n", string(text))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestNothingIsReadFromOrWrittenToADeletedFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	path := newPath(t)
	s := open(t, path)
	require.NoError(t, os.Remove(path))
	_, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme"})
	assert.ErrorContains(t, err, "deleted or replaced")
	_, err = s.Load(t.Context(), "acme", "a")
	assert.ErrorContains(t, err, "deleted or replaced")
	assert.ErrorContains(t, s.Delete(t.Context(), "acme", "a", 1), "deleted or replaced")
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	path := newPath(t)
	open(t, path)
	db := hostDB(t, path, 1)
	_, err := db.Exec(`INSERT INTO mcpgov_migrations (version_id, is_applied) VALUES (999, 1)`)
	require.NoError(t, err)

	_, err = sqlite.Open(t.Context(), path)
	assert.ErrorContains(t, err, "schema version 999")
	_, err = sqlite.New(t.Context(), db)
	assert.ErrorContains(t, err, "upgrade mcpgov")
}

func TestAFailedMigrationIsReportedAndLeavesNoTables(t *testing.T) {
	db := hostDB(t, newPath(t), 1)
	_, err := db.Exec(`CREATE TABLE mcpgov_audit (x)`)
	require.NoError(t, err)
	_, err = sqlite.New(t.Context(), db)
	assert.ErrorContains(t, err, "mcpgov_audit already exists")
	_, err = db.Exec(`SELECT * FROM mcpgov_tenants`)
	assert.ErrorContains(t, err, "no such table")
}

func TestManyHandlesOpenANewFileAtOnce(t *testing.T) {
	t.Parallel()
	var wg sync.WaitGroup
	paths := []string{newPath(t), newPath(t), newPath(t)}
	for _, path := range paths {
		for range 6 {
			wg.Go(func() {
				s, err := sqlite.Open(t.Context(), path)
				if assert.NoError(t, err) {
					_, err = s.Update(t.Context(), "acme", put("a"))
					assert.NoError(t, err)
					assert.NoError(t, s.Close())
				}
			})
		}
	}
	wg.Wait()
	for _, path := range paths {
		assert.EqualValues(t, 7, update(t, open(t, path)))
	}
}

func TestAHostsDatabaseGainsOnlyPrefixedTablesAndStaysOpen(t *testing.T) {
	db := hostDB(t, newPath(t), 1)
	_, err := db.Exec(`CREATE TABLE goose_db_version (x)`)
	require.NoError(t, err)
	s := adopt(t, db)
	update(t, s)
	require.NoError(t, s.Close())

	var others, journal string
	require.NoError(t, db.QueryRow(
		`SELECT group_concat(name) FROM sqlite_schema WHERE name NOT GLOB 'mcpgov_*' AND name NOT GLOB 'sqlite_*'`).Scan(&others))
	assert.Equal(t, "goose_db_version", others)
	require.NoError(t, db.QueryRow(`PRAGMA journal_mode`).Scan(&journal))
	assert.Equal(t, "delete", journal)
}

func TestNewRefusesSettingsThatWouldBreakTheContract(t *testing.T) {
	for dsn, want := range map[string]string{
		":memory:": "SetMaxOpenConns(1)",
		newPath(t) + "?_pragma=journal_mode(OFF)":    "journal_mode is OFF",
		newPath(t) + "?_pragma=read_uncommitted(1)":  "read_uncommitted is on",
		newPath(t) + "?_pragma=encoding('UTF-16le')": "encoding is UTF-16le",
	} {
		_, err := sqlite.New(t.Context(), hostDB(t, dsn, 0))
		assert.ErrorContains(t, err, want)
	}
}

func TestAFullDiskWritesNothingEvenIfTheErrorIsIgnored(t *testing.T) {
	s := adopt(t, hostDB(t, newPath(t)+"?_pragma=max_page_count(50)", 1))
	huge := make([]byte, 5<<20) // too much to be held back until the commit
	_, err := s.Update(t.Context(), "acme", func(tx store.Tx) error {
		require.NoError(t, put("before")(tx))
		require.Error(t, tx.Put(store.Key{Kind: "tool", ID: "huge"}, huge))
		_ = put("after")(tx)
		return nil
	})
	require.ErrorContains(t, err, "full")
	require.NoError(t, s.View(t.Context(), "acme", func(tx store.ReadTx) error {
		docs, err := tx.List("tool", "", store.Page{})
		assert.Empty(t, docs)
		return err
	}))

	err = s.Append(t.Context(), []payloadlog.Record{
		{Tenant: "acme", ExecutionID: "small"},
		{Tenant: "acme", ExecutionID: "huge", Reason: string(huge)},
	})
	require.ErrorContains(t, err, "full")
	records, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme"})
	require.NoError(t, err)
	assert.Empty(t, records)
	assert.EqualValues(t, 1, update(t, s))
}

func TestDuringAnUpdateReadsGoOnAndWritesWaitAsLongAsTheirContext(t *testing.T) {
	path := newPath(t)
	first, second := open(t, path), open(t, path)
	_, err := first.Update(t.Context(), "acme", func(tx store.Tx) error {
		for _, s := range []*sqlite.Store{first, second} {
			_, err := s.Revision(t.Context(), "acme")
			assert.NoError(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			_, err = s.Update(ctx, "acme", put("b"))
			cancel()
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}
		return put("a")(tx)
	})
	require.NoError(t, err)
	assert.EqualValues(t, 2, update(t, second))
}

func TestCloseEndsWatchesAndFailsLaterCalls(t *testing.T) {
	for _, s := range []*sqlite.Store{open(t, newPath(t)), adopt(t, hostDB(t, newPath(t), 1))} {
		watched := make(chan error)
		go func() { watched <- s.Watch(t.Context(), func(string) {}) }()
		require.NoError(t, s.Close())
		assert.ErrorContains(t, <-watched, "closed")

		_, err := s.Revision(t.Context(), "acme")
		assert.ErrorContains(t, err, "closed")
		_, err = s.Update(t.Context(), "acme", put("a"))
		assert.ErrorContains(t, err, "closed")
		assert.ErrorContains(t, s.Append(t.Context(), []payloadlog.Record{{}}), "closed")
	}
}
