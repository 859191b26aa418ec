package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

// collectRecords runs a query that selects the [auditsql.Columns] for q.
func collectRecords(c *session, q payloadlog.Query, query string, args ...any) ([]payloadlog.Record, error) {
	ctx, cancel := context.WithTimeout(c.ctx, waitLimit)
	defer cancel()
	rows, err := c.query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return auditsql.Collect(&binaryRows{Rows: rows}, q)
}

// binaryRows are [auditsql.Rows] of bytea, bigint and boolean, in the binary format.
type binaryRows struct {
	pgx.Rows
	values [][]byte // the rest of the row
}

func (r *binaryRows) Next() bool {
	more := r.Rows.Next()
	r.values = r.RawValues()
	return more
}

func (r *binaryRows) take() (value []byte) {
	value, r.values = r.values[0], r.values[1:]
	return value
}

func (r *binaryRows) Text() string { return string(r.take()) }

func (r *binaryRows) Int() (n int64, valid bool) {
	value := r.take()
	for _, b := range value {
		n = n<<8 | int64(b)
	}
	return n, value != nil
}
