package mcpgov_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestACallIsRecordedInFullBeforeItIsAnswered(t *testing.T) {
	open := sqliteFile(t)
	f := newFixtureWith(t, mcpgov.Options{Store: open()})
	reader := open()
	before := time.Now().Add(-time.Millisecond)
	id := f.with("X-Correlation-Id", "c-1").succeeds("support-list", `{}`).Provenance["executionId"]

	records, _, err := reader.Query(t.Context(), payloadlog.Query{Tenant: tenant, ExecutionID: id})
	require.NoError(t, err)
	require.Len(t, records, 1)
	revision, err := reader.Revision(t.Context(), tenant)
	require.NoError(t, err)
	r := records[0]
	assert.Equal(t, payloadlog.Record{
		ExecutionID: id, CorrelationID: "c-1", Tenant: tenant, Client: "helpdesk", KeyID: f.key.ID,
		Tool: "support-list", ToolID: f.toolID("support-list"), Outcome: payloadlog.OutcomeOK, Status: http.StatusOK,
		Revision: int64(revision), Time: r.Time, Duration: r.Duration, PublisherID: r.PublisherID,
	}, r)
	assert.WithinRange(t, r.Time, before, time.Now())
	assert.Positive(t, r.Duration)
}

func TestEveryCallLeavesOneRecordAndListingNone(t *testing.T) {
	f := newFixtureWith(t, mcpgov.Options{Store: sqliteFile(t)()})
	f.quarantine(f.toolID("support-create"))
	f.names()
	var answers []<-chan answer
	for range 5 {
		for _, tool := range []string{"support-list", "support-get", "support-create", `nul\u0000` + strings.Repeat("x", 5000)} {
			answers = append(answers, start(f.callRequest(tool, `{}`)))
		}
	}
	for _, a := range answers {
		receive(t, a)
	}
	outcomes := map[payloadlog.Outcome]int{}
	for _, r := range f.records() {
		outcomes[r.Outcome]++
		assert.Equal(t, r.Outcome == payloadlog.OutcomeOK, r.Reason == "")
		assert.Less(t, len(r.Tool), 1100)
	}
	assert.Equal(t, map[payloadlog.Outcome]int{"ok": 5, "invalid": 5, "quarantined": 5, "unknown-tool": 5}, outcomes)
}

func TestCaptureIsSetPerToolsetAndOverriddenInEitherDirection(t *testing.T) {
	f := newFixture(t)
	captured := func(tool, arguments string) bool {
		f.succeeds(tool, arguments)
		r := f.lastRecord()
		require.Equal(t, r.Request == nil, r.Response == nil)
		return r.Request != nil
	}
	for _, enabled := range []bool{false, true} {
		f.override("get", toolset.Override{PayloadLog: new(!enabled)})
		assert.Equal(t, enabled, captured("support-list", `{}`))
		assert.Equal(t, !enabled, captured("support-get", `{"cust_no":"7"}`))
		f.capturePayloads()
	}
}

func TestCapturedPayloadsAreRedactedEvenInARejectedCall(t *testing.T) {
	f := newFixtureWith(t, mcpgov.Options{Redaction: payloadlog.Rules{Fields: []string{"full_nm"}}})
	f.capturePayloads()
	f.setRules("create", newCustomerRules())
	f.crm.reply(http.StatusOK, `{"access_token":"hush-4","next_page_token":"kept"}`)
	const secrets = `{"name":"hush-1","word":"hush-2","phrase":"hush-3","tier":`

	f.succeeds("support-create", secrets+`"gold"}`)
	assert.JSONEq(t, `{"name":"[REDACTED]","word":"[REDACTED]","phrase":"[REDACTED]","tier":"gold"}`, f.lastRecord().Request.Text)
	assert.Contains(t, f.lastRecord().Response.Text, `"next_page_token":"kept"`)

	f.fails("support-create", secrets+`"tin","code":"hush-5","note":"`+f.secret+`"}`)
	assert.Contains(t, f.lastRecord().Request.Text, "tin")
	f.with("X-Correlation-Id", f.secret).call(f.secret, `{}`)
	f.editToolset(func(s *toolset.Toolset) { s.Clients = nil })
	f.call("support-create", secrets+`"gold"}`)
	assert.NotRegexp(t, "hush|"+f.secret, encoded(t, f.records())+f.log.String())
}

func TestAPayloadIsCutAfterRedactionAndMarkedWithItsSize(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	f.crm.reply(http.StatusOK, `"`+strings.Repeat("x ", 300_000)+`"`)
	result := f.call("support-list", `{}`).Result
	response := f.lastRecord().Response
	assert.Len(t, response.Text, 524_288)
	assert.True(t, response.Truncated)
	assert.Len(t, result.Content[0].Text, response.Size, "the caller gets all of it")

	f.crm.reply(http.StatusOK, `{}`)
	f.editToolset(func(s *toolset.Toolset) { s.PayloadLog.MaxBytes = 30 })
	arguments := `{"full_nm":"my key ` + f.secret + ` and more besides"}`
	f.succeeds("support-create", arguments)
	assert.Equal(t, &payloadlog.Payload{Text: `{"full_nm":"my key [REDACTED] `, Size: len(arguments), Truncated: true}, f.lastRecord().Request)
}

func TestSecurityReadsAllRecordsAndAPublisherItsOwn(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Toolsets(), crmToolset("sales", "list"))
	f.expose(billing(), constant("refund", "done"))
	for _, tool := range []string{"support-list", "sales-list", "refund", "nothing"} {
		f.call(tool, `{}`)
	}
	supportID := f.records()[3].PublisherID
	read := func(actor access.Actor, q payloadlog.Query) (tools []string, err error) {
		q.Tenant = tenant
		records, _, err := f.Audit(t.Context(), actor, q)
		for _, r := range records {
			tools = append(tools, r.Tool)
		}
		return tools, err
	}
	publisher := func(toolsets, exposures string) access.Actor {
		return access.Actor{Name: "p", Tenant: tenant, Roles: []access.Role{access.Publisher}, Toolsets: strings.Fields(toolsets), Exposures: strings.Fields(exposures)}
	}
	for _, test := range []struct {
		actor access.Actor
		query payloadlog.Query
		want  []string
	}{
		{security, payloadlog.Query{}, []string{"nothing", "refund", "sales-list", "support-list"}},
		{security, payloadlog.Query{Outcome: payloadlog.OutcomeOK, Limit: 2}, []string{"refund", "sales-list"}},
		{platform, payloadlog.Query{}, []string{"refund", "sales-list", "support-list"}},
		{platform, payloadlog.Query{PublisherIDs: []string{supportID}}, []string{"support-list"}},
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
		{Name: "v", Tenant: tenant, Roles: []access.Role{access.Viewer}},
		{Name: "s", Tenant: "globex", Roles: []access.Role{access.Security, access.Admin}},
	} {
		_, err := read(actor, payloadlog.Query{})
		require.ErrorIs(t, err, problem.ErrForbidden)
	}
	_, err := read(security, payloadlog.Query{Outcome: "okay"})
	require.ErrorContains(t, err, "not an outcome")

	require.NoError(t, f.admin.Toolsets().Delete(t.Context(), "sales", 0))
	put(t, f.admin.Toolsets(), crmToolset("sales", "list"))
	got, err := read(publisher("sales", ""), payloadlog.Query{})
	require.NoError(t, err)
	assert.Empty(t, got, "a reused name inherits no records")
}
