package postgres

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	auditTable = `{schema}.mcpgov_audit`

	// commitToDisk makes the commit of a write wait for the disk, with no further round
	// trip. The setting ends with the transaction, and a stricter one is left alone.
	commitToDisk = `CASE current_setting('synchronous_commit')
		WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`
	waitForDisk = ` RETURNING ` + commitToDisk

	// deleteRecords hops from tenant to tenant, so that it needs no index of its
	// own, and leaves alone the rows that another replica is pruning.
	deleteRecords = `WITH RECURSIVE tenants (name) AS (
			(SELECT tenant FROM {schema}.mcpgov_audit ORDER BY tenant LIMIT 1)
			UNION ALL
			SELECT (SELECT tenant FROM {schema}.mcpgov_audit WHERE tenant > name ORDER BY tenant LIMIT 1)
			FROM tenants WHERE name IS NOT NULL
		)
		DELETE FROM {schema}.mcpgov_audit WHERE ctid = ANY (ARRAY(
			SELECT expired.ctid FROM tenants, LATERAL (
				SELECT ctid FROM {schema}.mcpgov_audit WHERE tenant = name AND time_ns < $1
				ORDER BY time_ns LIMIT $2 FOR UPDATE SKIP LOCKED
			) AS expired LIMIT $2
		))`

	// appendStep keeps a statement within 65,535 parameters and, with payloads
	// of the default size, well within 1 GB.
	appendStep = 250
)

var _ payloadlog.OrderedStore = (*Store)(nil)

// Append implements [payloadlog.Store]. Up to 250 records take one round trip.
func (s *Store) Append(ctx context.Context, records []payloadlog.Record) error {
	return s.append(ctx, records, "")
}

// AppendIntents implements [payloadlog.IntentStore]. It waits for the disk even
// where synchronous_commit is off.
func (s *Store) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	return s.append(ctx, records, waitForDisk)
}

func (s *Store) append(ctx context.Context, records []payloadlog.Record, returning string) error {
	if len(records) == 0 {
		return nil
	}
	// In one order, so that batches which overlap cannot deadlock, and each once,
	// since one statement may not change a row twice. An outcome wins over its intent.
	byKey := func(a, b payloadlog.Record) int {
		return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.ExecutionID, b.ExecutionID))
	}
	rank := map[payloadlog.Outcome]int{payloadlog.OutcomeUnknown: 1}
	records = slices.SortedStableFunc(slices.Values(records), func(a, b payloadlog.Record) int {
		return cmp.Or(byKey(a, b), rank[a.Outcome]-rank[b.Outcome])
	})
	records = slices.CompactFunc(records, func(a, b payloadlog.Record) bool { return byKey(a, b) == 0 })
	err := s.do(ctx, func(c *session) error {
		if len(records) <= appendStep {
			return insertRecords(c, records, returning)
		}
		if err := c.script(beginWrite); err != nil {
			return err
		}
		for step := range slices.Chunk(records, appendStep) {
			if err := insertRecords(c, step, returning); err != nil {
				return err
			}
		}
		return c.script(`COMMIT`)
	})
	if err == nil {
		s.index.Appended(ctx, records)
	}
	return wrap("append audit records", err)
}

func insertRecords(c *session, records []payloadlog.Record, returning string) error {
	args := make([]any, 0, len(records)*auditsql.Width)
	for i := range records {
		args = auditsql.AppendValues(args, &records[i])
	}
	_, err := c.exec(number(auditsql.Insert(auditTable, len(records))+returning), args...)
	return err
}

// Query implements [payloadlog.Store]. What a page costs hardly grows with the log.
func (s *Store) Query(ctx context.Context, q payloadlog.Query) (records []payloadlog.Record, next string, err error) {
	if q.After != "" {
		if _, err := cursor.Parse(q.After); err != nil {
			return nil, "", err
		}
	}
	read := func(c *session) (err error) {
		records, err = selectRecords(c, q)
		return err
	}
	switch {
	case auditindex.Helps(q):
		records, err = s.index.Select(ctx, q)
	case q.ExecutionID != "":
		err = s.do(ctx, read)
	default: // or each page of a long period might sort all the rest
		err = s.readInOrder(ctx, read)
	}
	if err != nil {
		return nil, "", wrap("query audit records", err)
	}
	records, next = auditsql.Page(records, q)
	return records, next, nil
}

func selectRecords(c *session, q payloadlog.Query) ([]payloadlog.Record, error) {
	query, args, err := auditsql.Select(auditTable, q, func(column string, values []string) (string, any) {
		return column + ` = ANY (?)`, list(values)
	})
	if err != nil {
		return nil, err
	}
	return collectRecords(c, q, number(query), args...)
}

// list makes one argument of values.
func list(values []string) [][]byte {
	b := make([][]byte, len(values))
	for i, value := range values {
		b[i] = []byte(value)
	}
	return b
}

// Prune implements [payloadlog.Store]. It deletes in small transactions, and
// replicas that prune together share the work. With an error, it returns how
// many it had deleted.
func (s *Store) Prune(ctx context.Context, before time.Time) (int, error) {
	n, err := s.order.Prune(ctx, before, func() (int, error) {
		return auditsql.Prune(func(limit int) (n int64, err error) {
			err = s.do(ctx, func(c *session) (err error) {
				n, err = c.exec(deleteRecords, cursor.Nanos(before), limit)
				return err
			})
			return n, err
		})
	})
	if err == nil {
		err = s.index.Prune(ctx, before)
	}
	return n, wrap("prune audit records", err)
}

// number turns each ? into $1, $2 and so on.
func number(sql string) string {
	var b strings.Builder
	for i, part := range strings.Split(sql, "?") {
		if i > 0 {
			b.WriteString("$" + strconv.Itoa(i))
		}
		b.WriteString(part)
	}
	return b.String()
}
