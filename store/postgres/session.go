package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpgov/mcpgov/store/internal/turn"
)

const (
	// The timeout frees the locks of a replica that froze, or vanished without
	// closing its connection.
	beginWrite = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s'` + noJIT
	beginRead  = `BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY` + noJIT
	// A statement with many keys looks costly enough to compile, which takes longer than to run it.
	noJIT = `; SET LOCAL jit = off`

	serializationFailure = "40001"
)

// waitLimit is the longest wait for a turn, a connection or a statement's answer.
// A listener asks whether the server is still there after as long.
const waitLimit = turn.WaitLimit

var errEnded = errors.New("the transaction has ended")

// A session is one call's use of a connection.
type session struct {
	ctx   context.Context
	conn  *pgxpool.Conn // nil once released
	names *strings.Replacer
}

// open takes a connection and runs first on it, which must be safe to repeat:
// after the server restarts, each connection in the pool fails once.
func (s *Store) open(ctx context.Context, first func(*session) error) (*session, error) {
	waiting, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	for attempt := 0; ; attempt++ {
		conn, err := s.pool.Acquire(waiting)
		if err != nil {
			return nil, err
		}
		c := &session{ctx, conn, s.names}
		if err = first(c); err == nil {
			return c, nil
		}
		// A lone statement runs at the host's default isolation level, which may be strict.
		pgErr, ok := errors.AsType[*pgconn.PgError](err)
		transient := conn.Conn().IsClosed() || ok && pgErr.Code == serializationFailure
		if errors.Is(err, errStandby) {
			_ = conn.Conn().Close(ctx) // The next connection may lead to the primary.
		}
		c.release()
		if !transient || waiting.Err() != nil || attempt == s.maxConns {
			return nil, err
		}
	}
}

// do is open for work that is safe to repeat as a whole.
func (s *Store) do(ctx context.Context, work func(*session) error) error {
	c, err := s.open(ctx, work)
	if err == nil {
		c.release()
	}
	return err
}

// release rolls back what was not committed. If that fails, as it does once the
// context has ended, the pool closes the connection, to the same effect.
func (c *session) release() {
	if conn := c.conn.Conn().PgConn(); !conn.IsClosed() && conn.TxStatus() != 'I' {
		_ = c.script(`ROLLBACK`)
	}
	c.conn.Release()
	c.conn = nil
}

// script runs statements that have no arguments.
func (c *session) script(sql string) error {
	ctx, cancel := context.WithTimeout(c.ctx, waitLimit)
	defer cancel()
	return c.conn.Conn().PgConn().Exec(ctx, sql).Close()
}

// healthy returns an error if the transaction could no longer commit.
func (c *session) healthy() error {
	switch {
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case c.conn == nil || c.conn.Conn().IsClosed() || c.conn.Conn().PgConn().TxStatus() != 'T':
		return errEnded
	}
	return nil
}

// query sends a statement in one round trip, with its values in binary. None of
// pgx's query modes does both without preparing it or asking for a description,
// and which mode the pool has is the host's choice.
func (c *session) query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if c.conn == nil {
		return nil, errEnded
	}
	values, types, err := c.encode(args)
	if err != nil {
		return nil, err
	}
	conn, binary := c.conn.Conn(), []int16{pgx.BinaryFormatCode}
	result := conn.PgConn().ExecParams(ctx, c.names.Replace(sql), values, types, binary, binary)
	return pgx.RowsFromResultReader(conn.TypeMap(), result), nil
}

// encode returns a statement's arguments in binary, with their types.
func (c *session) encode(args []any) (values [][]byte, types []uint32, err error) {
	values, types = make([][]byte, len(args)), make([]uint32, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case nil:
			continue
		case string:
			values[i], types[i] = []byte(arg), pgtype.ByteaOID
			continue
		case []byte:
			values[i], types[i] = arg, pgtype.ByteaOID
			continue
		case [][]byte:
			types[i] = pgtype.ByteaArrayOID
		case bool:
			types[i] = pgtype.BoolOID
		default:
			types[i] = pgtype.Int8OID
		}
		if values[i], err = c.conn.Conn().TypeMap().Encode(types[i], pgx.BinaryFormatCode, arg, nil); err != nil {
			return nil, nil, err
		}
	}
	return values, types, nil
}

// execAndCommit is exec and a COMMIT in one round trip, so that the statement's
// locks are never held while the server waits for this process.
func (c *session) execAndCommit(sql string, args ...any) (int64, error) {
	ctx, cancel := context.WithTimeout(c.ctx, waitLimit)
	defer cancel()
	values, types, err := c.encode(args)
	if err != nil {
		return 0, err
	}
	var batch pgconn.Batch
	batch.ExecParams(c.names.Replace(sql), values, types, []int16{pgx.BinaryFormatCode}, nil)
	batch.ExecParams(`COMMIT`, nil, nil, nil, nil)
	results, err := c.conn.Conn().PgConn().ExecBatch(ctx, &batch).ReadAll()
	if err != nil {
		return 0, err
	}
	return results[0].CommandTag.RowsAffected(), nil
}

// exec returns the number of rows that a statement affected.
func (c *session) exec(sql string, args ...any) (int64, error) {
	ctx, cancel := context.WithTimeout(c.ctx, waitLimit)
	defer cancel()
	rows, err := c.query(ctx, sql, args...)
	if err != nil {
		return 0, err
	}
	rows.Close()
	return rows.CommandTag().RowsAffected(), rows.Err()
}

// selectAll runs a query outside any transaction, and returns its rows.
func selectAll[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) (rows []T, err error) {
	err = s.do(ctx, func(c *session) error {
		rows, err = collect(c, scan, sql, args...)
		return err
	})
	return rows, err
}

// collect returns a query's rows, or nil if there are none.
func collect[T any](c *session, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(c.ctx, waitLimit)
	defer cancel()
	rows, err := c.query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.AppendRows([]T(nil), rows, scan)
}
