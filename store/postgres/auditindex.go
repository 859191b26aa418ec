package postgres

import (
	"cmp"
	"context"
	"hash/crc32"

	"github.com/jackc/pgx/v5"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

const (
	// inIndexOrder keeps the planner from reading a table whole, as it may when its
	// statistics are missing or old.
	inIndexOrder = `; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off`
	// A summary that a power cut loses is made again.
	beginIndexing = beginWrite + inIndexOrder + `; SET LOCAL synchronous_commit = off`

	waitForIndexLock = `SELECT true FROM pg_advisory_xact_lock($1::int, $2::int)`
	tryIndexLock     = `SELECT pg_try_advisory_xact_lock($1::int, $2::int)`
)

// readInOrder runs fn on one snapshot, where the planner keeps to the order of indexes.
func (s *Store) readInOrder(ctx context.Context, fn func(*session) error) error {
	c, err := s.open(ctx, func(c *session) error { return c.script(beginRead + inIndexOrder) })
	if err != nil {
		return err
	}
	defer c.release()
	return fn(c)
}

// An indexDatabase is an [auditindex.Database].
type indexDatabase struct{ *Store }

func (d indexDatabase) Read(ctx context.Context, fn func(auditindex.Tx) error) error {
	return d.readInOrder(ctx, func(c *session) error { return fn(indexTx{c}) })
}

func (d indexDatabase) Write(ctx context.Context, tenant string, wait bool, fn func(auditindex.Tx) error) error {
	c, err := d.open(ctx, func(c *session) error { return c.script(beginIndexing) })
	if err != nil {
		return err
	}
	defer c.release()
	lock := tryIndexLock
	if wait {
		lock = waitForIndexLock
	}
	locked, err := collect(c, pgx.RowTo[bool], lock, int64(lockClass+1), int64(crc32.ChecksumIEEE([]byte(d.channel+tenant))>>1))
	if err != nil || !locked[0] {
		return cmp.Or(err, auditindex.ErrLocked)
	}
	if err := fn(indexTx{c}); err != nil {
		return err
	}
	return c.script(`COMMIT`)
}

type indexTx struct{ c *session }

func (t indexTx) Run(statement string, args []any, row func(auditsql.Scan) error) error {
	_, err := collect(t.c, func(r pgx.CollectableRow) (struct{}, error) { return struct{}{}, row(r.Scan) }, number(statement), args...)
	return err
}

func (t indexTx) Select(q payloadlog.Query) ([]payloadlog.Record, error) {
	return selectRecords(t.c, q)
}
