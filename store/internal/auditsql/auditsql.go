// Package auditsql maps audit records to rows, and their queries to SQL, for the
// back ends that share one table layout.
package auditsql

import (
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditpack"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	// columns are a record's, in the order of [AppendValues].
	columns = key + `, ` + others
	key     = `tenant, execution_id`
	others  = facts + `, ` + request + `, ` + response
	facts   = `detail, seal, time_ns, correlation_id, client, key_id, subject, tool, tool_id,
		publisher_id, outcome, reason, status, duration_ns, revision, sent, approval_id`
	request  = `request_size, request_truncated, request`
	response = `response_size, response_truncated, response`
	// Width is the number of columns.
	Width = 25
)

// Insert returns the statement that adds n records, with ? for each value. Of
// those that the table already holds, it replaces the intents with outcomes and skips the rest.
func Insert(table string, n int) string {
	row := `(?` + strings.Repeat(`, ?`, Width-1) + `)`
	return `INSERT INTO ` + table + ` AS held (` + columns + `) VALUES ` + row + strings.Repeat(`, `+row, n-1) + replaceIntent
}

const unknown = `'` + string(payloadlog.OutcomeUnknown) + `'`

var replaceIntent = ` ON CONFLICT (` + key + `) DO UPDATE SET (` + others + `) = (excluded.` +
	strings.Join(strings.Fields(others), ` excluded.`) + `) WHERE held.outcome = ` + unknown + ` AND excluded.outcome <> ` + unknown

// AppendValues appends r's values, each a string, bytes, an int64, a bool or nil.
func AppendValues(args []any, r *payloadlog.Record) []any {
	args = append(args, r.Tenant, r.ExecutionID, orNull(auditpack.AppendDetail(make([]byte, 0, 128), r)), orNull([]byte(r.Seal)))
	args = append(args, cursor.Nanos(r.Time), r.CorrelationID, r.Client, r.KeyID, r.Subject,
		r.Tool, r.ToolID, r.PublisherID, string(r.Outcome), r.Reason, int64(r.Status), int64(r.Duration), r.Revision)
	if r.Sent == nil {
		args = append(args, nil)
	} else {
		args = append(args, *r.Sent)
	}
	args = append(args, orNull(r.ApprovalID))
	for _, p := range [...]*payloadlog.Payload{r.Request, r.Response} {
		if p == nil {
			args = append(args, nil, nil, nil)
		} else {
			args = append(args, int64(p.Size), p.Truncated, p.Text)
		}
	}
	return args
}

func orNull[T string | []byte](value T) any {
	if len(value) == 0 {
		return nil
	}
	return value
}

// An Among returns the condition that a column has one of some values. The number of
// parameters is limited, so it takes them as one argument.
type Among func(column string, values []string) (condition string, arg any)

// Select returns the statement for q, with ? for each argument. Pass its rows to
// [Collect], and then to [Page].
func Select(table string, q payloadlog.Query, among Among) (query string, args []any, err error) {
	query, args = `SELECT `+Columns(q)+` FROM `+table+` WHERE tenant = ?`, []any{q.Tenant}
	where := func(set bool, condition string, values ...any) {
		if set {
			query += " AND " + condition
			args = append(args, values...)
		}
	}
	whereAmong := func(set bool, column string, values []string) {
		if set {
			condition, arg := among(column, values)
			where(true, condition, arg)
		}
	}
	outcomes := make([]string, len(q.Outcomes))
	for i, outcome := range q.Outcomes {
		outcomes[i] = string(outcome)
	}
	where(!q.Since.IsZero(), `time_ns >= ?`, cursor.Nanos(q.Since))
	where(q.Tool != "", `? IN (tool, tool_id)`, q.Tool)
	where(q.Client != "", `client = ?`, q.Client)
	where(q.Outcome != "", `outcome = ?`, string(q.Outcome))
	where(q.ExecutionID != "", `execution_id = ?`, q.ExecutionID)
	where(q.CorrelationID != "", `correlation_id = ?`, q.CorrelationID)
	where(q.ApprovalID != "", `approval_id = ?`, q.ApprovalID)
	where(q.Subject != "", `subject = ?`, q.Subject)
	where(q.KeyID != "", `key_id = ?`, q.KeyID)
	whereAmong(len(q.KeyIDs) > 0, `key_id`, q.KeyIDs)
	whereAmong(len(q.Clients) > 0, `client`, q.Clients)
	whereAmong(len(outcomes) > 0, `outcome`, outcomes)
	whereAmong(q.PublisherIDs != nil, `publisher_id`, q.PublisherIDs)

	var after cursor.Position
	if q.After != "" {
		if after, err = cursor.Parse(q.After); err != nil {
			return "", nil, err
		}
	}
	// Only the lower of two upper bounds, since a database may seek to the other.
	if until := cursor.Nanos(q.Until); q.After != "" && (q.Until.IsZero() || after.Nanos < until) {
		where(true, `(time_ns, execution_id) < (?, ?)`, after.Nanos, after.ExecutionID)
	} else {
		where(!q.Until.IsZero(), `time_ns < ?`, until)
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
