package auditsql

import (
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditpack"
)

// A Runner runs statements that have ? for each argument, and {schema}. before each table.
type Runner interface {
	// Run calls row for each row that a statement returns.
	Run(statement string, args []any, row func(Scan) error) error
}

// A Scan copies the columns of a row to dest.
type Scan = func(dest ...any) error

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

// Columns returns what to select of the records for q, in the order in which [Collect] reads.
func Columns(q payloadlog.Query) string {
	selected := `execution_id, ` + facts
	if !q.OmitRequest {
		selected += `, ` + request
	}
	if !q.OmitResponse {
		selected += `, ` + response
	}
	return selected
}

// Rows give their columns one after another, as the driver has them. Millions of records
// are read this way, which a Scan would convert by reflection.
type Rows interface {
	// Next moves to the first column of the next row.
	Next() bool
	// Text returns a column of text or of bytes. NULL is empty.
	Text() string
	// Int returns a column of integers, or of booleans as 0 and 1, unless it is NULL.
	Int() (n int64, valid bool)
	Err() error
}

// Collect returns the records of rows, which have the [Columns] for q.
func Collect(rows Rows, q payloadlog.Query) (records []payloadlog.Record, err error) {
	const few, many = 64, 1 << 14
	for rows.Next() {
		if n := len(records); n >= few && n == cap(records) { // Records are large to copy.
			records = slices.Grow(records, max(n, min(q.Limit, many)+1-n))
		}
		records = append(records, payloadlog.Record{})
		read(rows, &q, &records[len(records)-1])
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return records, nil
}

func read(row Rows, q *payloadlog.Query, r *payloadlog.Record) {
	number := func() int64 { n, _ := row.Int(); return n }
	id := row.Text()
	// One damaged row must not hide the others. It says nothing of its detail, as an old one.
	if !auditpack.ReadDetail(row.Text(), r) {
		*r = payloadlog.Record{}
	}
	r.Tenant, r.ExecutionID, r.Seal, r.Time = q.Tenant, id, row.Text(), time.Unix(0, number()).UTC()
	r.CorrelationID, r.Client, r.KeyID, r.Subject = row.Text(), row.Text(), row.Text(), row.Text()
	r.Tool, r.ToolID, r.PublisherID, r.Outcome, r.Reason = row.Text(), row.Text(), row.Text(), payloadlog.Outcome(row.Text()), row.Text()
	r.Status, r.Duration, r.Revision = int(number()), time.Duration(number()), number()
	if sent, valid := row.Int(); valid {
		r.Sent = new(sent != 0)
	}
	r.ApprovalID = row.Text()
	if !q.OmitRequest {
		r.Request = readPayload(row)
	}
	if !q.OmitResponse {
		r.Response = readPayload(row)
	}
}

func readPayload(row Rows) *payloadlog.Payload {
	size, captured := row.Int()
	truncated, _ := row.Int()
	if text := row.Text(); captured {
		return &payloadlog.Payload{Text: text, Size: int(size), Truncated: truncated != 0}
	}
	return nil
}

// CollectSQL is [Collect] for the rows of a SQLite driver, which it closes.
func CollectSQL(rows *sql.Rows, q payloadlog.Query) ([]payloadlog.Record, error) {
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	r := &sqlRows{rows: rows, values: make([]any, len(names))}
	for i := range r.values {
		r.dest = append(r.dest, &r.values[i])
	}
	return Collect(r, q)
}

// sqlRows rely on a STRICT table for the types of their values.
type sqlRows struct {
	rows         *sql.Rows
	values, dest []any
	column       int
	err          error
}

func (r *sqlRows) Next() bool {
	if r.err != nil || !r.rows.Next() {
		return false
	}
	r.column, r.err = 0, r.rows.Scan(r.dest...)
	return r.err == nil
}

func (r *sqlRows) take() any {
	r.column++
	return r.values[r.column-1]
}

func (r *sqlRows) Text() string {
	var text Text
	if err := text.Scan(r.take()); err != nil {
		r.err = err
	}
	return string(text)
}

func (r *sqlRows) Int() (int64, bool) {
	n, valid := r.take().(int64)
	return n, valid
}

func (r *sqlRows) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.rows.Err()
}
