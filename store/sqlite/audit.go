package sqlite

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	auditTable = `mcpgov_audit`

	// deleteRecords hops from tenant to tenant, so that it needs no index of its own.
	deleteRecords = `WITH RECURSIVE tenants (name) AS (
			SELECT min(tenant) FROM mcpgov_audit
			UNION ALL
			SELECT (SELECT min(tenant) FROM mcpgov_audit WHERE tenant > name) FROM tenants WHERE name IS NOT NULL
		)
		DELETE FROM mcpgov_audit WHERE rowid IN (
			SELECT rowid FROM mcpgov_audit WHERE tenant IN tenants AND time_ns < ? LIMIT ?
		)`
)

// Append implements [payloadlog.Store].
func (s *Store) Append(ctx context.Context, records []payloadlog.Record) error {
	return s.append(ctx, &s.appends, records)
}

// AppendIntents implements [payloadlog.IntentStore]. It writes as an update does,
// which waits for the disk.
func (s *Store) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	return s.append(ctx, &s.updates, records)
}

func (s *Store) append(ctx context.Context, p *pool, records []payloadlog.Record) (err error) {
	if s.fastPath != nil && len(records) > 0 && len(records) <= maxFastRecords {
		err = s.queueWrite(ctx, func() error {
			return wrap("append audit records", retry(ctx, func() error { return s.fastPath.append(ctx, p.db, records) }))
		})
	} else {
		err = s.insertRecords(ctx, p, records)
	}
	if err == nil {
		s.index.Appended(ctx, records)
	}
	return err
}

func (s *Store) insertRecords(ctx context.Context, p *pool, records []payloadlog.Record) error {
	insert := auditsql.Insert(auditTable, 1)
	return s.write(ctx, p, func(t *transaction) error {
		args := make([]any, 0, auditsql.Width)
		for i := range records {
			if _, err := t.exec(insert, auditsql.AppendValues(args, &records[i])...); err != nil {
				return wrap("append audit records", err)
			}
		}
		return wrap("append audit records", t.commit())
	})
}

// Query implements [payloadlog.Store]. What a page costs hardly grows with the log.
func (s *Store) Query(ctx context.Context, q payloadlog.Query) (records []payloadlog.Record, next string, err error) {
	query, args, err := selectRecords(q)
	if err != nil {
		return nil, "", err
	}
	if auditindex.Helps(q) {
		records, err = s.index.Select(ctx, q)
	} else {
		records, err = s.readRecords(ctx, q, query, args...)
	}
	if err != nil {
		return nil, "", wrap("query audit records", err)
	}
	records, next = auditsql.Page(records, q)
	return records, next, nil
}

// Prune implements [payloadlog.Store]. It deletes in small transactions, so that
// calls go on meanwhile. With an error, it returns how many it had deleted.
func (s *Store) Prune(ctx context.Context, before time.Time) (int, error) {
	n, err := s.order.Prune(ctx, before, func() (int, error) {
		return auditsql.Prune(func(limit int) (int64, error) {
			return s.writeOne(ctx, &s.appends, "delete them", deleteRecords, cursor.Nanos(before), limit)
		})
	})
	if err == nil {
		err = s.index.Prune(ctx, before)
	}
	return n, wrap("prune audit records", err)
}

// readRecords runs a query that selects the [auditsql.Columns] for q, outside any transaction.
func (s *Store) readRecords(ctx context.Context, q payloadlog.Query, query string, args ...any) (records []payloadlog.Record, err error) {
	if err := s.files.check(); err != nil {
		return nil, err
	}
	err = retry(ctx, func() error {
		rows, err := s.reads.db.QueryContext(ctx, query, args...) //nolint:rowserrcheck // CollectSQL checks.
		if err == nil {
			records, err = auditsql.CollectSQL(rows, q)
		}
		return err
	})
	return records, err
}

func selectRecords(q payloadlog.Query) (query string, args []any, err error) {
	return auditsql.Select(auditTable, q, func(column string, values []string) (string, any) {
		return column + ` IN (SELECT ` + listed + ` FROM json_each(?))`, list(values)
	})
}

// listed is a value of a [list], in a row of json_each.
const listed = `CAST(unhex(value) AS TEXT)`

// list makes one argument of values. They are in hex, since JSON cannot hold all bytes.
func list(values []string) string {
	b := []byte{'['}
	for i, value := range values {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(hex.AppendEncode(append(b, '"'), []byte(value)), '"')
	}
	return string(append(b, ']'))
}
