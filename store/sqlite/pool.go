package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// lock writes nothing, but takes the write lock. As a transaction's first
	// statement it amounts to BEGIN IMMEDIATE, whatever the host's _txlock.
	lock = `DELETE FROM mcpgov_tenants WHERE 0`
	// commit can be repeated while readers are in its way, as they are without
	// WAL. The driver's Commit would roll back instead.
	commit = `COMMIT`

	busyTimeout = 10 * time.Second
)

// A pool is a database with the statements prepared on it.
type pool struct {
	db       *sql.DB
	prepared map[string]*sql.Stmt // by their SQL
	closed   atomic.Bool          // a transaction would prepare a closed statement anew
}

func (p *pool) prepare(ctx context.Context, db *sql.DB, queries ...string) error {
	p.db, p.prepared = db, map[string]*sql.Stmt{}
	for _, query := range queries {
		stmt, err := prepare(ctx, db, query)
		if err != nil {
			return err
		}
		p.prepared[query] = stmt
	}
	return nil
}

func prepare(ctx context.Context, db *sql.DB, query string) (stmt *sql.Stmt, err error) {
	err = retry(ctx, func() error {
		stmt, err = db.PrepareContext(ctx, withoutSchema(query))
		return err
	})
	return stmt, err
}

func (p *pool) close() error {
	p.closed.Store(true)
	var errs []error
	for _, stmt := range p.prepared {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(errs...)
}

// A transaction runs a pool's statements. It looks at its context between them
// and hides it from the driver, which would start a goroutine for each, and
// could report as cancelled a commit that took effect.
type transaction struct {
	ctx   context.Context
	pool  *pool
	tx    *sql.Tx
	bound map[string]*sql.Stmt
	// err is the first failed write. SQLite may have rolled back by itself, and
	// would then commit each later write alone.
	err error
}

// transact runs fn once, in a transaction that it rolls back unless fn commits.
// First it runs enter, which takes a lock, beginning anew until it gets it.
func (p *pool) transact(ctx context.Context, readOnly bool, enter, fn func(*transaction) error) error {
	conn, err := p.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	var t *transaction
	if err := retry(ctx, func() error {
		tx, err := conn.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{ReadOnly: readOnly})
		if err != nil {
			return err
		}
		t = &transaction{ctx: ctx, pool: p, tx: tx, bound: map[string]*sql.Stmt{}}
		if err = enter(t); err != nil {
			_ = tx.Rollback() // it has done nothing
		}
		return err
	}); err != nil {
		return fmt.Errorf("sqlite: begin: %w", err)
	}
	defer func() {
		_ = t.tx.Rollback() // after a commit there is nothing to roll back
		t.err = sql.ErrTxDone
	}()
	return fn(t)
}

func (p *pool) connect(ctx context.Context) (conn *sql.Conn, err error) {
	if p.closed.Load() {
		return nil, errClosed
	}
	err = retry(ctx, func() error {
		conn, err = p.db.Conn(ctx)
		return err
	})
	return conn, wrap("connect", err)
}

// healthy returns an error if the transaction could no longer commit.
func (t *transaction) healthy() error { return cmp.Or(t.err, t.ctx.Err()) }

func (t *transaction) stmt(query string) (*sql.Stmt, error) {
	if err := t.healthy(); err != nil {
		return nil, err
	}
	stmt, ok := t.bound[query]
	if !ok {
		stmt = t.tx.Stmt(t.pool.prepared[query])
		t.bound[query] = stmt
	}
	return stmt, nil
}

// exec returns the number of rows that the statement changed.
func (t *transaction) exec(query string, args ...any) (int64, error) {
	stmt, err := t.stmt(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		t.err = err
		return 0, err
	}
	return result.RowsAffected()
}

// query also runs a statement that the pool has not prepared.
func (t *transaction) query(query string, args ...any) (*sql.Rows, error) {
	if t.pool.prepared[query] == nil && t.healthy() == nil {
		return t.tx.Query(withoutSchema(query), args...)
	}
	stmt, err := t.stmt(query)
	if err != nil {
		return nil, err
	}
	return stmt.Query(args...)
}

// withoutSchema adapts a statement that is shared with PostgreSQL.
func withoutSchema(query string) string { return strings.ReplaceAll(query, "{schema}.", "") }

func (t *transaction) commit() error {
	stmt, err := t.stmt(commit)
	if err != nil {
		return err
	}
	return retry(t.ctx, func() error {
		_, err := stmt.Exec()
		return err
	})
}

// selectAll runs a query outside any transaction, and returns its rows.
func selectAll[T any](ctx context.Context, s *Store, scan func(*sql.Rows, *T) error, query *sql.Stmt, args ...any) (all []T, err error) {
	if err := s.files.check(); err != nil {
		return nil, err
	}
	err = retry(ctx, func() error {
		rows, err := query.QueryContext(ctx, args...)
		if err == nil {
			all, err = collect(rows, func(v *T) error { return scan(rows, v) })
		}
		return err
	})
	return all, err
}

// collect scans every row, and closes rows.
func collect[T any](rows *sql.Rows, scan func(*T) error) ([]T, error) {
	defer rows.Close()
	var all []T
	for rows.Next() {
		var v T
		if err := scan(&v); err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, rows.Err()
}

// retry repeats fn while another connection's lock is in its way. It stands in
// for the busy timeout, which a host may not have set, and whose pauses grow so
// long that a process with a steady stream of writes would starve the others.
func retry(ctx context.Context, fn func() error) error {
	err := fn()
	if code(err) != sqlite3.SQLITE_BUSY {
		return err
	}
	for deadline := time.Now().Add(busyTimeout); time.Now().Before(deadline); {
		select {
		case <-time.After(rand.N(pollInterval)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err = fn(); code(err) != sqlite3.SQLITE_BUSY {
			return err
		}
	}
	return fmt.Errorf("another connection has held the database for %v: %w", busyTimeout, err)
}

// code returns the primary SQLite result code in err, or zero.
func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlite: %s: %w", doing, err)
}
