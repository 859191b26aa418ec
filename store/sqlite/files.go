package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

var errReplaced = errors.New("the database's files were deleted or replaced while in use; " +
	"stop every process that uses them, delete the -wal and -shm files, and put the backup in place again " +
	"(the .restore command of sqlite3 needs no stop)")

// files notices a database that was replaced by anything but SQLite. Its connections
// would go on with the old file, or lay the old log over the new one, and so serve
// what is gone and write where nobody reads. Opening it anew is no safer while
// other processes have the log, so the store refuses everything from then on.
type files struct {
	// opened holds each file as it was found, by path.
	opened           map[string]fs.FileInfo
	replaced, closed atomic.Bool

	// The rest is set by Open only, and tells a checkpoint from a copy over the file.
	path string
	// withLog reads the database with its log, and keeps that from being deleted.
	// fileOnly reads the file alone.
	withLog  *sql.Conn
	fileOnly *sql.DB
	written  atomic.Int64 // the file's modification time when it was last found unreplaced

	mu            sync.Mutex
	schemaVersion int64 // the file's schema version at that time
}

// remember notes which file is at each path.
func (f *files) remember(paths ...string) (err error) {
	f.opened = map[string]fs.FileInfo{}
	for _, path := range paths {
		if f.opened[path], err = os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

// watch remembers the file at path and its log. It keeps one of db's connections.
func (f *files) watch(ctx context.Context, path string, db, fileOnly *sql.DB) (err error) {
	if f.withLog, err = db.Conn(ctx); err != nil {
		return err
	}
	f.path, f.fileOnly = path, fileOnly
	var resolved string // The log lies beside what a symbolic link leads to.
	if err := retry(ctx, func() error {
		// After a checkpoint, even a new file has a schema version to compare a copy's with.
		if _, err := f.withLog.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`); err != nil {
			return err
		}
		return f.withLog.QueryRowContext(ctx, `SELECT file FROM pragma_database_list WHERE name = 'main'`).Scan(&resolved)
	}); err != nil {
		return err
	}
	if err := f.remember(path, resolved+"-wal"); err != nil {
		return err
	}
	return f.check()
}

// check returns nil if the files are still those that were opened.
func (f *files) check() error {
	if f.closed.Load() { // Closing deletes the log.
		return errClosed
	}
	for path, opened := range f.opened {
		switch found, err := os.Stat(path); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("check the database's files: %w", err)
		case err != nil || !os.SameFile(opened, found) || path == f.path && f.overwritten(found.ModTime()):
			f.replaced.Store(true)
		}
	}
	if f.replaced.Load() {
		return errReplaced
	}
	return nil
}

// overwritten reports whether the file was written by something other than SQLite.
// A checkpoint can only raise its schema version, and only up to the log's, whereas
// a backup has a version of its own.
func (f *files) overwritten(written time.Time) bool {
	if f.written.Load() == written.UnixNano() {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	const selectSchemaVersion = `PRAGMA schema_version`
	var fileOnly, withLog int64
	// A file in the middle of a checkpoint may be unreadable alone. The next check asks again.
	if f.fileOnly.QueryRow(selectSchemaVersion).Scan(&fileOnly) != nil || f.withLog.QueryRowContext(context.Background(), selectSchemaVersion).Scan(&withLog) != nil {
		return false
	}
	if fileOnly < f.schemaVersion || fileOnly > withLog {
		return true
	}
	f.schemaVersion = fileOnly
	f.written.Store(written.UnixNano())
	return false
}

func (f *files) close() {
	f.closed.Store(true)
	if f.withLog != nil {
		_ = f.withLog.Close() // This only returns it to its pool.
	}
}
