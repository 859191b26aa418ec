package memory

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/recordsize"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditpack"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	maxAuditRecords = 50_000
	maxAuditBytes   = 64 << 20
)

type auditLog struct {
	mu      sync.Mutex
	records []*slot // in the order appended
	held    map[recordKey]*slot
	bytes   int
	orders  map[string]*order // by tenant
}

// A slot holds a call's record, which may be replaced.
type slot struct {
	record    auditpack.Packed
	size      int
	forgotten bool
}

type recordKey struct {
	tenant, executionID string
}

// Append implements [payloadlog.Store].
func (s *Store) Append(ctx context.Context, records []payloadlog.Record) error {
	return s.audit.append(ctx, records)
}

// AppendIntents implements [payloadlog.IntentStore], though nothing here outlasts the process.
func (s *Store) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	return s.audit.append(ctx, records)
}

func (l *auditLog) append(ctx context.Context, records []payloadlog.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range records {
		packed := auditpack.Pack(&records[i])
		r := packed.Brief() // Its texts keep nothing else alive.
		key := recordKey{r.Tenant, r.ExecutionID}
		held, replaces := l.held[key]
		switch {
		case !replaces:
			held = new(slot)
			l.records = append(l.records, held)
		case held.record.Brief().Outcome == payloadlog.OutcomeUnknown && r.Outcome != payloadlog.OutcomeUnknown:
			delete(l.held, key) // The old key is part of the intent.
			l.bytes -= held.size
		default:
			continue
		}
		held.record, held.size = packed, recordsize.Of(&records[i])
		l.held[key] = held
		l.bytes += held.size
		l.number(held, &records[i], replaces)
	}
	for len(l.records) > maxAuditRecords || l.bytes > maxAuditBytes {
		r := l.records[0].record.Brief()
		l.noteDropped(&r)
		l.forget(l.records[0], &r)
		l.records[0] = nil
		l.records = l.records[1:]
	}
	return nil
}

func (l *auditLog) forget(held *slot, r *payloadlog.Record) {
	delete(l.held, recordKey{r.Tenant, r.ExecutionID})
	l.bytes -= held.size
	held.forgotten = true
	l.orders[r.Tenant].trim()
}

// Query implements [payloadlog.Store]. It looks at every record held.
func (s *Store) Query(ctx context.Context, q payloadlog.Query) (records []payloadlog.Record, next string, err error) {
	if err := ctx.Err(); err != nil {
		return nil, "", err
	}
	var after cursor.Position
	if q.After != "" {
		if after, err = cursor.Parse(q.After); err != nil {
			return nil, "", err
		}
	}

	// Search a copy, so that calls do not wait for an operator's query.
	s.audit.mu.Lock()
	all := make([]auditpack.Packed, len(s.audit.records))
	for i, held := range s.audit.records {
		all[i] = held.record
	}
	s.audit.mu.Unlock()

	type match struct {
		at     cursor.Position
		record auditpack.Packed
	}
	var found []match
	for _, packed := range all {
		if r := packed.Brief(); matches(&q, &r) && (q.After == "" || cursor.Of(&r).Compare(after) < 0) {
			found = append(found, match{cursor.Of(&r), packed})
		}
	}
	slices.SortFunc(found, func(a, b match) int { return b.at.Compare(a.at) })
	if q.Limit > 0 && len(found) > q.Limit {
		found = found[:q.Limit]
		next = found[q.Limit-1].at.String()
	}
	for _, m := range found {
		records = append(records, read(&q, m.record))
	}
	return records, next, nil
}

// Prune implements [payloadlog.Store].
func (s *Store) Prune(ctx context.Context, before time.Time) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	l := &s.audit
	l.mu.Lock()
	defer l.mu.Unlock()
	had := len(l.records)
	l.records = slices.DeleteFunc(l.records, func(held *slot) bool {
		if r := held.record.Brief(); r.Time.Before(before) {
			l.forget(held, &r)
		}
		return held.forgotten
	})
	for _, o := range l.orders {
		o.writes = slices.DeleteFunc(o.writes, func(w write) bool { return w.slot.forgotten })
	}
	return had - len(l.records), nil
}

func matches(q *payloadlog.Query, r *payloadlog.Record) bool {
	return r.Tenant == q.Tenant &&
		(q.Since.IsZero() || !r.Time.Before(q.Since)) &&
		(q.Until.IsZero() || r.Time.Before(q.Until)) &&
		(q.Tool == "" || r.Tool == q.Tool || r.ToolID == q.Tool) &&
		(q.Client == "" || r.Client == q.Client) &&
		(q.Outcome == "" || r.Outcome == q.Outcome) &&
		(q.ExecutionID == "" || r.ExecutionID == q.ExecutionID) &&
		(q.CorrelationID == "" || r.CorrelationID == q.CorrelationID) &&
		(q.ApprovalID == "" || r.ApprovalID == q.ApprovalID) &&
		(q.Subject == "" || r.Subject == q.Subject) &&
		(q.KeyID == "" || r.KeyID == q.KeyID) &&
		(len(q.KeyIDs) == 0 || slices.Contains(q.KeyIDs, r.KeyID)) &&
		(len(q.Clients) == 0 || slices.Contains(q.Clients, r.Client)) &&
		(len(q.Outcomes) == 0 || slices.Contains(q.Outcomes, r.Outcome)) &&
		(q.PublisherIDs == nil || slices.Contains(q.PublisherIDs, r.PublisherID))
}

// read returns as much of a record as q asks for.
func read(q *payloadlog.Query, packed auditpack.Packed) payloadlog.Record {
	r := packed.Record()
	if q.OmitRequest {
		r.Request = nil
	}
	if q.OmitResponse {
		r.Response = nil
	}
	return r
}
