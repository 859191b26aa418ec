package storetest

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// intents skips the test unless the store keeps them.
func (s testAudit) intents() payloadlog.IntentStore {
	s.t.Helper()
	intents, ok := s.Store.(payloadlog.IntentStore)
	if !ok {
		s.t.Skip("the store is not a payloadlog.IntentStore")
	}
	return intents
}

// intend stores the intent of each record.
func (s testAudit) intend(records ...payloadlog.Record) {
	s.t.Helper()
	require.NoError(s.t, s.intents().AppendIntents(s.t.Context(), intentsOf(records...)))
}

func intentsOf(records ...payloadlog.Record) (intents []payloadlog.Record) {
	for _, r := range records {
		r.Outcome, r.Reason, r.Status, r.Duration, r.Response, r.Sent = payloadlog.OutcomeUnknown, "under way", 0, 0, nil, nil
		intents = append(intents, r)
	}
	return intents
}

func anOutcomeReplacesItsIntent(t *testing.T, s testAudit) {
	r, elsewhere := record("a", 1), record("a", 1)
	r.CorrelationID, r.Request = "hush", &payloadlog.Payload{Text: "hush", Size: 4}
	elsewhere.Tenant = "globex"
	s.intend()
	s.intend(r, elsewhere)
	assert.Equal(t, intentsOf(r), s.all(tenant))

	// The response may show that more of the request is secret.
	r.CorrelationID, r.Request = "[REDACTED]", &payloadlog.Payload{Text: "[RED", Size: 4, Truncated: true}
	r.Sent, r.Status, r.Duration, r.Response = new(true), 201, time.Second, &payloadlog.Payload{Text: "out", Size: 3}
	for range 2 {
		s.append(r, record("b", 0), record("a", 1))
		assert.Equal(t, []payloadlog.Record{r, record("b", 0)}, s.all(tenant))
	}
	assert.Equal(t, intentsOf(elsewhere), s.all("globex"))
}

func anIntentReplacesNothing(t *testing.T, s testAudit) {
	s.append(record("a", 1))
	for range 2 {
		s.intend(record("a", 1), record("b", 2), record("b", 3))
		assert.Equal(t, append(intentsOf(record("b", 2)), record("a", 1)), s.all(tenant))
	}
}

func intentsShareABatchWithOutcomes(t *testing.T, s testAudit) {
	write, read, next := record("a", 3), record("b", 2), intentsOf(record("c", 1))[0]
	s.intend(write)
	for range 2 {
		require.NoError(t, s.intents().AppendIntents(t.Context(), []payloadlog.Record{write, next, intentsOf(read)[0], read}))
		assert.Equal(t, []payloadlog.Record{write, read, next}, s.all(tenant))
	}
}

func anIntentIsFoundPagedAndPrunedAsOneRecord(t *testing.T, s testAudit) {
	records := series("r", 300) // enough for a store that appends in steps
	s.intend(records...)
	first, next := s.query(payloadlog.Query{Tenant: tenant, Limit: 100})
	s.append(records[1:]...)
	rest, _ := s.query(payloadlog.Query{Tenant: tenant, After: next})
	assert.ElementsMatch(t, executionIDs(records), executionIDs(append(first, rest...)))

	unknown, _ := s.query(payloadlog.Query{Tenant: tenant, Outcome: payloadlog.OutcomeUnknown})
	assert.Equal(t, intentsOf(records[0]), unknown)
	pruned, err := s.Prune(t.Context(), at(2))
	require.NoError(t, err)
	assert.Equal(t, 2, pruned)
	assert.Len(t, s.all(tenant), len(records)-2)
}

func anOutcomeWinsARaceWithItsIntent(t *testing.T, s testAudit) {
	intents, records := s.intents(), series("r", 20)
	for _, r := range records {
		var wg sync.WaitGroup
		wg.Go(func() { assert.NoError(t, intents.AppendIntents(t.Context(), intentsOf(r))) })
		wg.Go(func() { assert.NoError(t, s.Append(t.Context(), []payloadlog.Record{r})) })
		wg.Wait()
	}
	assert.ElementsMatch(t, records, s.all(tenant))
}
