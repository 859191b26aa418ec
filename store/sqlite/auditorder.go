package sqlite

import (
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

// Latest implements [payloadlog.OrderedStore]. It writes as an update does, so a position
// and its record survive a power cut.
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
func (s *Store) Records(ctx context.Context, q payloadlog.Query, executionIDs []string) ([]payloadlog.Record, error) {
	ids := slices.Compact(slices.Sorted(slices.Values(executionIDs)))
	records, err := s.readRecords(ctx, q, selectByID(q), list(ids), q.Tenant)
	return records, wrap("read audit records", err)
}

// selectByID has a CROSS JOIN, which keeps the planner from passing over all the tenant's records.
func selectByID(q payloadlog.Query) string {
	return `SELECT ` + auditsql.Columns(q) + ` FROM json_each(?) CROSS JOIN mcpgov_audit WHERE execution_id = ` + listed + ` AND tenant = ?`
}

// An orderDatabase is an [auditorder.Database].
type orderDatabase struct{ *Store }

func (d orderDatabase) Read(ctx context.Context, fn func(auditsql.Runner) error) error {
	return indexDatabase(d).Read(ctx, func(tx auditindex.Tx) error { return fn(tx) })
}

func (d orderDatabase) Write(ctx context.Context, fn func(auditsql.Runner) error) error {
	return d.write(ctx, &d.updates, func(t *transaction) error {
		if err := fn(indexTx{t}); err != nil {
			return err
		}
		return t.commit()
	})
}

// Dequeue needs no RETURNING, which is slow, since nothing is appended meanwhile.
func (orderDatabase) Dequeue(tx auditsql.Runner, limit int, row func(auditsql.Scan) error) error {
	const first = ` FROM mcpgov_audit_queue ORDER BY id LIMIT ?`
	var n int
	err := tx.Run(`SELECT tenant, writes`+first, []any{limit}, func(scan auditsql.Scan) error { n++; return row(scan) })
	switch {
	case err != nil:
		return err
	case n < limit:
		return tx.Run(`DELETE FROM mcpgov_audit_queue`, nil, nil) // by the page, not by the row
	}
	return tx.Run(`DELETE FROM mcpgov_audit_queue WHERE id <= (SELECT id`+first+` OFFSET ?)`, []any{1, limit - 1}, nil)
}
