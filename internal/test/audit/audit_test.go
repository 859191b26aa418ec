package audit_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestACallIsRecordedInFullBeforeItIsAnswered(t *testing.T) {
	t.Parallel()
	open := fixture.SQLiteFile(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: open()})
	reader := open()
	before := time.Now().Add(-time.Millisecond)
	told := f.With("X-Correlation-Id", "c-1").Succeeds("support-list", `{}`).Provenance
	id := told["executionId"]

	records, _, err := reader.Query(t.Context(), payloadlog.Query{Tenant: fixture.Tenant, ExecutionID: id})
	require.NoError(t, err)
	require.Len(t, records, 1)
	revision, err := reader.Revision(t.Context(), fixture.Tenant)
	require.NoError(t, err)
	r := records[0]
	assert.Equal(t, payloadlog.Record{
		ExecutionID: id, CorrelationID: "c-1", Tenant: fixture.Tenant, Client: "helpdesk", KeyID: f.Key.ID,
		Tool: "support-list", ToolID: f.ToolID("support-list"), Outcome: payloadlog.OutcomeOK, Sent: new(true), Status: http.StatusOK,
		Revision: int64(revision), Time: r.Time, Duration: r.Duration, PublisherID: r.PublisherID, Claims: &payloadlog.Claims{}, ResultSize: r.ResultSize,
		Provenance: payloadlog.Provenance{Source: "crm", RetrievedAt: told["retrievedAt"], Completeness: "unknown"},
	}, r)
	assert.WithinRange(t, r.Time, before, time.Now())
	assert.Positive(t, r.Duration)
}

func TestEveryCallLeavesOneRecordAndListingNone(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Store: fixture.SQLiteFile(t)()})
	f.Quarantine(f.ToolID("support-create"))
	f.Names()
	var answers []<-chan fixture.Answer
	for range 5 {
		for _, tool := range []string{"support-list", "support-get", "support-create", `nul\u0000` + strings.Repeat("x", 5000)} {
			answers = append(answers, fixture.Start(f.CallRequest(tool, `{}`)))
		}
	}
	for _, a := range answers {
		fixture.Receive(t, a)
	}
	outcomes := map[payloadlog.Outcome]int{}
	for _, r := range f.Records() {
		outcomes[r.Outcome]++
		assert.Equal(t, r.Outcome == payloadlog.OutcomeOK, r.Reason == "")
		assert.Less(t, len(r.Tool), 1100)
	}
	assert.Equal(t, map[payloadlog.Outcome]int{"ok": 5, "invalid": 5, "quarantined": 5, "unknown-tool": 5}, outcomes)
}

func TestCaptureIsSetPerToolsetAndOverriddenInEitherDirection(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	captured := func(tool, arguments string) bool {
		f.Succeeds(tool, arguments)
		r := f.LastRecord()
		require.Equal(t, r.Request == nil, r.Response == nil)
		return r.Request != nil
	}
	for _, enabled := range []bool{false, true} {
		f.Override("get", toolset.Override{PayloadLog: new(!enabled)})
		assert.Equal(t, enabled, captured("support-list", `{}`))
		assert.Equal(t, !enabled, captured("support-get", `{"cust_no":"7"}`))
		f.CapturePayloads()
	}
}

func TestCapturedPayloadsAreRedactedEvenInARejectedCall(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Redaction: payloadlog.Rules{Fields: []string{"full_nm"}}})
	f.CapturePayloads()
	f.SetRules("create", fixture.NewCustomerRules())
	f.CRM.Reply(http.StatusOK, `{"access_token":"hush-4","next_page_token":"kept"}`)
	const secrets = `{"name":"hush-1","word":"hush-2","phrase":"hush-3","tier":`

	f.Succeeds("support-create", secrets+`"gold"}`)
	assert.JSONEq(t, `{"name":"[REDACTED]","word":"[REDACTED]","phrase":"[REDACTED]","tier":"gold"}`, f.LastRecord().Request.Text)
	assert.Contains(t, f.LastRecord().Response.Text, `"next_page_token":"kept"`)

	f.Fails("support-create", secrets+`"tin","code":"hush-5","note":"`+f.Secret+`"}`)
	assert.Contains(t, f.LastRecord().Request.Text, "tin")
	f.With("X-Correlation-Id", f.Secret).CallTool(f.Secret, `{}`)
	f.EditToolset(func(s *toolset.Toolset) { s.Clients = nil })
	f.CallTool("support-create", secrets+`"gold"}`)
	assert.NotRegexp(t, "hush|"+f.Secret, fixture.Encoded(t, f.Records())+f.Log.String())
}

func TestAPayloadIsCutAfterRedactionAndMarkedWithItsSize(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.CRM.Reply(http.StatusOK, `"`+strings.Repeat("x ", 300_000)+`"`)
	result := f.CallTool("support-list", `{}`).Result
	response := f.LastRecord().Response
	assert.Len(t, response.Text, 524_288)
	assert.True(t, response.Truncated)
	assert.Len(t, result.Content[0].Text, response.Size, "the caller gets all of it")

	f.CRM.Reply(http.StatusOK, `{}`)
	f.EditToolset(func(s *toolset.Toolset) { s.PayloadLog.MaxBytes = 30 })
	arguments := `{"full_nm":"my key ` + f.Secret + ` and more besides"}`
	f.Succeeds("support-create", arguments)
	assert.Equal(t, &payloadlog.Payload{Text: `{"full_nm":"my key [REDACTED] `, Size: len(arguments), Truncated: true}, f.LastRecord().Request)
}

func TestSecurityReadsAllRecordsAndAPublisherItsOwn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "list"))
	f.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", "done"))
	for _, tool := range []string{"support-list", "sales-list", "refund", "nothing"} {
		f.CallTool(tool, `{}`)
	}
	supportID := f.Records()[3].PublisherID
	read := func(actor access.Actor, q payloadlog.Query) (tools []string, err error) {
		q.Tenant = fixture.Tenant
		records, _, err := f.Audit(t.Context(), actor, q)
		for _, r := range records {
			tools = append(tools, r.Tool)
		}
		return tools, err
	}
	publisher := func(toolsets, exposures string) access.Actor {
		return access.Actor{Name: "p", Tenant: fixture.Tenant, Roles: []access.Role{access.Publisher}, Toolsets: strings.Fields(toolsets), Exposures: strings.Fields(exposures)}
	}
	for _, test := range []struct {
		actor access.Actor
		query payloadlog.Query
		want  []string
	}{
		{fixture.Security, payloadlog.Query{}, []string{"nothing", "refund", "sales-list", "support-list"}},
		{fixture.Security, payloadlog.Query{Outcome: payloadlog.OutcomeOK, Limit: 2}, []string{"refund", "sales-list"}},
		{fixture.Platform, payloadlog.Query{}, []string{"refund", "sales-list", "support-list"}},
		{fixture.Platform, payloadlog.Query{PublisherIDs: []string{supportID}}, []string{"support-list"}},
		{publisher("sales", ""), payloadlog.Query{}, []string{"sales-list"}},
		{publisher("billing", "billing sales"), payloadlog.Query{}, []string{"refund"}},
		{publisher("", ""), payloadlog.Query{}, nil},
		{publisher("sales", ""), payloadlog.Query{PublisherIDs: []string{supportID}}, nil},
		{publisher("sales", ""), payloadlog.Query{Tool: "support-list"}, nil},
	} {
		got, err := read(test.actor, test.query)
		require.NoError(t, err)
		assert.Equal(t, test.want, got, test)
	}
	for _, actor := range []access.Actor{
		{},
		{Name: "v", Tenant: fixture.Tenant, Roles: []access.Role{access.Viewer}},
		{Name: "s", Tenant: "globex", Roles: []access.Role{access.Security, access.Admin}},
	} {
		_, err := read(actor, payloadlog.Query{})
		require.ErrorIs(t, err, problem.ErrForbidden)
	}
	_, err := read(fixture.Security, payloadlog.Query{Outcome: "okay"})
	require.ErrorContains(t, err, "not an outcome")

	require.NoError(t, f.Config.Toolsets().Delete(t.Context(), "sales", 0))
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "list"))
	got, err := read(publisher("sales", ""), payloadlog.Query{})
	require.NoError(t, err)
	assert.Empty(t, got, "a reused name inherits no records")
}
