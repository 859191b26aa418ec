// Package auditsql maps audit records to rows, and their queries to SQL, for the
// back ends that share one table layout.
package auditsql

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	// columns are a record's, in the order of [AppendValues] and [Scan].
	columns = key + `, ` + others
	key     = `tenant, execution_id`
	others  = `time_ns, correlation_id, client, key_id, subject, tool, tool_id,
		publisher_id, outcome, reason, status, duration_ns, revision, sent, approval_id,
		request_size, request_truncated, request, response_size, response_truncated, response`
	// Width is the number of columns.
	Width = 23
)

// Insert returns the statement that adds n records, with ? for each value. Of
// those that the table already holds, it replaces the intents and skips the rest.
func Insert(table string, n int) string {
	return insert(table, n) + replaceIntent
}

var replaceIntent = ` ON CONFLICT (` + key + `) DO UPDATE SET (` + others + `) = (excluded.` +
	strings.Join(strings.Fields(others), ` excluded.`) + `) WHERE held.outcome = '` + string(payloadlog.OutcomeUnknown) + `'`

// InsertIntents is [Insert], except that it skips all that the table holds.
func InsertIntents(table string, n int) string {
	return insert(table, n) + ` ON CONFLICT DO NOTHING`
}

func insert(table string, n int) string {
	row := `(?` + strings.Repeat(`, ?`, Width-1) + `)`
	return `INSERT INTO ` + table + ` AS held (` + columns + `) VALUES ` + row + strings.Repeat(`, `+row, n-1)
}

// AppendValues appends r's values, each a string, an int64, a bool or nil.
func AppendValues(args []any, r *payloadlog.Record) []any {
	args = append(args, r.Tenant, r.ExecutionID, cursor.Nanos(r.Time), r.CorrelationID, r.Client, r.KeyID, r.Subject,
		r.Tool, r.ToolID, r.PublisherID, string(r.Outcome), r.Reason, int64(r.Status), int64(r.Duration), r.Revision)
	if r.Sent == nil {
		args = append(args, nil)
	} else {
		args = append(args, *r.Sent)
	}
	if r.ApprovalID == "" {
		args = append(args, nil)
	} else {
		args = append(args, r.ApprovalID)
	}
	for _, p := range [...]*payloadlog.Payload{r.Request, r.Response} {
		if p == nil {
			args = append(args, nil, nil, nil)
		} else {
			args = append(args, int64(p.Size), p.Truncated, p.Text)
		}
	}
	return args
}

// Scan reads a row into r. Its text may be stored as text or as bytes.
func Scan(scan func(dest ...any) error, r *payloadlog.Record) error {
	var nanos, duration int64
	var request, response nullPayload
	err := scan((*Text)(&r.Tenant), (*Text)(&r.ExecutionID), &nanos, (*Text)(&r.CorrelationID), (*Text)(&r.Client),
		(*Text)(&r.KeyID), (*Text)(&r.Subject), (*Text)(&r.Tool), (*Text)(&r.ToolID), (*Text)(&r.PublisherID),
		(*Text)(&r.Outcome), (*Text)(&r.Reason), &r.Status, &duration, &r.Revision, &r.Sent, (*Text)(&r.ApprovalID),
		&request.size, &request.truncated, &request.text, &response.size, &response.truncated, &response.text)
	r.Time, r.Duration = time.Unix(0, nanos).UTC(), time.Duration(duration)
	r.Request, r.Response = request.payload(), response.payload()
	return err
}

// Text scans a column of text or of bytes. NULL is empty.
type Text string

// Scan implements [sql.Scanner].
func (t *Text) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		*t = ""
	case string:
		*t = Text(src)
	case []byte:
		*t = Text(src)
	default:
		return fmt.Errorf("a column of text holds a %T", src)
	}
	return nil
}

type nullPayload struct {
	size      sql.Null[int]
	truncated sql.Null[bool]
	text      Text
}

func (p nullPayload) payload() *payloadlog.Payload {
	if !p.size.Valid {
		return nil
	}
	return &payloadlog.Payload{Text: string(p.text), Size: p.size.V, Truncated: p.truncated.V}
}

// Select returns the statement for q, with ? for each argument. Pass its rows to
// [Page]. The number of parameters is limited, so the condition amongPublishers
// takes q.PublisherIDs as one: publishers.
func Select(table string, q payloadlog.Query, amongPublishers string, publishers any) (query string, args []any, err error) {
	query, args = `SELECT `+columns+` FROM `+table+` WHERE tenant = ?`, []any{q.Tenant}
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
	where(q.ApprovalID != "", `approval_id = ?`, q.ApprovalID)
	where(q.PublisherIDs != nil, amongPublishers, publishers)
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
		args = append(args, int64(max(q.Limit+1, q.Limit))) // one more shows whether there is a next page
	}
	return query, args, nil
}

// Page cuts what [Select] found to q's limit, and gives the next page's cursor.
func Page(found []payloadlog.Record, q payloadlog.Query) (records []payloadlog.Record, next string) {
	if q.Limit <= 0 || len(found) <= q.Limit {
		return found, ""
	}
	return found[:q.Limit], cursor.Of(&found[q.Limit-1]).String()
}

// Prune calls step, which deletes up to limit records in one transaction, until
// it finds fewer or fails. It returns how many were deleted.
func Prune(step func(limit int) (int64, error)) (total int, err error) {
	const limit = 1000
	for {
		n, err := step(limit)
		if err != nil {
			return total, err
		}
		if total += int(n); n < limit {
			return total, nil
		}
	}
}
