package state

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

// One step of a sweep ends at whichever it reaches first. The time for which it
// holds its locks grows with both.
const (
	SweepEntries = 1000
	SweepBytes   = 16 << 20
)

// Statements are the SQL of a [Table].
type Statements struct {
	Load, Select, Create, Replace, Delete, Sweep string
}

// NewStatements writes the SQL for a table. The expression now is the database's
// clock in Unix milliseconds, and the clause lock keeps other writers off the rows
// that a SELECT finds, if the database needs that.
func NewStatements(table, now, lock string) Statements {
	entries := `SELECT key, version, expires_ms, value FROM ` + table + ` WHERE tenant = $1 AND expires_ms > ` + now
	current := ` WHERE tenant = $1 AND key = $2 AND version = $3 AND expires_ms > ` + now
	return Statements{
		Load: entries + ` AND key = $2`,
		// SQLite would parse a statement again for each bare parameter that is bound to a LIMIT.
		Select: entries + ` AND key >= $2 AND key < $3 ORDER BY key LIMIT CAST($4 AS bigint)`,
		Create: `INSERT INTO ` + table + ` AS held (tenant, key, version, expires_ms, value) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (tenant, key) DO UPDATE SET version = $3, expires_ms = $4, value = $5 WHERE held.expires_ms <= ` + now,
		Replace: `UPDATE ` + table + ` SET version = $4, expires_ms = $5, value = $6` + current,
		Delete:  `DELETE FROM ` + table + current,
		Sweep: `DELETE FROM ` + table + ` WHERE (tenant, key) IN (
			SELECT tenant, key FROM (
				SELECT tenant, key, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS bytes_before FROM (
					SELECT tenant, key, length(value) AS size FROM ` + table + `
					WHERE expires_ms <= ` + now + ` - $1 ORDER BY expires_ms LIMIT $2 ` + lock + `
				) AS expired
			) AS summed WHERE bytes_before < $3)`,
	}
}

// A Table is a [store.State] in a SQL database.
type Table struct {
	SQL Statements
	// Read runs SQL.Load or SQL.Select, and passes each row to [ScanEntry].
	Read func(ctx context.Context, query string, args ...any) ([]store.Entry, error)
	// Write commits one statement durably, at most once, and returns how many rows it changed.
	Write func(ctx context.Context, statement string, args ...any) (int64, error)
}

// ScanEntry reads a row of [Statements.Select] into e.
func ScanEntry(scan func(dest ...any) error, e *store.Entry) error {
	var key []byte
	var expires int64
	err := scan(&key, (*int64)(&e.Version), &expires, &e.Value)
	e.Key, e.Expires = string(key), Time(expires)
	return err
}

// Load implements [store.State].
func (t Table) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	found, err := t.Read(ctx, t.SQL.Load, tenant, key)
	if len(found) == 0 || err != nil {
		return store.Entry{}, cmp.Or(err, store.ErrNotFound)
	}
	return found[0], nil
}

// Scan implements [store.State].
func (t Table) Scan(ctx context.Context, tenant, prefix string, page store.Page) ([]store.Entry, error) {
	from, to := cursor.IDs(prefix, page)
	if page.Limit <= 0 {
		page.Limit = math.MaxInt
	}
	return t.Read(ctx, t.SQL.Select, tenant, from, to, page.Limit)
}

// Swap implements [store.State].
func (t Table) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	if err := Check(key, value); err != nil {
		return 0, err
	}
	if value == nil {
		value = []byte{} // not NULL
	}
	statement, args := t.SQL.Create, []any{tenant, key}
	if old != 0 {
		statement, args = t.SQL.Replace, append(args, int64(old))
	}
	version := NewVersion()
	if err := t.writeOne(ctx, statement, append(args, int64(version), Millis(expires), value)...); err != nil {
		return 0, err
	}
	return version, nil
}

// Delete implements [store.State].
func (t Table) Delete(ctx context.Context, tenant, key string, old store.Version) error {
	return t.writeOne(ctx, t.SQL.Delete, tenant, key, int64(old))
}

func (t Table) writeOne(ctx context.Context, statement string, args ...any) error {
	n, err := t.Write(ctx, statement, args...)
	if n == 0 && err == nil {
		return store.ErrConflict
	}
	return err
}

// Sweep implements [store.State]. It leaves what expires meanwhile, or a busy
// store would keep it going for ever.
func (t Table) Sweep(ctx context.Context) (total int, err error) {
	for began := time.Now(); ; {
		n, err := t.Write(ctx, t.SQL.Sweep, time.Since(began).Milliseconds(), SweepEntries, SweepBytes)
		if n == 0 || err != nil {
			return total, err
		}
		total += int(n)
	}
}
