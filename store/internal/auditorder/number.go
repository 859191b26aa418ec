package auditorder

import (
	"cmp"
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

	deleteQueued = `DELETE FROM {schema}.mcpgov_audit_queue
		WHERE id <= (SELECT max(id) FROM (SELECT id FROM {schema}.mcpgov_audit_queue ORDER BY id LIMIT ?) AS oldest)
		RETURNING id, tenant, writes`
	advance = `INSERT INTO {schema}.mcpgov_positions AS held (tenant, latest) VALUES (?, ?)
		ON CONFLICT (tenant) DO UPDATE SET latest = held.latest + excluded.latest RETURNING latest`
	insertSegment = `INSERT INTO {schema}.mcpgov_audit_segments (tenant, last_position, last_ns, writes) VALUES (?, ?, ?, ?)`
)

// step numbers the start of the queue and of the backlogs, and reports whether there is more.
func step(tx auditsql.Runner) (more bool, err error) {
	// Backlogs are read first, so that the queue has every write that they show.
	backlogs, err := readBacklogs(tx)
	if err != nil {
		return false, err
	}
	queued, emptied, err := takeQueued(tx)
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
func takeQueued(tx auditsql.Runner) (queued map[string][]payloadlog.Write, emptied bool, err error) {
	type row struct {
		id             int64
		tenant, packed auditsql.Text
	}
	var rows []row
	var r row
	columns := []any{&r.id, &r.tenant, &r.packed}
	err = tx.Run(deleteQueued, []any{int64(rowsPerStep)}, func(scan auditsql.Scan) error {
		err := scan(columns...)
		rows = append(rows, r)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.id, b.id) })
	queued = map[string][]payloadlog.Write{}
	for _, r := range rows {
		tenant := string(r.tenant)
		if queued[tenant], err = unpack(queued[tenant], string(r.packed)); err != nil {
			return nil, false, fmt.Errorf("row %d of the queue: %w", r.id, err)
		}
	}
	return queued, len(rows) < rowsPerStep, nil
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
