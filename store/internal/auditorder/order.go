// Package auditorder numbers the writes of audit records for a SQL back end.
//
// A counter in the path of a call would make replicas take turns, and a sequence would
// hand out numbers that commit out of order, or never. Instead, a trigger puts each write
// in a queue, whoever makes it. Later, one process at a time moves what the queue holds
// into segments of numbered writes, which a follower reads without touching a record.
//
// The records from before the trigger are a tenant's backlog, which is numbered in the
// same steps, oldest first.
package auditorder

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
	"github.com/mcpgov/mcpgov/store/internal/turn"
)

const (
	// selectPositions is one statement, so what it misses in the queue it has in the positions.
	selectPositions = `SELECT tenant, latest, backlog_first_ns IS NOT NULL FROM {schema}.mcpgov_positions
		UNION ALL SELECT NULL, 0, (SELECT max(id) FROM {schema}.mcpgov_audit_queue) IS NOT NULL`

	// selectSegments starts at the first one after a position, however many were pruned.
	selectSegments = `SELECT last_position, writes FROM {schema}.mcpgov_audit_segments
		WHERE tenant = ? AND last_position > ? AND last_position < ? + (
			SELECT last_position FROM {schema}.mcpgov_audit_segments WHERE tenant = ? AND last_position > ? ORDER BY last_position LIMIT 1
		) ORDER BY last_position`

	selectOldTenants = `SELECT tenant FROM {schema}.mcpgov_positions AS p
		WHERE (SELECT min(last_ns) FROM {schema}.mcpgov_audit_segments WHERE tenant = p.tenant) < ?`
	deleteSegments = `DELETE FROM {schema}.mcpgov_audit_segments WHERE tenant = ? AND last_position IN (
			SELECT last_position FROM {schema}.mcpgov_audit_segments
			WHERE tenant = ? AND last_ns < ? AND last_position + 0 <= ? ORDER BY last_ns LIMIT ?
		) RETURNING 1`
	segmentsPerDelete = 128
)

// Frequent returns the statements that following runs for each tenant or each round, in a
// Read and in a Write. They are worth keeping prepared.
func Frequent() (reads, writes []string) {
	return []string{selectPositions, selectSegments}, []string{selectPositions, selectBacklogs, advance, insertSegment}
}

// A Database is what an [Order] needs of a back end.
type Database interface {
	// Read runs fn, which needs no snapshot and may be run again.
	Read(ctx context.Context, fn func(auditsql.Runner) error) error
	// Write commits what fn does, durably, while no other process is in a Write. Each
	// statement sees what was committed before it.
	Write(ctx context.Context, fn func(auditsql.Runner) error) error
	// Dequeue deletes the queue's first rows, within a Write, and calls row with the tenant
	// and the writes of each, in order.
	Dequeue(tx auditsql.Runner, limit int, row func(auditsql.Scan) error) error
}

// An Order keeps the positions of one database. It is safe for concurrent use.
type Order struct {
	db      Database
	writing turn.Queue
}

// New returns the order of db.
func New(db Database) *Order { return &Order{db: db, writing: turn.NewQueue(1)} }

// Latest does as [payloadlog.OrderedStore] says.
func (o *Order) Latest(ctx context.Context) (positions map[string]int64, more bool, err error) {
	var unnumbered bool
	err = o.db.Read(ctx, func(tx auditsql.Runner) (err error) {
		positions, unnumbered, err = readPositions(tx)
		return err
	})
	if err == nil && unnumbered {
		err = o.write(ctx, func(tx auditsql.Runner) (err error) {
			if more, err = o.step(tx); err == nil {
				positions, _, err = readPositions(tx)
			}
			return err
		})
	}
	if err != nil {
		return nil, false, err
	}
	return positions, more, nil
}

func readPositions(tx auditsql.Runner) (positions map[string]int64, unnumbered bool, err error) {
	positions = map[string]int64{}
	err = tx.Run(selectPositions, nil, func(scan auditsql.Scan) error {
		var tenant auditsql.Text
		var latest int64
		var waiting bool
		err := scan(&tenant, &latest, &waiting)
		if unnumbered = unnumbered || waiting; latest > 0 {
			positions[string(tenant)] = latest
		}
		return err
	})
	return positions, unnumbered, err
}

// Writes does as [payloadlog.OrderedStore] says.
func (o *Order) Writes(ctx context.Context, tenant string, after int64, limit int) (writes []payloadlog.Write, err error) {
	err = o.db.Read(ctx, func(tx auditsql.Runner) error {
		var segment []payloadlog.Write
		for found := true; found && len(writes) < limit; {
			found = false
			reach := int64(min(limit-len(writes), math.MaxInt32))
			err := tx.Run(selectSegments, []any{tenant, after, reach, tenant, after}, func(scan auditsql.Scan) (err error) {
				var last int64
				var packed auditsql.Text
				if err = scan(&last, &packed); err != nil {
					return err
				}
				if segment, err = unpack(segment[:0], string(packed)); err != nil {
					return fmt.Errorf("the segment that ends at position %d: %w", last, err)
				}
				for i, w := range segment {
					if w.Position = last - int64(len(segment)-1-i); w.Position > after && len(writes) < limit {
						writes = append(writes, w)
					}
				}
				after, found = last, true
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return writes, nil
}

// Prune calls pruneRecords, and then deletes the segments that hold only their writes. It
// first numbers what is queued, so the queue stays short even if nobody follows the log.
func (o *Order) Prune(ctx context.Context, before time.Time, pruneRecords func() (int, error)) (int, error) {
	var positions map[string]int64
	var failure error
	for more := true; more; {
		positions, more, failure = o.Latest(ctx)
	}
	n, err := pruneRecords() // A full disk must not keep the records.
	if err = cmp.Or(err, failure); err != nil {
		return n, err
	}
	var tenants []string
	err = o.db.Read(ctx, func(tx auditsql.Runner) error {
		return tx.Run(selectOldTenants, []any{cursor.Nanos(before)}, func(scan auditsql.Scan) error {
			tenants = append(tenants, "")
			return scan((*auditsql.Text)(&tenants[len(tenants)-1]))
		})
	})
	for _, tenant := range tenants {
		// A later position may be that of a record which came too late to be pruned.
		args := []any{tenant, tenant, cursor.Nanos(before), positions[tenant], int64(segmentsPerDelete)}
		for deleted := segmentsPerDelete; deleted == segmentsPerDelete && err == nil; {
			deleted = 0
			err = o.write(ctx, func(tx auditsql.Runner) error {
				return tx.Run(deleteSegments, args, func(auditsql.Scan) error { deleted++; return nil })
			})
		}
	}
	return n, err
}

// write runs one transaction at a time, so that they hold one connection between them.
func (o *Order) write(ctx context.Context, fn func(auditsql.Runner) error) error {
	if err := o.writing.Take(ctx); err != nil {
		return err
	}
	defer o.writing.End()
	return o.db.Write(ctx, fn)
}
