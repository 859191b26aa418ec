package storetest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func queryMatchesEveryFieldThatIsSet(t *testing.T, s testAudit) {
	const ok, denied = payloadlog.OutcomeOK, payloadlog.OutcomeDenied
	records := []payloadlog.Record{
		{ExecutionID: "a", Time: at(1), Tool: "find", ToolID: "t1", PublisherID: "p1", Client: "web", Outcome: ok, CorrelationID: "c1"},
		{ExecutionID: "b", Time: at(2), Tool: "search", ToolID: "t1", PublisherID: "p1", Client: "cli", Outcome: denied, CorrelationID: "c1"},
		{ExecutionID: "c", Time: at(3), Tool: "find", ToolID: "t2", PublisherID: "p2", Client: "web", Outcome: denied, CorrelationID: "c2"},
		{ExecutionID: "d", Time: at(4), Tool: "missing", Client: "cli", Outcome: payloadlog.OutcomeUnknownTool},
	}
	for _, name := range []string{tenant, "globex"} {
		for i := range records {
			records[i].Tenant = name
		}
		s.append(records...)
	}
	many := []string{"p2"}
	for i := range 70_000 { // more than SQL databases take as parameters
		many = append(many, fmt.Sprint("other", i))
	}

	type query = payloadlog.Query
	for name, c := range map[string]struct {
		query query
		want  string
	}{
		"nothing":              {query{}, "dcba"},
		"since is inclusive":   {query{Since: at(3)}, "dc"},
		"until is exclusive":   {query{Until: at(3)}, "ba"},
		"bounds in a zone":     {query{Since: at(2).In(time.FixedZone("", -5*3600)), Until: at(4)}, "cb"},
		"distant bounds":       {query{Since: at(0).AddDate(-1000, 0, 0), Until: at(0).AddDate(7000, 0, 0)}, "dcba"},
		"distant since":        {query{Since: at(0).AddDate(7000, 0, 0)}, ""},
		"tool name":            {query{Tool: "find"}, "ca"},
		"tool UUID":            {query{Tool: "t1"}, "ba"},
		"tool in capitals":     {query{Tool: "FIND"}, ""},
		"tool as a pattern":    {query{Tool: "f%"}, ""},
		"client":               {query{Client: "cli"}, "db"},
		"outcome":              {query{Outcome: denied}, "cb"},
		"execution ID":         {query{ExecutionID: "b"}, "b"},
		"correlation ID":       {query{CorrelationID: "c1"}, "ba"},
		"one publisher":        {query{PublisherIDs: []string{"p1"}}, "ba"},
		"two publishers":       {query{PublisherIDs: []string{"p2", "p1", "p2"}}, "cba"},
		"many publishers":      {query{PublisherIDs: many}, "c"},
		"no publisher":         {query{PublisherIDs: []string{}}, ""},
		"tool and outcome":     {query{Tool: "find", Outcome: denied}, "c"},
		"another's execution":  {query{ExecutionID: "c", PublisherIDs: []string{"p1"}}, ""},
		"another's tool":       {query{Tool: "t2", PublisherIDs: []string{"p1"}}, ""},
		"a limit on a filter":  {query{Client: "web", Limit: 1}, "c"},
		"the greatest limit":   {query{Limit: math.MaxInt}, "dcba"},
		"everything that fits": {query{Since: at(1), Until: at(2), Tool: "t1", Client: "web", Outcome: ok, ExecutionID: "a", CorrelationID: "c1"}, "a"},
	} {
		c.query.Tenant = tenant
		got, _ := s.query(c.query)
		assert.Equal(t, c.want, strings.Join(executionIDs(got), ""), name)
	}
	for _, other := range []string{"", "ACME", "acm", "%"} {
		assert.Empty(t, s.all(other), "tenant %q", other)
	}
}

func queryPagesNewestFirst(t *testing.T, s testAudit) {
	// They are appended out of order, and three share each time.
	for i := range 12 {
		r, other := record(fmt.Sprint("r", i), i*3%4), record(fmt.Sprint("other", i), i%4)
		other.Client = "other"
		s.append(r, other)
	}
	whole, _ := s.query(payloadlog.Query{Tenant: tenant, Client: "helpdesk"})
	require.Len(t, whole, 12)
	assert.True(t, slices.IsSortedFunc(whole, func(a, b payloadlog.Record) int { return b.Time.Compare(a.Time) }), "newest first")

	for _, limit := range []int{1, 2, 5, 12, 13} {
		q := payloadlog.Query{Tenant: tenant, Client: "helpdesk", Limit: limit}
		for start := 0; start < len(whole); start += limit {
			var page []payloadlog.Record
			page, q.After = s.query(q)
			end := min(start+limit, len(whole))
			require.Equal(t, executionIDs(whole[start:end]), executionIDs(page), "limit %d", limit)
			require.Equal(t, end == len(whole), q.After == "", "limit %d: only the last page has no cursor", limit)
		}
	}
}

func aCursorSurvivesAppendsAndPruning(t *testing.T, s testAudit) {
	s.append(series("r", 5)...)
	_, next := s.query(payloadlog.Query{Tenant: tenant, Limit: 2})
	s.append(record("newer", 9))
	rest, _ := s.query(payloadlog.Query{Tenant: tenant, After: next})
	assert.Equal(t, []string{"r2", "r1", "r0"}, executionIDs(rest))

	_, err := s.Prune(t.Context(), at(4)) // and with them the record that ended the page
	require.NoError(t, err)
	rest, _ = s.query(payloadlog.Query{Tenant: tenant, After: next})
	assert.Empty(t, rest)
}

func aForeignCursorIsRefused(t *testing.T, s testAudit) {
	s.append(series("r", 3)...)
	_, next := s.query(payloadlog.Query{Tenant: tenant, Limit: 1})
	for _, cursor := range []string{"nonsense", "r1", "-1", "\x00", strings.Repeat("A", 32), next + "!"} {
		_, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: tenant, After: cursor})
		var problems problem.List
		assert.ErrorAs(t, err, &problems, "cursor %q", cursor)
	}
}
