// Package sqlite keeps configuration, audit records and state in a SQLite database,
// with no cgo. Several processes on one machine may share the file.
//
// With [Open], a crash of the process loses nothing that was committed. A power
// cut or a crash of the operating system loses no configuration, state or intent
// either, but may lose the audit records appended since the last of those or the
// last checkpoint. With [New], the host's synchronous pragma decides for all.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditorder"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
	"github.com/mcpgov/mcpgov/store/internal/hint"
	"github.com/mcpgov/mcpgov/store/internal/state"
	"github.com/mcpgov/mcpgov/store/internal/turn"
)

var (
	_ store.Store             = (*Store)(nil)
	_ store.Watcher           = (*Store)(nil)
	_ payloadlog.OrderedStore = (*Store)(nil)
	_ payloadlog.BusyStore    = (*Store)(nil)
	_ store.State             = (*Store)(nil)
	_ store.Peeker            = (*Store)(nil)
)

var errClosed = errors.New("sqlite: the store is closed")

const maxReaders = 16

// A Store keeps documents, audit records and state in tables whose names start with
// mcpgov_. Its writes take turns, whatever their tenant.
type Store struct {
	reads, updates, appends pool
	owned                   []*sql.DB // what Open opened
	fastPath                *fastPath // nil on a host's database
	files                   files
	state                   state.Table
	index                   *auditindex.Index
	order                   *auditorder.Order

	writer writer
	// Updates, and writes of state, each queue among themselves first. So however
	// many of one kind are waiting, a write of another waits for one of them.
	updateTurns, stateTurns turn.Queue
	viewTurns               turn.Views
	busyUntil               atomic.Int64 // in Unix nanoseconds

	hints    hint.Hub
	lifetime context.Context // ends at Close
	end      context.CancelFunc
}

// Open opens the database in the file at path and brings its tables up to date.
// If there is no such file it creates one, readable by its owner only. The
// path is only ever a file's name, never a URI or ":memory:".
func Open(ctx context.Context, path string) (*Store, error) {
	s := newStore()
	if err := s.open(ctx, path); err != nil {
		if code(err) == sqlite3.SQLITE_NOTADB {
			err = errors.New("the file is not a SQLite database; name one that is, or a new file")
		}
		return nil, errors.Join(fmt.Errorf("sqlite: open %q: %w", path, err), s.Close())
	}
	return s, nil
}

// New keeps its tables in a database that the host has opened with the driver
// of modernc.org/sqlite, and brings them up to date. It changes none of the
// database's settings. Any journal mode, busy timeout and pool size will do,
// though without WAL and several connections reads and writes wait for each
// other. It refuses the few settings under which no store could be correct.
func New(ctx context.Context, db *sql.DB) (*Store, error) {
	s := newStore()
	var file string
	err := retry(ctx, func() (err error) {
		file, err = checkSettings(ctx, db)
		return err
	})
	if err == nil {
		err = s.start(ctx, db, db, db)
	}
	if err == nil && file != "" {
		err = s.files.remember(file) // Its log comes and goes with the host's connections.
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sqlite: %w", err), s.Close())
	}
	return s, nil
}

// Close releases the store's resources and ends every Watch. It leaves open a
// database that was passed to [New].
func (s *Store) Close() error {
	s.end()
	s.files.close()
	errs := []error{s.reads.close(), s.updates.close(), s.appends.close()}
	for _, db := range s.owned {
		errs = append(errs, db.Close())
	}
	return errors.Join(errs...)
}

// Watch implements [store.Watcher]. It hears only of commits made through s.
func (s *Store) Watch(ctx context.Context, changed func(tenant string)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(s.lifetime, func() { cancel(errClosed) })
	defer stop()
	return s.hints.Watch(ctx, changed)
}

func newStore() *Store {
	s := &Store{writer: writer{queue: turn.NewQueue(1)}, updateTurns: turn.NewQueue(1), stateTurns: turn.NewQueue(1)}
	s.state = state.Table{SQL: state.NewStatements(`mcpgov_state`, nowMillis, ""), Read: s.readState, Write: s.writeState}
	s.index, s.order = auditindex.New(indexDatabase{s}), auditorder.New(orderDatabase{s})
	s.lifetime, s.end = context.WithCancel(context.Background())
	return s
}

func (s *Store) open(ctx context.Context, path string) error {
	path, isNew, err := locate(path)
	if err != nil {
		return err
	}
	// A quarantine, a revocation or a call's intent has to survive a power cut, so
	// it waits for the disk. Other audit records are written on every call.
	updates, err1 := s.connect(path, 1, "_txlock=immediate&_pragma=synchronous(FULL)")
	appends, err2 := s.connect(path, 1, "_txlock=immediate&_pragma=synchronous(NORMAL)")
	reads, err3 := s.connect(path, maxReaders, "")
	revisions, err4 := s.connect(path, maxReaders+1, "") // One is for the files.
	fileOnly, err5 := s.connect(path, 1, "mode=ro&immutable=1")
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return err
	}
	fileOnly.SetMaxIdleConns(0) // A connection to an immutable file reads it only once.
	if err := retry(ctx, func() error { return updates.PingContext(ctx) }); err != nil {
		return err
	}
	// Before the log exists, since that copies the file's mode. Creating the file
	// ourselves would mean closing it, which drops this process's locks on it.
	if isNew {
		if err := os.Chmod(path, 0o600); err != nil {
			return err
		}
	}
	if err := retry(ctx, func() error {
		_, err := updates.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		return err
	}); err != nil {
		return err
	}
	if err := s.start(ctx, reads, updates, appends); err != nil {
		return err
	}
	if s.fastPath, err = prepareFastPath(ctx, revisions, s.state.SQL.Load, &s.files); err != nil {
		return err
	}
	return s.files.watch(ctx, path, revisions, fileOnly)
}

// locate explains the mistakes for which SQLite has only "unable to open".
func locate(path string) (abs string, isNew bool, err error) {
	if path == "" {
		return "", false, errors.New("the path is empty; name a file")
	}
	if abs, err = filepath.Abs(path); err != nil {
		return "", false, err
	}
	info, err := os.Stat(abs)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(abs)); err != nil {
			return "", false, fmt.Errorf("its folder is missing; create that first: %w", err)
		}
		return abs, true, nil
	case err == nil && info.IsDir():
		return "", false, errors.New("it is a folder; name a file in it")
	}
	return abs, false, err
}

func (s *Store) connect(path string, conns int, options string) (*sql.DB, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	s.owned = append(s.owned, db)
	return db, nil
}

func (s *Store) start(ctx context.Context, reads, updates, appends *sql.DB) error {
	if err := migrate(ctx, updates); err != nil {
		return err
	}
	s.viewTurns = turn.NewViews(cmp.Or(reads.Stats().MaxOpenConnections, maxReaders))
	orderReads, orderWrites := auditorder.Frequent()
	if err := errors.Join(
		s.reads.prepare(ctx, reads, append(orderReads, selectRevision, selectRevisions(1), selectDocument, selectDocuments, selectChanges,
			selectTenants, s.state.SQL.Load, s.state.SQL.Select)...),
		s.updates.prepare(ctx, updates, append(orderWrites, lock, commit, selectRevision, selectDocument, selectDocuments, selectChanges,
			putDocuments.one, putDocuments.many, deleteDocuments.one, deleteDocuments.many, putChanges.one, putChanges.many,
			putRevision, auditsql.Insert(auditTable, 1),
			s.state.SQL.Create, s.state.SQL.Replace, s.state.SQL.Delete, s.state.SQL.Sweep)...),
		s.appends.prepare(ctx, appends, lock, commit, auditsql.Insert(auditTable, 1), deleteRecords),
	); err != nil {
		return err
	}
	if err := s.index.CatchUp(ctx); err != nil {
		return fmt.Errorf("index the audit records: %w", err)
	}
	return nil
}

// checkSettings returns the database's file, which is "" if it has none.
func checkSettings(ctx context.Context, db *sql.DB) (file string, err error) {
	var journal, encoding string
	var dirtyReads bool
	err = db.QueryRowContext(ctx, `
		SELECT file, journal_mode, encoding, read_uncommitted
		FROM pragma_database_list, pragma_journal_mode, pragma_encoding, pragma_read_uncommitted
		WHERE name = 'main'`).Scan(&file, &journal, &encoding, &dirtyReads)
	switch {
	case err != nil:
	case file == "" && db.Stats().MaxOpenConnections != 1:
		err = errors.New("each connection may have its own copy of a database with no file; call SetMaxOpenConns(1)")
	case journal == "off":
		err = errors.New("journal_mode is OFF, so a failed update could not be rolled back; use WAL")
	case dirtyReads:
		err = errors.New("read_uncommitted is on, so a request could see half an update; turn it off")
	case encoding != "UTF-8":
		err = fmt.Errorf("the database's encoding is %s, which sorts IDs differently; use a UTF-8 database", encoding)
	}
	return file, err
}
