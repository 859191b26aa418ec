package mcpgov_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

const newCustomer = `{"full_nm":"Ana","password":"hush-1"}`

// A fullStore can be read, but not written to while it is full.
type fullStore struct {
	*memory.Store
	full atomic.Bool
}

func (s *fullStore) Append(ctx context.Context, records []payloadlog.Record) error {
	if s.full.Load() {
		return errDown
	}
	return s.Store.Append(ctx, records)
}

func (s *fullStore) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	if s.full.Load() {
		return errDown
	}
	return s.Store.AppendIntents(ctx, records)
}

// plainStore has only the methods of a payloadlog.Store.
type plainStore struct{ payloadlog.Store }

// recordedFirst checks that a call is on the record while the fixture's API holds it, and once afterwards.
func (f *fixture) recordedFirst(tool, arguments string) (intent payloadlog.Record) {
	f.t.Helper()
	before := len(f.records())
	arrived, release := f.crm.hold()
	answered := start(f.callRequest(tool, arguments))
	receive(f.t, arrived)
	require.Len(f.t, f.records(), before+1)
	intent = f.lastRecord()
	assert.Equal(f.t, payloadlog.OutcomeUnknown, intent.Outcome)

	release()
	receive(f.t, answered)
	require.Len(f.t, f.records(), before+1)
	final := f.lastRecord()
	assert.NotEqual(f.t, payloadlog.OutcomeUnknown, final.Outcome)
	final.Outcome, final.Reason, final.Status, final.Duration, final.Response = intent.Outcome, intent.Reason, 0, 0, nil
	assert.Equal(f.t, intent, final)
	return intent
}

func TestAWriteIsRecordedBeforeItIsSentAndOnceInAll(t *testing.T) {
	t.Run("REST", func(t *testing.T) {
		f := newFixtureWith(t, mcpgov.Options{Store: sqliteFile(t)()})
		f.capturePayloads()
		assert.JSONEq(t, `{"full_nm":"Ana","password":"[REDACTED]"}`, f.recordedFirst("support-create", newCustomer).Request.Text)
	})
	t.Run("call_tool", func(t *testing.T) {
		f := newFixture(t)
		f.editToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Search })
		assert.Equal(t, "support-create", f.recordedFirst("call_tool", `{"name":"support-create","arguments":`+newCustomer+`}`).Tool)
	})
	t.Run("SOAP", func(t *testing.T) {
		soapFixture(t, nil).recordedFirst("billing-find", `{"customer":7}`)
	})
	t.Run("function", func(t *testing.T) {
		f := newFixture(t)
		f.expose(billing(), registry.Func("refund", "Refund.", func(context.Context, struct{}) (payloadlog.Outcome, error) {
			return f.lastRecord().Outcome, nil
		}))
		assert.JSONEq(t, `"unknown"`, string(f.succeeds("refund", `{}`).Results))
		assert.Equal(t, payloadlog.OutcomeOK, f.lastRecord().Outcome)
	})
	t.Run("upstream", func(t *testing.T) {
		w := newWikiFixture(t)
		w.mcp.AddTool(mcp.NewTool("find"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(string(w.lastRecord().Outcome)), nil
		})
		assert.Equal(t, "unknown", w.call("wiki-find", `{}`).Result.Content[0].Text)
		assert.Equal(t, payloadlog.OutcomeOK, w.lastRecord().Outcome)
	})
}

func TestAReadWaitsForNoIntent(t *testing.T) {
	f := newFixture(t)
	arrived, release := f.crm.hold()
	answered := start(f.callRequest("support-list", `{}`))
	receive(t, arrived)
	assert.Empty(t, f.records())
	release()
	receive(t, answered)
}

func TestAWriteWhoseRecordCannotBeStoredIsNotSent(t *testing.T) {
	st := &fullStore{Store: memory.New()}
	f := newFixtureWith(t, mcpgov.Options{Store: st})
	f.expose(billing(), registry.Func("refund", "Refund.", func(context.Context, struct{}) (bool, error) {
		return assert.Fail(t, "the function ran"), nil
	}))
	for tool, arguments := range map[string]string{"support-create": newCustomer, "refund": `{}`} {
		st.full.Store(true)
		told := f.fails(tool, arguments)
		assert.Contains(t, told.text, "nothing was sent")
		assert.NotContains(t, told.text, "db.internal")
		st.full.Store(false)
		require.Eventually(t, func() bool { return f.Ready(t.Context()) == nil }, patience, time.Millisecond)
		assert.Equal(t, payloadlog.OutcomeFailed, f.lastRecord().Outcome)
	}
	assert.Empty(t, f.crm.received())
	assert.Len(t, f.records(), 2)
}

func TestOneFailedAuditWriteRefusesCallsUntilOneSucceeds(t *testing.T) {
	st := &fullStore{Store: memory.New()}
	f := newFixtureWith(t, mcpgov.Options{Store: st})
	st.full.Store(true)
	id := f.succeeds("support-list", `{}`).Provenance["executionId"]
	assert.Contains(t, f.log.String(), "executionId="+id, "what is answered is stored or logged")

	_, err := f.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "support-list"})
	require.ErrorIs(t, err, mcpgov.ErrUnavailable)
	assert.Equal(t, http.StatusServiceUnavailable, f.call("support-list", `{}`).status)
	require.ErrorIs(t, f.Ready(t.Context()), mcpgov.ErrAuditFailing)
	assert.Len(t, f.crm.received(), 1)
	assert.Contains(t, f.names(), "support-list", "listing needs no record")

	st.full.Store(false)
	require.Eventually(t, func() bool { return f.Ready(t.Context()) == nil }, patience, time.Millisecond)
	f.succeeds("support-list", `{}`)
	assert.Len(t, f.records(), 2, "none is lost")
}

func TestAStoreThatKeepsNoIntentsGetsOneRecordAndTheLogGetsTheIntent(t *testing.T) {
	f := newFixtureWith(t, mcpgov.Options{Audit: plainStore{memory.New()}})
	assert.Contains(t, f.log.String(), "not a payloadlog.IntentStore")
	f.capturePayloads()
	arrived, release := f.crm.hold()
	answered := start(f.callRequest("support-create", newCustomer))
	receive(t, arrived)
	assert.Empty(t, f.records())
	logged := f.log.String()
	release()
	receive(t, answered)

	require.Len(t, f.records(), 1)
	assert.Equal(t, payloadlog.OutcomeOK, f.lastRecord().Outcome)
	assert.Regexp(t, "executionId="+f.lastRecord().ExecutionID+" .*tool=support-create .*outcome=unknown", logged)
	assert.NotContains(t, logged, "Ana")
}
