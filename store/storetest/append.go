package storetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A testAudit is the audit store under test, with shorthands like those of testStore.
type testAudit struct {
	payloadlog.Store
	t *testing.T
}

// at returns a time some microseconds after a fixed one.
func at(micros int) time.Time {
	return time.Date(2026, 1, 15, 9, 0, 0, 0, time.UTC).Add(time.Duration(micros) * time.Microsecond)
}

func record(id string, micros int) payloadlog.Record {
	return payloadlog.Record{ExecutionID: id, Time: at(micros), Tenant: tenant, Client: "helpdesk", Tool: "crm-find", Outcome: payloadlog.OutcomeOK}
}

// series returns n records, each newer than the last.
func series(prefix string, n int) []payloadlog.Record {
	records := make([]payloadlog.Record, n)
	for i := range records {
		records[i] = record(fmt.Sprint(prefix, i), i)
	}
	return records
}

func executionIDs(records []payloadlog.Record) []string {
	var ids []string
	for _, r := range records {
		ids = append(ids, r.ExecutionID)
	}
	return ids
}

func (s testAudit) append(records ...payloadlog.Record) {
	s.t.Helper()
	require.NoError(s.t, s.Append(s.t.Context(), records))
}

func (s testAudit) query(q payloadlog.Query) ([]payloadlog.Record, string) {
	s.t.Helper()
	records, next, err := s.Query(s.t.Context(), q)
	require.NoError(s.t, err)
	for i := range records {
		records[i].Time = records[i].Time.UTC()
	}
	return records, next
}

func (s testAudit) all(tenant string) []payloadlog.Record {
	s.t.Helper()
	records, next := s.query(payloadlog.Query{Tenant: tenant})
	require.Empty(s.t, next, "a query with no limit has one page")
	return records
}

func everyFieldIsKept(t *testing.T, s testAudit) {
	full := payloadlog.Record{
		ExecutionID: "full", CorrelationID: "007", Time: at(3), Tenant: tenant, Client: "helpdesk", KeyID: "key",
		Subject: "sujet-é", Tool: "crm-find", ToolID: "tool-id", PublisherID: "publisher-id", Outcome: payloadlog.OutcomeFailed,
		Reason: "it's \"down\"\n", Status: 503, Duration: time.Hour + time.Nanosecond, Revision: 1<<53 + 1,
		Request:  &payloadlog.Payload{Text: `{"q": "日本語", "n": 19.90}`, Size: 30},
		Response: &payloadlog.Payload{Text: strings.Repeat("x", 512<<10), Size: 1 << 30, Truncated: true},
	}
	empty := record("empty payload", 2)
	empty.Response = &payloadlog.Payload{}
	zoned := record("zoned", 1)
	zoned.Time = zoned.Time.In(time.FixedZone("", 9*3600))
	s.append(full, empty, zoned)

	got := s.all(tenant)
	require.Len(t, got, 3)
	assert.Equal(t, full, got[0])
	assert.Equal(t, empty, got[1])
	assert.Equal(t, record("zoned", 1), got[2])
}

func anApprovalIDIsKeptAndFound(t *testing.T, s testAudit) {
	sent, other, asked := record("sent", 4), record("other", 3), record("asked", 1)
	sent.ApprovalID, other.ApprovalID, asked.ApprovalID = "a1", "a2", "a1"
	s.append(sent, other, record("none", 2), asked)
	if _, mustKeep := s.Store.(payloadlog.IntentStore); !mustKeep && s.all(tenant)[0].ApprovalID == "" {
		t.Skip("the store does not keep Record.ApprovalID")
	}
	got, _ := s.query(payloadlog.Query{Tenant: tenant, ApprovalID: "a1"})
	assert.Equal(t, []payloadlog.Record{sent, asked}, got)
}

func sentIsKeptAsYesNoOrUnsaid(t *testing.T, s testAudit) {
	records := func() []payloadlog.Record {
		yes, no := record("yes", 3), record("no", 2)
		yes.Outcome, yes.Sent = payloadlog.OutcomeBlocked, new(true)
		no.Outcome, no.Sent = payloadlog.OutcomeBlocked, new(false)
		return []payloadlog.Record{yes, no, record("unsaid", 1)}
	}
	batch := records()
	s.append(batch...)
	got := s.all(tenant)
	_, mustKeep := s.Store.(payloadlog.IntentStore)
	if !mustKeep && !slices.ContainsFunc(got, func(r payloadlog.Record) bool { return r.Sent != nil }) {
		t.Skip("the store does not keep Record.Sent")
	}
	require.Equal(t, records(), got)

	*batch[0].Sent, *got[1].Sent = false, true // neither is the store's own
	blocked, _ := s.query(payloadlog.Query{Tenant: tenant, Outcome: payloadlog.OutcomeBlocked})
	assert.Equal(t, records()[:2], blocked)
}

func recordsAreNotShared(t *testing.T, s testAudit) {
	captured := func() []payloadlog.Record {
		r := record("a", 0)
		r.Request, r.Response = &payloadlog.Payload{Text: "in", Size: 2}, &payloadlog.Payload{Text: "out", Size: 3}
		return []payloadlog.Record{r}
	}
	overwrite := func(records []payloadlog.Record) {
		require.Len(t, records, 1)
		records[0].Tool, records[0].Request.Text, records[0].Response.Text = "x", "x", "x"
	}
	batch := captured()
	s.append(batch...)
	overwrite(batch)
	overwrite(s.all(tenant))
	assert.Equal(t, captured(), s.all(tenant))
}

func appendSkipsWhatItHolds(t *testing.T, s testAudit) {
	s.append()
	s.append(record("a", 1))
	elsewhere := record("a", 1)
	elsewhere.Tenant = "globex"
	for range 2 {
		s.append(record("a", 5), record("b", 2), record("b", 6), elsewhere)
		assert.Equal(t, []payloadlog.Record{record("b", 2), record("a", 1)}, s.all(tenant))
		assert.Equal(t, []payloadlog.Record{elsewhere}, s.all("globex"))
	}
}

// Cancelling is the one way to make any store fail, so do it ever later.
func appendIsAllOrNothing(t *testing.T, s testAudit) {
	for _, timeout := range []time.Duration{0, 100 * time.Microsecond, time.Millisecond, 3 * time.Millisecond, 10 * time.Millisecond} {
		batch := series("r", 300)
		name := fmt.Sprint("after-", int64(timeout))
		for i := range batch {
			batch[i].Tenant = name
		}
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		err := s.Append(ctx, batch)
		cancel()
		if n := len(s.all(name)); err == nil || n > 0 {
			assert.Equal(t, len(batch), n, "Append returned %v", err)
		}
	}
}

// A caller chooses much of a record's text. A store may replace the bytes that
// it cannot hold, but one that failed would block every later record too.
func oddTextDoesNotFailABatch(t *testing.T, s testAudit) {
	for i, text := range []string{"a\x00z", "a\xff\xfez", "a\xed\xa0\x80z", "a'); --z", "a" + strings.Repeat("é", 20_000) + "z"} {
		odd := record(fmt.Sprint("odd", i), 0)
		odd.CorrelationID, odd.Subject, odd.Tool, odd.Reason = text, text, text, text
		odd.Request, odd.Response = &payloadlog.Payload{Text: text}, &payloadlog.Payload{Text: text}
		s.append(record(fmt.Sprint("before", i), 0), odd, record(fmt.Sprint("after", i), 0))
		require.Len(t, s.all(tenant), 3*(i+1))

		got, _ := s.query(payloadlog.Query{Tenant: tenant, ExecutionID: odd.ExecutionID, Tool: text, CorrelationID: text})
		require.Len(t, got, 1, "looking for %.20q", text)
		r := got[0]
		for _, kept := range []string{r.CorrelationID, r.Subject, r.Tool, r.Reason, r.Request.Text, r.Response.Text} {
			assert.True(t, strings.HasPrefix(kept, "a") && strings.HasSuffix(kept, "z"), "%.20q was cut to %.20q", text, kept)
		}
	}
}

func concurrentAppendsKeepEachRecordOnce(t *testing.T, s testAudit) {
	const writers, rounds = 6, 8
	shared := series("shared", rounds)
	want := executionIDs(shared)
	var wg sync.WaitGroup
	for w := range writers {
		own := series(fmt.Sprint("writer", w, "-"), rounds)
		want = append(want, executionIDs(own)...)
		wg.Go(func() {
			for i := range rounds {
				assert.NoError(t, s.Append(t.Context(), []payloadlog.Record{own[i], shared[i]}))
				got, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: tenant, ExecutionID: own[i].ExecutionID})
				assert.NoError(t, err)
				assert.Len(t, got, 1)
				_, err = s.Prune(t.Context(), at(0))
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
	assert.ElementsMatch(t, want, executionIDs(s.all(tenant)))
}

func pruneDeletesOlderRecordsOfEveryTenant(t *testing.T, s testAudit) {
	const old = 1100 // enough for a store that prunes in steps
	s.append(series("r", old+2)...)
	other := series("r", 3)
	for i := range other {
		other[i].Tenant = "globex"
	}
	other[0].Time = at(old + 1) // appended first, but newest
	s.append(other...)

	prune := func(before time.Time) int {
		n, err := s.Prune(t.Context(), before)
		require.NoError(t, err)
		return n
	}
	assert.Zero(t, prune(time.Time{}))
	assert.Equal(t, old+2, prune(at(old)))
	assert.Zero(t, prune(at(old)))
	assert.Equal(t, []string{"r1101", "r1100"}, executionIDs(s.all(tenant)))
	assert.Equal(t, []string{"r0"}, executionIDs(s.all("globex")))

	s.append(record("r0", 0)) // no longer held, so not skipped
	assert.Equal(t, 4, prune(at(0).AddDate(7000, 0, 0)))
}
