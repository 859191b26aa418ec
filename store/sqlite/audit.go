package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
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
	err := s.append(ctx, records)
	if err == nil {
		s.index.Appended(ctx, records)
	}
	return err
}

func (s *Store) append(ctx context.Context, records []payloadlog.Record) error {
	if s.fastPath != nil && len(records) > 0 && len(records) <= maxFastRecords {
		return s.queueWrite(ctx, func() error {
			return wrap("append audit records", retry(ctx, func() error { return s.fastPath.append(ctx, records) }))
		})
	}
	return s.insertRecords(ctx, &s.appends, auditsql.Insert(auditTable, 1), records)
}

// AppendIntents implements [payloadlog.IntentStore]. It writes as an update does,
// which waits for the disk.
func (s *Store) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	return s.insertRecords(ctx, &s.updates, auditsql.InsertIntents(auditTable, 1), records)
}

func (s *Store) insertRecords(ctx context.Context, p *pool, insert string, records []payloadlog.Record) error {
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
		records, err = selectAll(ctx, s, func(rows *sql.Rows, r *payloadlog.Record) error { return auditsql.Scan(rows.Scan, r) }, query, args...)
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
	n, err := auditsql.Prune(func(limit int) (int64, error) {
		return s.writeOne(ctx, &s.appends, "prune audit records", deleteRecords, cursor.Nanos(before), limit)
	})
	if err != nil {
		return n, err
	}
	return n, wrap("prune audit records", s.index.Prune(ctx, before))
}

func selectRecords(q payloadlog.Query) (query string, args []any, err error) {
	publishers, err := json.Marshal(q.PublisherIDs)
	if err != nil {
		return "", nil, err
	}
	return auditsql.Select(auditTable, q, `publisher_id IN (SELECT value FROM json_each(?))`, string(publishers))
}
