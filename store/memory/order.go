package memory

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditpack"
)

// An order is the writes of one tenant's records.
type order struct {
	latest int64
	writes []write
	// droppedBefore is later than each record that was dropped for room.
	droppedBefore time.Time
}

type write struct {
	position int64
	replaces bool
	slot     *slot
	// intent is nil unless the write was that of one, which the slot may no longer hold.
	intent *payloadlog.Write
}

func (w write) read() payloadlog.Write {
	if w.intent != nil {
		return *w.intent
	}
	r := w.slot.record.Brief()
	return payloadlog.Write{Position: w.position, ExecutionID: r.ExecutionID, Time: r.Time, Seal: r.Seal, Replaces: w.replaces}
}

// number notes the write of r, which a slot now holds.
func (l *auditLog) number(held *slot, r *payloadlog.Record, replaces bool) {
	o := l.orders[r.Tenant]
	if o == nil {
		o = new(order)
		l.orders[r.Tenant] = o
	}
	o.latest++
	w := write{position: o.latest, replaces: replaces, slot: held}
	if r.Outcome == payloadlog.OutcomeUnknown {
		w.intent = &payloadlog.Write{Position: o.latest, ExecutionID: r.ExecutionID, Time: r.Time.UTC(), Seal: r.Seal, Intent: true}
	}
	o.writes = append(o.writes, w)
}

// trim drops the first writes, as far as their records are gone.
func (o *order) trim() {
	for len(o.writes) > 0 && o.writes[0].slot.forgotten {
		o.writes[0] = write{}
		o.writes = o.writes[1:]
	}
}

func (l *auditLog) noteDropped(r *payloadlog.Record) {
	if o := l.orders[r.Tenant]; !r.Time.Before(o.droppedBefore) {
		o.droppedBefore = r.Time.Add(time.Nanosecond)
	}
}

// DroppedBefore returns a time that is later than each of a tenant's records that the store
// has dropped for room, or zero if there is none. A ledger takes it for retention.
func (s *Store) DroppedBefore(tenant string) time.Time {
	s.audit.mu.Lock()
	defer s.audit.mu.Unlock()
	if o := s.audit.orders[tenant]; o != nil {
		return o.droppedBefore
	}
	return time.Time{}
}

// Latest implements [payloadlog.OrderedStore]. Writes are numbered as they are made.
func (s *Store) Latest(ctx context.Context) (positions map[string]int64, more bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	s.audit.mu.Lock()
	defer s.audit.mu.Unlock()
	positions = make(map[string]int64, len(s.audit.orders))
	for tenant, o := range s.audit.orders {
		positions[tenant] = o.latest
	}
	return positions, false, nil
}

// Writes implements [payloadlog.OrderedStore]. It may also leave out those of the records
// that were dropped for room.
func (s *Store) Writes(ctx context.Context, tenant string, after int64, limit int) (writes []payloadlog.Write, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.audit.mu.Lock()
	defer s.audit.mu.Unlock()
	if o := s.audit.orders[tenant]; o != nil {
		first := sort.Search(len(o.writes), func(i int) bool { return o.writes[i].position > after })
		found := o.writes[first:][:max(0, min(limit, len(o.writes)-first))]
		writes = slices.Grow(writes, len(found))
		for _, w := range found {
			writes = append(writes, w.read())
		}
	}
	return writes, nil
}

// Records implements [payloadlog.OrderedStore].
func (s *Store) Records(ctx context.Context, q payloadlog.Query, executionIDs []string) (records []payloadlog.Record, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	records = slices.Grow(records, len(executionIDs))
	for _, id := range slices.Compact(slices.Sorted(slices.Values(executionIDs))) {
		if packed, ok := s.audit.find(recordKey{q.Tenant, id}); ok {
			records = append(records, read(&q, packed))
		}
	}
	return records, nil
}

// find locks for one record at a time, so that calls do not wait.
func (l *auditLog) find(key recordKey) (_ auditpack.Packed, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if held := l.held[key]; held != nil {
		return held.record, true
	}
	return "", false
}
