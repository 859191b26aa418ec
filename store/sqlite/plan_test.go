package sqlite

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

func openTemp(t *testing.T) *Store {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "mcpgov.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestQueriesSeekRatherThanScanOrSort(t *testing.T) {
	s := openTemp(t)
	audit := func(q payloadlog.Query) string {
		query, _, err := selectRecords(q)
		require.NoError(t, err)
		return query
	}
	for query, want := range map[string]string{
		selectRevision:  "(tenant=?)",
		selectDocument:  "(tenant=? AND kind=? AND id=?)",
		selectDocuments: "(tenant=? AND kind=? AND id>? AND id<?)",
		selectChanges:   "(tenant=? AND revision>?)",
		deleteRecords:   "(tenant=? AND time_ns<?)",

		s.state.SQL.Load:    "(tenant=? AND key=?)",
		s.state.SQL.Select:  "(tenant=? AND key>? AND key<?)",
		s.state.SQL.Replace: "(tenant=? AND key=?)",
		s.state.SQL.Sweep:   "(expires_ms<?)",

		selectRevisions(2): "(tenant=?)",

		selectByID(payloadlog.Query{}): "(execution_id=? AND tenant=?)",
		audit(payloadlog.Query{After: cursor.Position{}.String(), Until: time.Unix(1, 0)}): "(tenant=? AND (time_ns,execution_id)<(?,?))",
		audit(payloadlog.Query{ExecutionID: "a"}):                                          "(execution_id=? AND tenant=?)",
		audit(payloadlog.Query{After: cursor.Position{}.String(), Limit: 1}):               "(tenant=? AND (time_ns,execution_id)<(?,?))",
	} {
		rows, err := s.reads.db.Query("EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?")+strings.Count(query, "$"))...)
		require.NoError(t, err)
		steps, err := collect(rows, func(step *string) error { return rows.Scan(new(int), new(int), new(int), step) })
		require.NoError(t, err)
		plan := strings.Join(steps, "\n")
		assert.Contains(t, plan, want)
		assert.NotContains(t, plan, "SCAN mcpgov_")
		assert.NotContains(t, plan, "TEMP B-TREE")
	}
}

func TestOnlyUpdatesWaitForTheDisk(t *testing.T) {
	const normal, full = 1, 2
	s := openTemp(t)
	var updates, appends int
	require.NoError(t, s.updates.db.QueryRow("PRAGMA synchronous").Scan(&updates))
	require.NoError(t, s.appends.db.QueryRow("PRAGMA synchronous").Scan(&appends))
	assert.Equal(t, full, updates)
	assert.Equal(t, normal, appends)
}
