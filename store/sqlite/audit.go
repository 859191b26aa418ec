package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	recordColumns = `tenant, execution_id, time_ns, correlation_id, client, key_id, subject, tool, tool_id,
		publisher_id, outcome, reason, status, duration_ns, revision,
		request_size, request_truncated, request, response_size, response_truncated, response`
	insertRecord = `INSERT INTO mcpgov_audit (` + recordColumns + `)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`

	// deleteRecords hops from tenant to tenant, so that it needs no index of its own.
	deleteRecords = `WITH RECURSIVE tenants (name) AS (
			SELECT min(tenant) FROM mcpgov_audit
			UNION ALL
			SELECT (SELECT min(tenant) FROM mcpgov_audit WHERE tenant > name) FROM tenants WHERE name IS NOT NULL
		)
		DELETE FROM mcpgov_audit WHERE rowid IN (
			SELECT rowid FROM mcpgov_audit WHERE tenant IN tenants AND time_ns < ? LIMIT ?
		)`
	pruneStep = 1000
)

// Append implements [payloadlog.Store].
func (s *Store) Append(ctx context.Context, records []payloadlog.Record) error {
	return s.write(ctx, &s.appends, func(t *transaction) error {
		args := make([]any, 0, 21)
		for i := range records {
			if _, err := t.exec(insertRecord, appendRecord(args, &records[i])...); err != nil {
				return wrap("append audit records", err)
			}
		}
		return wrap("append audit records", t.commit())
	})
}

// Query implements [payloadlog.Store]. The time bounds and ExecutionID use an
// index; the other fields filter the tenant's records within those bounds.
func (s *Store) Query(ctx context.Context, q payloadlog.Query) (records []payloadlog.Record, next string, err error) {
	query, args, err := selectRecords(q)
	if err != nil {
		return nil, "", err
	}
	if err := retry(ctx, func() error {
		rows, err := s.reads.db.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		records, err = collect(rows, func(r *payloadlog.Record) error { return scanRecord(rows, r) })
		return err
	}); err != nil {
		return nil, "", wrap("query audit records", err)
	}
	if q.Limit > 0 && len(records) > q.Limit {
		records = records[:q.Limit]
		next = cursor.Of(&records[q.Limit-1]).String()
	}
	return records, next, nil
}

// Prune implements [payloadlog.Store]. It deletes in small transactions, so that
// calls go on meanwhile. With an error, it returns how many it had deleted.
func (s *Store) Prune(ctx context.Context, before time.Time) (int, error) {
	for total := 0; ; {
		var n int64
		if err := s.write(ctx, &s.appends, func(t *transaction) (err error) {
			if n, err = t.exec(deleteRecords, cursor.Nanos(before), pruneStep); err == nil {
				err = t.commit()
			}
			return wrap("prune audit records", err)
		}); err != nil {
			return total, err
		}
		if total += int(n); n < pruneStep {
			return total, nil
		}
	}
}

func selectRecords(q payloadlog.Query) (query string, args []any, err error) {
	query, args = `SELECT `+recordColumns+` FROM mcpgov_audit WHERE tenant = ?`, []any{q.Tenant}
	where := func(set bool, condition string, values ...any) {
		if set {
			query += " AND " + condition
			args = append(args, values...)
		}
	}
	where(!q.Since.IsZero(), `time_ns >= ?`, cursor.Nanos(q.Since))
	where(!q.Until.IsZero(), `time_ns < ?`, cursor.Nanos(q.Until))
	where(q.Tool != "", `? IN (tool, tool_id)`, q.Tool)
	where(q.Client != "", `client = ?`, q.Client)
	where(q.Outcome != "", `outcome = ?`, string(q.Outcome))
	where(q.ExecutionID != "", `execution_id = ?`, q.ExecutionID)
	where(q.CorrelationID != "", `correlation_id = ?`, q.CorrelationID)

	// As one parameter, since their number is limited.
	publishers, err := json.Marshal(q.PublisherIDs)
	if err != nil {
		return "", nil, err
	}
	where(q.PublisherIDs != nil, `publisher_id IN (SELECT value FROM json_each(?))`, string(publishers))

	if q.After != "" {
		after, err := cursor.Parse(q.After)
		if err != nil {
			return "", nil, err
		}
		where(true, `(time_ns, execution_id) < (?, ?)`, after.Nanos, after.ExecutionID)
	}
	query += ` ORDER BY time_ns DESC, execution_id DESC`
	if q.Limit > 0 {
		query += ` LIMIT ?`
		args = append(args, max(q.Limit+1, q.Limit)) // one more shows whether there is a next page
	}
	return query, args, nil
}

// appendRecord appends r's values in the order of recordColumns.
func appendRecord(args []any, r *payloadlog.Record) []any {
	args = append(args, r.Tenant, r.ExecutionID, cursor.Nanos(r.Time), r.CorrelationID, r.Client, r.KeyID, r.Subject,
		r.Tool, r.ToolID, r.PublisherID, string(r.Outcome), r.Reason, int64(r.Status), int64(r.Duration), r.Revision)
	for _, p := range [...]*payloadlog.Payload{r.Request, r.Response} {
		if p == nil {
			args = append(args, nil, nil, nil)
		} else {
			args = append(args, int64(p.Size), p.Truncated, p.Text)
		}
	}
	return args
}

func scanRecord(rows *sql.Rows, r *payloadlog.Record) error {
	var nanos int64
	var request, response nullPayload
	err := rows.Scan(&r.Tenant, &r.ExecutionID, &nanos, &r.CorrelationID, &r.Client, &r.KeyID, &r.Subject,
		&r.Tool, &r.ToolID, &r.PublisherID, &r.Outcome, &r.Reason, &r.Status, &r.Duration, &r.Revision,
		&request.size, &request.truncated, &request.text, &response.size, &response.truncated, &response.text)
	r.Time, r.Request, r.Response = time.Unix(0, nanos).UTC(), request.payload(), response.payload()
	return err
}

type nullPayload struct {
	size      sql.Null[int]
	truncated sql.Null[bool]
	text      sql.Null[string]
}

func (p nullPayload) payload() *payloadlog.Payload {
	if !p.size.Valid {
		return nil
	}
	return &payloadlog.Payload{Text: p.text.V, Size: p.size.V, Truncated: p.truncated.V}
}
