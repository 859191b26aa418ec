package postgres

import (
	"context"
	"hash/crc32"
	"slices"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

// lockOrder waits for the lock, and has the commit wait for the disk.
const lockOrder = `SELECT pg_advisory_xact_lock($1::int, $2::int), ` + commitToDisk

// Latest implements [payloadlog.OrderedStore]. It waits for the disk even where
// synchronous_commit is off, so a position and its record survive a power cut.
func (s *Store) Latest(ctx context.Context) (positions map[string]int64, more bool, err error) {
	positions, more, err = s.order.Latest(ctx)
	return positions, more, wrap("number audit records", err)
}

// Writes implements [payloadlog.OrderedStore].
func (s *Store) Writes(ctx context.Context, tenant string, after int64, limit int) ([]payloadlog.Write, error) {
	writes, err := s.order.Writes(ctx, tenant, after, limit)
	return writes, wrap("read the order of audit records", err)
}

// Records implements [payloadlog.OrderedStore].
func (s *Store) Records(ctx context.Context, q payloadlog.Query, executionIDs []string) (records []payloadlog.Record, err error) {
	// Given = ANY, a planner with old statistics would pass over all the tenant's records.
	query := `SELECT found.* FROM unnest($1) AS wanted (id), LATERAL (
		SELECT ` + auditsql.Columns(q) + ` FROM ` + auditTable + ` WHERE tenant = $2 AND execution_id = id OFFSET 0) AS found`
	ids := list(slices.Compact(slices.Sorted(slices.Values(executionIDs))))
	err = s.readInOrder(ctx, func(c *session) (err error) {
		records, err = collectRecords(c, q, query, ids, q.Tenant)
		return err
	})
	return records, wrap("read audit records", err)
}

// An orderDatabase is an [auditorder.Database].
type orderDatabase struct{ *Store }

func (d orderDatabase) Read(ctx context.Context, fn func(auditsql.Runner) error) error {
	return d.do(ctx, func(c *session) error { return fn(indexTx{c}) })
}

func (d orderDatabase) Write(ctx context.Context, fn func(auditsql.Runner) error) error {
	c, err := d.open(ctx, func(c *session) error { return c.script(beginWrite + inIndexOrder) })
	if err != nil {
		return err
	}
	defer c.release()
	if _, err := c.exec(lockOrder, int64(lockClass+2), int64(crc32.ChecksumIEEE([]byte(d.channel))>>1)); err != nil {
		return err
	}
	if err := fn(indexTx{c}); err != nil {
		return err
	}
	return c.script(`COMMIT`)
}

// Dequeue is one statement, since a row with a lower ID may be committed at any time.
func (orderDatabase) Dequeue(tx auditsql.Runner, limit int, row func(auditsql.Scan) error) error {
	return tx.Run(`WITH taken AS (
			DELETE FROM {schema}.mcpgov_audit_queue
			WHERE id <= (SELECT max(id) FROM (SELECT id FROM {schema}.mcpgov_audit_queue ORDER BY id LIMIT ?) AS oldest)
			RETURNING *
		) SELECT tenant, writes FROM taken ORDER BY id`, []any{int64(limit)}, row)
}
