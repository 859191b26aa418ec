package audit_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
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
		return fixture.ErrDown
	}
	return s.Store.Append(ctx, records)
}

func (s *fullStore) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	if s.full.Load() {
		return fixture.ErrDown
	}
	return s.Store.AppendIntents(ctx, records)
}

// plainStore has only the methods of a payloadlog.Store.
type plainStore struct{ payloadlog.Store }

// recordedFirst checks that a call is on the record while the fixture's API holds it, and once afterwards.
func recordedFirst(f *fixture.Fixture, tool, arguments string) (intent payloadlog.Record) {
	f.T.Helper()
	before := len(f.Records())
	arrived, release := f.CRM.Hold()
	answered := fixture.Start(f.CallRequest(tool, arguments))
	fixture.Receive(f.T, arrived)
	require.Len(f.T, f.Records(), before+1)
	intent = f.LastRecord()
	assert.Equal(f.T, payloadlog.OutcomeUnknown, intent.Outcome)

	release()
	fixture.Receive(f.T, answered)
	require.Len(f.T, f.Records(), before+1)
	final := f.LastRecord()
	assert.NotEqual(f.T, payloadlog.OutcomeUnknown, final.Outcome)
	assert.Equal(f.T, new(true), final.Sent)
	final.Outcome, final.Reason, final.Status, final.Duration, final.Response, final.Sent = intent.Outcome, intent.Reason, 0, 0, nil, nil
	final.ResultSize, final.Provenance = 0, payloadlog.Provenance{}
	assert.Equal(f.T, intent, final)
	return intent
}

func TestAWriteIsRecordedBeforeItIsSentAndOnceInAll(t *testing.T) {
	t.Parallel()
	t.Run("REST", func(t *testing.T) {
		f := fixture.NewWith(t, mcpgov.Options{Store: fixture.SQLiteFile(t)()})
		f.CapturePayloads()
		assert.JSONEq(t, `{"full_nm":"Ana","password":"[REDACTED]"}`, recordedFirst(f, "support-create", newCustomer).Request.Text)
	})
	t.Run("call_tool", func(t *testing.T) {
		f := fixture.New(t)
		f.EditToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Search })
		assert.Equal(t, "support-create", recordedFirst(f, "call_tool", `{"name":"support-create","arguments":`+newCustomer+`}`).Tool)
	})
	t.Run("SOAP", func(t *testing.T) {
		recordedFirst(fixture.NewSOAP(t, nil), "billing-find", `{"customer":7}`)
	})
	t.Run("function", func(t *testing.T) {
		f := fixture.New(t)
		f.ExposeFunctions(fixture.Billing(), registry.Func("refund", "Refund.", func(context.Context, struct{}) (payloadlog.Outcome, error) {
			return f.LastRecord().Outcome, nil
		}))
		assert.JSONEq(t, `"unknown"`, string(f.Succeeds("refund", `{}`).Results))
		assert.Equal(t, payloadlog.OutcomeOK, f.LastRecord().Outcome)
	})
	t.Run("upstream", func(t *testing.T) {
		w := fixture.NewWiki(t)
		w.MCP.AddTool(mcp.NewTool("find"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(string(w.LastRecord().Outcome)), nil
		})
		assert.Equal(t, "unknown", w.CallTool("wiki-find", `{}`).Result.Content[0].Text)
		assert.Equal(t, payloadlog.OutcomeOK, w.LastRecord().Outcome)
	})
}

func TestAReadWaitsForNoIntent(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	arrived, release := f.CRM.Hold()
	answered := fixture.Start(f.CallRequest("support-list", `{}`))
	fixture.Receive(t, arrived)
	assert.Empty(t, f.Records())
	release()
	fixture.Receive(t, answered)
}

func TestAWriteWhoseRecordCannotBeStoredIsNotSent(t *testing.T) {
	t.Parallel()
	st := &fullStore{Store: memory.New()}
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	f.ExposeFunctions(fixture.Billing(), registry.Func("refund", "Refund.", func(context.Context, struct{}) (bool, error) {
		return assert.Fail(t, "the function ran"), nil
	}))
	for tool, arguments := range map[string]string{"support-create": newCustomer, "refund": `{}`} {
		st.full.Store(true)
		told := f.Fails(tool, arguments)
		assert.Contains(t, told.Text, "nothing was sent")
		assert.NotContains(t, told.Text, "db.internal")
		st.full.Store(false)
		require.Eventually(t, func() bool { return f.Ready(t.Context()) == nil }, fixture.Patience, time.Millisecond)
		assert.Equal(t, payloadlog.OutcomeFailed, f.LastRecord().Outcome)
	}
	assert.Empty(t, f.CRM.Received())
	assert.Len(t, f.Records(), 2)
}

func TestOneFailedAuditWriteRefusesCallsUntilOneSucceeds(t *testing.T) {
	t.Parallel()
	st := &fullStore{Store: memory.New()}
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	st.full.Store(true)
	id := f.Succeeds("support-list", `{}`).Provenance["executionId"]
	assert.Contains(t, f.Log.String(), "executionId="+id, "what is answered is stored or logged")

	_, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
	require.ErrorIs(t, err, mcpgov.ErrUnavailable)
	assert.Equal(t, http.StatusServiceUnavailable, f.CallTool("support-list", `{}`).Status)
	require.ErrorIs(t, f.Ready(t.Context()), mcpgov.ErrAuditFailing)
	assert.Len(t, f.CRM.Received(), 1)
	assert.Contains(t, f.Names(), "support-list", "listing needs no record")

	st.full.Store(false)
	require.Eventually(t, func() bool { return f.Ready(t.Context()) == nil }, fixture.Patience, time.Millisecond)
	f.Succeeds("support-list", `{}`)
	assert.Len(t, f.Records(), 2, "none is lost")
}

func TestAStoreThatKeepsNoIntentsGetsOneRecordAndTheLogGetsTheIntent(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Audit: plainStore{memory.New()}})
	assert.Contains(t, f.Log.String(), "not a payloadlog.IntentStore")
	f.CapturePayloads()
	arrived, release := f.CRM.Hold()
	answered := fixture.Start(f.CallRequest("support-create", newCustomer))
	fixture.Receive(t, arrived)
	assert.Empty(t, f.Records())
	logged := f.Log.String()
	release()
	fixture.Receive(t, answered)

	require.Len(t, f.Records(), 1)
	assert.Equal(t, payloadlog.OutcomeOK, f.LastRecord().Outcome)
	assert.Regexp(t, "executionId="+f.LastRecord().ExecutionID+" .*tool=support-create .*outcome=unknown", logged)
	assert.NotContains(t, logged, "Ana")
}
