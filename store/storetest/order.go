package storetest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// ordered skips the test unless the store numbers its writes.
func (s testAudit) ordered() payloadlog.OrderedStore {
	s.t.Helper()
	ordered, ok := s.Store.(payloadlog.OrderedStore)
	if !ok {
		s.t.Skip("the store is not a payloadlog.OrderedStore")
	}
	return ordered
}

func latest(ctx context.Context, s payloadlog.OrderedStore) (positions map[string]int64, err error) {
	for more := true; more && err == nil; {
		positions, more, err = s.Latest(ctx)
	}
	return positions, err
}

func (s testAudit) latest() map[string]int64 {
	s.t.Helper()
	positions, err := latest(s.t.Context(), s.ordered())
	require.NoError(s.t, err)
	return positions
}

func (s testAudit) writes(tenant string, after int64, limit int) []payloadlog.Write {
	s.t.Helper()
	writes, err := s.ordered().Writes(s.t.Context(), tenant, after, limit)
	require.NoError(s.t, err)
	for i := range writes {
		writes[i].Time = writes[i].Time.UTC()
	}
	return writes
}

func (s testAudit) records(q payloadlog.Query, ids ...string) []payloadlog.Record {
	s.t.Helper()
	records, err := s.ordered().Records(s.t.Context(), q, ids)
	require.NoError(s.t, err)
	for i := range records {
		records[i].Time = records[i].Time.UTC()
	}
	return records
}

// filled returns a record with every field set, and with text in all that may hold any.
func filled(text string) payloadlog.Record {
	return payloadlog.Record{
		ExecutionID: fmt.Sprintf("%.9s\x00\xff", text), CorrelationID: "a" + text, Time: at(len(text)).Add(time.Nanosecond), Tenant: tenant,
		Client: "b" + text, KeyID: "c" + text, KeyName: "d" + text, Subject: "e" + text, Tool: "f" + text, ToolID: "g" + text,
		Kind: "prompt", Via: "call_tool", Endpoint: "h" + text, PublisherID: "i" + text, Outcome: payloadlog.OutcomeFailed,
		Reason: text, ApprovalID: "j" + text, Sent: new(true), Status: 503, Duration: -time.Second, Revision: 7, ResultSize: 1 << 30, Calls: 300,
		Claims: &payloadlog.Claims{
			Roles: []string{"z", text, ""}, Scopes: []string{"k" + text}, Groups: []string{"l" + text, "l" + text},
			Custom:  map[string][]string{text: {"m", text}, "": {""}, "none": {}},
			Omitted: []string{"n" + text}, Withheld: []string{"o" + text},
		},
		Provenance: payloadlog.Provenance{Source: "p" + text, RetrievedAt: "q" + text, LastUpdated: "r" + text, Completeness: "s" + text},
		Request:    &payloadlog.Payload{Text: "t" + text, Size: 1}, Response: &payloadlog.Payload{Text: "u" + text, Size: 2, Truncated: true},
		Seal: text,
	}
}

// The ledger compares the digest of what was written with that of what is read.
func anOrderedStoreKeepsEveryByteOfEveryField(t *testing.T, s testAudit) {
	s.ordered()
	overwrite := func(r payloadlog.Record) {
		r.Claims.Roles[0], r.Claims.Scopes[0], r.Claims.Groups[0], r.Claims.Omitted[0], r.Claims.Withheld[0] = "x", "x", "x", "x", "x"
		r.Claims.Custom[""][0], r.Claims.Custom["more"] = "x", nil
	}
	for i, text := range []string{"plain", "\x00a\x00", "\xff\xfe\xed\xa0\x80", `1 0 \x00 '"%s`, strings.Repeat("é", 20_000)} {
		want, written := filled(text), filled(text)
		s.intend(written)
		s.append(written)
		overwrite(written)
		for range 2 {
			queried, _ := s.query(payloadlog.Query{
				Tenant: tenant, Subject: want.Subject, KeyID: want.KeyID, Clients: []string{want.Client}, PublisherIDs: []string{want.PublisherID},
			})
			got := slices.Concat(queried, s.records(payloadlog.Query{Tenant: tenant}, want.ExecutionID))
			require.Equal(t, []payloadlog.Record{want, want}, got)
			overwrite(got[0])
			overwrite(got[1])
		}
		last := s.latest()[tenant]
		require.Equal(t, []payloadlog.Write{
			{Position: last - 1, ExecutionID: want.ExecutionID, Time: want.Time, Seal: text, Intent: true},
			{Position: last, ExecutionID: want.ExecutionID, Time: want.Time, Seal: text, Replaces: true},
		}, s.writes(tenant, int64(2*i), 10))
	}

	none, unsaid := record("no claims", 0), record("claims unsaid", 0)
	none.Claims = new(payloadlog.Claims)
	s.append(none, unsaid)
	assert.ElementsMatch(t, []payloadlog.Record{none, unsaid}, s.records(payloadlog.Query{Tenant: tenant}, none.ExecutionID, unsaid.ExecutionID))
}

func anOrderedStoreHasEveryFilter(t *testing.T, s testAudit) {
	s.ordered()
	const ok, denied, failed = payloadlog.OutcomeOK, payloadlog.OutcomeDenied, payloadlog.OutcomeFailed
	s.append(
		payloadlog.Record{Tenant: tenant, ExecutionID: "a", Time: at(1), Client: "web", Subject: "ann", KeyID: "k1", Outcome: ok},
		payloadlog.Record{Tenant: tenant, ExecutionID: "b", Time: at(2), Client: "cli", Subject: "ann", KeyID: "k2", Outcome: denied},
		payloadlog.Record{Tenant: tenant, ExecutionID: "c", Time: at(3), Client: "bot", Subject: "bob", KeyID: "k1", Outcome: failed},
		payloadlog.Record{Tenant: tenant, ExecutionID: "d", Time: at(4), Client: "web", Outcome: denied},
	)
	_, afterC := s.query(payloadlog.Query{Tenant: tenant, Limit: 2})
	type query = payloadlog.Query
	type outcomes = []payloadlog.Outcome
	for name, c := range map[string]struct {
		query query
		want  string
	}{
		"subject":              {query{Subject: "ann"}, "ba"},
		"subject in capitals":  {query{Subject: "ANN"}, ""},
		"key":                  {query{KeyID: "k1"}, "ca"},
		"keys and clients":     {query{KeyIDs: []string{"k2", "none"}, Clients: []string{"cli", "bot"}}, "b"},
		"subject and key":      {query{Subject: "ann", KeyID: "k1"}, "a"},
		"clients":              {query{Clients: []string{"bot", "web", "none"}}, "dca"},
		"many clients":         {query{Clients: append(executionIDs(series("other", 3000)), "cli")}, "b"},
		"client and clients":   {query{Client: "web", Clients: []string{"bot", "cli"}}, ""},
		"outcomes":             {query{Outcomes: outcomes{failed, denied}}, "dcb"},
		"outcome and outcomes": {query{Outcome: ok, Outcomes: outcomes{failed, denied}}, ""},
		"empty lists":          {query{Clients: []string{}, Outcomes: outcomes{}}, "dcba"},
		"until below a cursor": {query{After: afterC, Until: at(2)}, "a"},
		"until at a cursor":    {query{After: afterC, Until: at(3)}, "ba"},
		"until above a cursor": {query{After: afterC, Until: at(9)}, "ba"},
	} {
		c.query.Tenant = tenant
		got, _ := s.query(c.query)
		assert.Equal(t, c.want, strings.Join(executionIDs(got), ""), name)
	}
}

func recordsAreFoundByTheirIDs(t *testing.T, s testAudit) {
	r, elsewhere := filled("text"), record("elsewhere", 0)
	elsewhere.Tenant = "globex"
	s.append(r, elsewhere, record("b", 0), record("c", 0))
	q := payloadlog.Query{Tenant: tenant, Client: "ignored", Since: at(99), Limit: 1}
	assert.Empty(t, s.records(q))
	assert.ElementsMatch(t, []payloadlog.Record{r, record("c", 0)}, s.records(q, "c", "missing", r.ExecutionID, "elsewhere", "c"))
	many := append(executionIDs(series("missing", 33_000)), "b") // more than SQLite takes as parameters
	assert.Equal(t, []payloadlog.Record{record("b", 0)}, s.records(q, many...))

	for _, q := range []payloadlog.Query{{OmitRequest: true}, {OmitResponse: true}, {OmitRequest: true, OmitResponse: true}} {
		q.Tenant, q.ExecutionID = tenant, r.ExecutionID
		queried, _ := s.query(q)
		got := slices.Concat(queried, s.records(q, r.ExecutionID))
		for i := range got { // A store is free to send them anyway.
			if q.OmitRequest {
				got[i].Request = r.Request
			}
			if q.OmitResponse {
				got[i].Response = r.Response
			}
		}
		assert.Equal(t, []payloadlog.Record{r, r}, got)
	}
}

func eachWriteIsNumberedOnce(t *testing.T, s testAudit) {
	assert.Empty(t, s.latest())
	assert.Empty(t, s.writes(tenant, 0, 10))
	call, elsewhere := record("call", 5), record("call", 1)
	elsewhere.Tenant = "globex"
	s.intend(call)
	s.intend(call)
	s.append(record("late", 1), elsewhere)
	call.Seal = "final"
	s.append(call, record("late", 2))
	assert.Equal(t, map[string]int64{tenant: 3, "globex": 1}, s.latest())

	s.intend(call)
	s.append(call, record("last", 0))
	for range 2 {
		assert.Equal(t, map[string]int64{tenant: 4, "globex": 1}, s.latest())
		assert.Equal(t, []payloadlog.Write{
			{Position: 1, ExecutionID: "call", Time: at(5), Intent: true},
			{Position: 2, ExecutionID: "late", Time: at(1)},
			{Position: 3, ExecutionID: "call", Time: at(5), Seal: "final", Replaces: true},
			{Position: 4, ExecutionID: "last", Time: at(0)},
		}, s.writes(tenant, 0, math.MaxInt))
		assert.Equal(t, []payloadlog.Write{{Position: 1, ExecutionID: "call", Time: at(1)}}, s.writes("globex", 0, 10))
	}
}

func writesArePagedFromAnyPosition(t *testing.T, s testAudit) {
	const n = 600 // enough for a store that keeps writes in groups
	records, neighbours := series("r", n), series("neighbour", 2)
	neighbours[0].Tenant, neighbours[1].Tenant = "globex", "globex"
	s.append(neighbours...)
	for _, batch := range [][]payloadlog.Record{records[:1], records[1:3], records[3:]} {
		s.append(batch...)
		s.latest()
	}
	all := s.writes(tenant, 0, n+1)
	require.Len(t, all, n)
	for _, after := range []int{0, 1, 2, 258, 259, n - 1} {
		for _, limit := range []int{1, 2, 300} {
			assert.Equal(t, all[after:min(after+limit, n)], s.writes(tenant, int64(after), limit), "%d after %d", limit, after)
		}
	}
	assert.Empty(t, s.writes(tenant, n, 1))
	assert.Empty(t, s.writes(tenant, math.MaxInt64, 1))
}

func pruningChangesNoPosition(t *testing.T, s testAudit) {
	prune := func(before time.Time) {
		_, err := s.Prune(t.Context(), before)
		require.NoError(t, err)
	}
	s.append(record("first", 1000))
	s.latest()
	s.append(series("old", 600)...)
	s.latest()
	s.append(record("last", 1000))
	prune(at(1000))
	assert.Equal(t, map[string]int64{tenant: 602}, s.latest())
	writes := s.writes(tenant, 0, 602)
	assert.Equal(t, writes[:2], s.writes(tenant, 0, 2), "a gap does not cut a page short")
	assert.Equal(t, []payloadlog.Write{{Position: 1, ExecutionID: "first", Time: at(1000)}, {Position: 602, ExecutionID: "last", Time: at(1000)}},
		slices.DeleteFunc(writes, func(w payloadlog.Write) bool { return strings.HasPrefix(w.ExecutionID, "old") }))

	prune(at(2000))
	assert.Equal(t, map[string]int64{tenant: 602}, s.latest())
	s.append(record("first", 0))
	s.latest()
	assert.Equal(t, []payloadlog.Write{{Position: 603, ExecutionID: "first", Time: at(0)}}, s.writes(tenant, 602, 10))
}

func pruningKeepsAWriteAtAPositionThatAnotherTenantLoses(t *testing.T, s testAudit) {
	for _, ids := range [][2]string{{"old", "new"}, {"new", "old"}} {
		seconds := map[string]int{"old": 0, "new": 1000}
		ours, theirs := record(ids[0], seconds[ids[0]]), record(ids[1], seconds[ids[1]])
		theirs.Tenant = "globex"
		s.append(ours, theirs)
		s.latest()
	}
	_, err := s.Prune(t.Context(), at(500))
	require.NoError(t, err)
	assert.Contains(t, s.writes(tenant, 0, 10), payloadlog.Write{Position: 2, ExecutionID: "new", Time: at(1000)})
	assert.Contains(t, s.writes("globex", 0, 10), payloadlog.Write{Position: 1, ExecutionID: "new", Time: at(1000)})
}

// Each writer also follows, and must find its own write as soon as that is committed.
func followersOfConcurrentWritersMissNothing(t *testing.T, s testAudit) {
	const writers, rounds = 4, 5
	ctx, ordered, shared := t.Context(), s.ordered(), series("shared", rounds)
	var followed [writers][]payloadlog.Write
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i, own := range series(fmt.Sprint("writer", w, "-"), rounds) {
				assert.NoError(t, ordered.AppendIntents(ctx, intentsOf(own)))
				assert.NoError(t, ordered.Append(ctx, []payloadlog.Record{own, shared[i]}))
				positions, err := latest(ctx, ordered)
				assert.NoError(t, err)
				writes, err := ordered.Writes(ctx, tenant, int64(len(followed[w])), int(positions[tenant])-len(followed[w]))
				assert.NoError(t, err)
				assert.True(t, slices.ContainsFunc(writes, func(w payloadlog.Write) bool { return w.ExecutionID == own.ExecutionID && w.Replaces }))
				followed[w] = append(followed[w], writes...)
			}
		})
	}
	wg.Wait()

	all := s.writes(tenant, 0, math.MaxInt)
	require.Len(t, all, (2*writers+1)*rounds)
	seen := map[string]int{}
	for i, w := range all {
		assert.EqualValues(t, i+1, w.Position)
		assert.Equal(t, seen[w.ExecutionID] == 1, w.Replaces, "%+v", w)
		seen[w.ExecutionID]++
	}
	assert.Len(t, seen, (writers+1)*rounds)
	for _, writes := range followed {
		for i, w := range writes {
			w.Time = w.Time.UTC()
			require.Equal(t, all[i], w)
		}
	}
}
