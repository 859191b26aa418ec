package auditorder

import (
	"fmt"
	"math"
	"slices"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

const (
	// rowsPerStep bounds how long a step holds its lock: it reads as many rows of the
	// queue, and about as many records of backlogs.
	rowsPerStep = 4096
	// segmentWrites is the most writes in a segment, which is read and pruned whole.
	segmentWrites = 256

	advance = `INSERT INTO {schema}.mcpgov_positions AS held (tenant, latest) VALUES (?, ?)
		ON CONFLICT (tenant) DO UPDATE SET latest = held.latest + excluded.latest RETURNING latest`
	insertSegment = `INSERT INTO {schema}.mcpgov_audit_segments (tenant, last_position, last_ns, writes) VALUES (?, ?, ?, ?)`
)

// step numbers the start of the queue and of the backlogs, and reports whether there is more.
func (o *Order) step(tx auditsql.Runner) (more bool, err error) {
	// Backlogs are read first, so that the queue has every write that they show.
	backlogs, err := readBacklogs(tx)
	if err != nil {
		return false, err
	}
	queued, emptied, err := o.takeQueued(tx)
	if err != nil {
		return false, err
	}
	more = !emptied
	for _, b := range backlogs {
		if !emptied {
			b.page = nil // The rest of the queue may have writes of its records.
		}
		queued[b.tenant] = b.withoutOwn(queued[b.tenant])
		if err := b.numberPage(tx); err != nil {
			return false, err
		}
		more = more || !b.ends()
	}
	for tenant, writes := range queued {
		if err := number(tx, tenant, writes); err != nil {
			return false, err
		}
	}
	return more, nil
}

// takeQueued deletes the oldest rows of the queue, and returns their writes by tenant.
func (o *Order) takeQueued(tx auditsql.Runner) (queued map[string][]payloadlog.Write, emptied bool, err error) {
	queued = map[string][]payloadlog.Write{}
	var tenant, packed auditsql.Text
	columns, rows := []any{&tenant, &packed}, 0
	err = o.db.Dequeue(tx, rowsPerStep, func(scan auditsql.Scan) (err error) {
		rows++
		if err = scan(columns...); err == nil {
			queued[string(tenant)], err = unpack(queued[string(tenant)], string(packed))
		}
		return err
	})
	if err != nil {
		return nil, false, fmt.Errorf("read the queue: %w", err)
	}
	return queued, rows < rowsPerStep, nil
}

// number gives writes their tenant's next positions.
func number(tx auditsql.Runner, tenant string, writes []payloadlog.Write) error {
	if len(writes) == 0 {
		return nil
	}
	var position int64
	if err := tx.Run(advance, []any{tenant, int64(len(writes))}, func(scan auditsql.Scan) error { return scan(&position) }); err != nil {
		return err
	}
	position -= int64(len(writes))
	var packed []byte
	for segment := range slices.Chunk(writes, segmentWrites) {
		packed = packed[:0]
		newest := int64(math.MinInt64)
		for i := range segment {
			packed, newest = pack(packed, &segment[i]), max(newest, segment[i].Time.UnixNano())
		}
		position += int64(len(segment))
		if err := tx.Run(insertSegment, []any{tenant, position, newest, packed}, nil); err != nil {
			return err
		}
	}
	return nil
}
