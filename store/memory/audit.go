package memory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/recordsize"
	"github.com/mcpgov/mcpgov/payloadlog"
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

// A slot holds a call's record, which may be replaced but is never modified.
type slot struct {
	atomic.Pointer[payloadlog.Record]
	forgotten bool // guarded by the log's lock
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
	for _, r := range records {
		key := recordKey{r.Tenant, r.ExecutionID}
		held, replaces := l.held[key]
		switch {
		case !replaces:
			held = new(slot)
			l.held[key], l.records = held, append(l.records, held)
		case held.Load().Outcome == payloadlog.OutcomeUnknown && r.Outcome != payloadlog.OutcomeUnknown:
			l.bytes -= recordsize.Of(held.Load())
		default:
			continue
		}
		held.Store(new(clone(r)))
		l.bytes += recordsize.Of(&r)
		l.number(held, replaces)
	}
	for len(l.records) > maxAuditRecords || l.bytes > maxAuditBytes {
		l.noteDropped(l.records[0].Load())
		l.forget(l.records[0])
		l.records[0] = nil
		l.records = l.records[1:]
	}
	return nil
}

func (l *auditLog) forget(held *slot) {
	r := held.Load()
	delete(l.held, recordKey{r.Tenant, r.ExecutionID})
	l.bytes -= recordsize.Of(r)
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
	slots := slices.Clone(s.audit.records)
	s.audit.mu.Unlock()

	var found []*payloadlog.Record
	for _, held := range slots {
		if r := held.Load(); matches(&q, r) && (q.After == "" || cursor.Of(r).Compare(after) < 0) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *payloadlog.Record) int { return cursor.Of(b).Compare(cursor.Of(a)) })
	if q.Limit > 0 && len(found) > q.Limit {
		found = found[:q.Limit]
		next = cursor.Of(found[q.Limit-1]).String()
	}
	for _, r := range found {
		records = append(records, read(&q, *r))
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
		if held.Load().Time.Before(before) {
			l.forget(held)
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

// read returns a copy of as much of r as q asks for.
func read(q *payloadlog.Query, r payloadlog.Record) payloadlog.Record {
	if q.OmitRequest {
		r.Request = nil
	}
	if q.OmitResponse {
		r.Response = nil
	}
	return clone(r)
}

func clone(r payloadlog.Record) payloadlog.Record {
	r.Time = r.Time.UTC() // without its monotonic reading, which would disagree with cursors
	if r.Sent != nil {
		r.Sent = new(*r.Sent)
	}
	if c := r.Claims; c != nil {
		r.Claims = &payloadlog.Claims{
			Roles: slices.Clone(c.Roles), Scopes: slices.Clone(c.Scopes), Groups: slices.Clone(c.Groups),
			Custom: maps.Clone(c.Custom), Omitted: slices.Clone(c.Omitted), Withheld: slices.Clone(c.Withheld),
		}
		for name, values := range c.Custom {
			r.Claims.Custom[name] = slices.Clone(values)
		}
	}
	if r.Request != nil {
		r.Request = new(*r.Request)
	}
	if r.Response != nil {
		r.Response = new(*r.Response)
	}
	return r
}
