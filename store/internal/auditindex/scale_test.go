package auditindex_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/audittest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

// grow adds calls by two busy clients, which share no tool, publisher or outcome. The
// first call of all is unlike any other.
func grow(d database, first, last int) {
	either := func(old, even, odd string) string {
		return fmt.Sprintf(`CASE WHEN i = 1 THEN '%s' WHEN i %% 2 = 0 THEN '%s' ELSE '%s' END`, old, even, odd)
	}
	d.Exec(d.Insert(first, last, either("old", "web", "cli"), either("gone", "find", "pay"), either("p0", "p1", "p2"),
		either("blocked", "ok", "denied"), `'r' || i`))
	d.Store()
}

// hardQueries come with how many records they find.
func hardQueries() map[*query]int {
	many := []string{"p0"}
	for i := range 500 {
		many = append(many, fmt.Sprint("idle", i))
	}
	page := cursor.Position{Nanos: 5000e9}.String()
	queries := map[*query]int{
		{CorrelationID: "r1"}: 1, {CorrelationID: "none"}: 0, {CorrelationID: "r2", Client: "cli"}: 0,
		{Client: "old"}: 1, {Client: "none"}: 0, {Tool: "gone"}: 1, {Tool: "none"}: 0,
		{Outcome: payloadlog.OutcomeBlocked}: 1, {Outcome: payloadlog.OutcomeFailed}: 0, {PublisherIDs: many}: 1,
		{Client: "web", Tool: "pay"}: 0, {Client: "web", Outcome: payloadlog.OutcomeDenied}: 0,
		{Tool: "pay", Outcome: payloadlog.OutcomeOK}: 0, {Client: "web", PublisherIDs: []string{"p0", "p2"}}: 0,
		{PublisherIDs: []string{"p1"}, Outcome: payloadlog.OutcomeDenied}: 0, {Client: "none", Since: time.Unix(100, 0)}: 0,
		{Client: "web"}: 51, {Client: "web", After: page}: 51, {Client: "old", After: page}: 1, {Tool: "pay", Until: time.Unix(5000, 0)}: 51,
		{Subject: "none"}: 0, {KeyID: "none"}: 0, {Clients: []string{"none", "old"}}: 1, {Clients: []string{"old", "web"}, Tool: "pay"}: 0,
		{Outcomes: []payloadlog.Outcome{payloadlog.OutcomeFailed, payloadlog.OutcomeBlocked}}: 1,
	}
	for q := range queries {
		q.Tenant, q.Limit = "acme", 50
	}
	return queries
}

// A meter is a SQLite database that counts statements, and the records that scans pass.
type meter struct {
	auditindex.Database
	database
	statements, scanned int
}

func (m *meter) Read(_ context.Context, fn func(auditindex.Tx) error) error { return fn(m) }

func (m *meter) Run(statement string, args []any, row func(auditsql.Scan) error) error {
	m.statements++
	statement = strings.ReplaceAll(statement, "{schema}.", "")
	if !strings.HasPrefix(statement, "EXPLAIN") {
		require.NoError(m.T, m.Run("EXPLAIN QUERY PLAN "+statement, args, func(scan auditsql.Scan) error {
			var step string
			err := scan(new(int), new(int), new(int), &step)
			assert.NotRegexp(m.T, `SCAN (mcpgov_|[sp]\b)|TEMP B-TREE`, step, statement)
			return err
		}))
		m.statements--
	}
	rows, err := m.SQL.Query(statement, args...)
	require.NoError(m.T, err)
	defer rows.Close()
	for rows.Next() {
		require.NoError(m.T, row(rows.Scan))
	}
	return rows.Err()
}

func (m *meter) Select(q query) (found []payloadlog.Record, err error) {
	statement, args, err := auditsql.Select("mcpgov_audit", q, func(column string, values []string) (string, any) {
		return `instr(?, ` + column + `)`, strings.Join(values, " ")
	})
	require.NoError(m.T, err)
	require.NoError(m.T, m.Run(statement, args, func(auditsql.Scan) error { return nil }))
	rows, err := m.SQL.Query(statement, args...)
	require.NoError(m.T, err)
	found, err = auditsql.CollectSQL(rows, q)
	first, last := cursor.Nanos(q.Since), int64(math.MaxInt64)
	if len(found) > q.Limit {
		first = cursor.Nanos(found[q.Limit].Time)
	}
	if after, err := cursor.Parse(q.After); err == nil {
		last = after.Nanos
	} else if !q.Until.IsZero() {
		last = cursor.Nanos(q.Until) - 1
	}
	m.scanned += m.Count(fmt.Sprintf(`mcpgov_audit WHERE tenant = 'acme' AND time_ns BETWEEN %d AND %d`, first, last))
	return found, err
}

func TestNoQueryCostsTwiceAsMuchAtTenTimesTheRecords(t *testing.T) {
	t.Parallel()
	d, queries := audittest.SQLite(t), hardQueries()
	measure := func(q *query) *meter {
		m := &meter{database: d}
		found, err := auditindex.New(m).Select(t.Context(), *q)
		require.NoError(t, err)
		require.Equal(t, queries[q], min(len(found), 51), "%+v", q)
		return m
	}
	d.Store()
	grow(d, 1, 28_000)
	small := map[*query]*meter{}
	for q := range queries {
		small[q] = measure(q)
	}
	grow(d, 28_001, 280_000)
	require.Positive(t, d.Count(`mcpgov_audit_summaries WHERE level = 2`))
	for q := range queries {
		large := measure(q)
		assert.LessOrEqual(t, large.statements, 2*small[q].statements, "%+v", q)
		assert.LessOrEqual(t, large.scanned, 2*small[q].scanned, "%+v", q)
		assert.Less(t, large.scanned, 2500, "%+v", q)
	}
}

func TestPostgresReadsFewRecordsWithOrWithoutStatistics(t *testing.T) {
	t.Parallel()
	// Another connection might report its reads at any time.
	d := audittest.Postgres(t, func(c *pgxpool.Config) { c.MaxConns = 1 })
	s := d.Store()
	d.Exec(`ALTER TABLE mcpgov_audit SET (autovacuum_enabled = off)`)
	grow(d, 1, 30_000)
	read := func() (n int) {
		_, err := d.Pool.Exec(t.Context(), `SELECT pg_stat_force_next_flush()`)
		require.NoError(t, err)
		require.NoError(t, d.Pool.QueryRow(t.Context(), `SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'mcpgov_audit'`).Scan(&n))
		return n
	}
	for range 2 {
		for q, want := range hardQueries() {
			before := read()
			found, _ := find(t, s, *q)
			assert.Len(t, found, min(want, 50), "%+v", q)
			assert.Less(t, read()-before, 5000, "%+v", q)
		}
		d.Exec(`ANALYZE`)
	}
}
