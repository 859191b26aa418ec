package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// recordCall calls a tool as a tenant's helpdesk, and returns the execution ID.
func (f *fixture) recordCall(tenant, tool, arguments string) string {
	request := mcpgov.Request{Tool: tool, Arguments: json.RawMessage(arguments), CorrelationID: "for-" + tool}
	return must(f.gateway.Call(f.t.Context(), access.Caller{Tenant: tenant, Client: "helpdesk"}, request)).ExecutionID
}

func TestTheAuditLogIsForSecurityAndPublishersAndTheHistoryForAll(t *testing.T) {
	tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, "audit?tenant=acme") }, publisher, admin, security)
	tryEveryone(t, func(f *fixture, w who) reply {
		return f.get(w, "audit/acme/"+f.recordCall("acme", "support-listCustomers", `{}`))
	}, publisher, admin, security)
	tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, "changes?tenant=acme") }, everyRole...)
}

func TestTheAuditLogIsSearchedAndFiltered(t *testing.T) {
	f := newFixture(t)
	listed, invalid := f.recordCall("acme", "support-listCustomers", `{}`), f.recordCall("acme", "support-getCustomer", `{}`)
	elsewhere := f.recordCall("globex", "support-listCustomers", `{}`)
	for _, query := range []string{"executionId=+" + invalid, "outcome=invalid", "tool=support-getCustomer", "correlationId=for-support-getCustomer"} {
		f.get(security, "audit?"+query).want(http.StatusOK, "audit/acme/"+invalid).lacks(listed)
	}
	for _, query := range []string{"client=other", "since=2999-01-01T00:00", "until=2001-01-01T00:00", "executionId=" + elsewhere} {
		f.get(security, "audit?"+query).want(http.StatusOK, "No call matches")
	}
	f.get(security, "audit?since=yesterday").want(http.StatusUnprocessableEntity, "Must be a date").lacks(listed)
	f.get(operator, "audit?executionId="+elsewhere).want(http.StatusOK, "audit/globex/"+elsewhere).lacks(listed)
	f.get(security, "audit/acme/"+elsewhere).want(http.StatusNotFound)
}

func TestTheAuditLogIsFilteredByWhoCalledAndBySeveralOutcomes(t *testing.T) {
	f := newFixture(t)
	key, _, err := f.admin("acme").Keys("helpdesk").Create(t.Context(), clientapp.Key{Name: markup, Claims: access.Claims{Roles: []string{markup}}})
	require.NoError(t, err)
	keyed := must(f.gateway.Call(t.Context(), access.Caller{Tenant: "acme", KeyID: key.ID, Subject: "ann"}, mcpgov.Request{Tool: "support-listCustomers"})).ExecutionID
	invalid := f.recordCall("acme", "support-getCustomer", `{}`)
	for _, query := range []string{"subject=ann", "key=" + key.ID, "key=" + url.QueryEscape(markup), "outcome=ok&outcome=failed", "outcome=failed,ok"} {
		f.get(security, "audit?"+query).want(http.StatusOK, "audit/acme/"+keyed, "key "+markup).lacks(invalid)
	}
	f.get(security, "audit?toolset=support&outcome=ok&outcome=invalid").want(http.StatusOK, keyed, invalid, `value="ok" checked`, `value="invalid" checked`).lacks(`value="failed" checked`)
	f.get(security, "audit?toolset=other").want(http.StatusOK, "No call matches")
	f.get(security, "audit/acme/"+keyed).want(http.StatusOK, "<dt>Key</dt><dd>"+markup, "<dt>Roles</dt><dd>"+markup, "subject=ann", "key="+key.ID)
}

func TestTheAuditLogOfOneTenantIsExportedWithItsFilters(t *testing.T) {
	f := newFixture(t)
	const export = `href="api/v1/tenants/acme/audit/export`
	f.get(security, "audit?tool=&since=").want(http.StatusOK, export+`"`)
	f.get(operator, "audit?tenant=acme&outcome=ok,failed&subject=a%26b&since=2026-01-31T09:00").
		want(http.StatusOK, export+`?outcome=ok&outcome=failed&since=2026-01-31T09%3A00%3A00Z&subject=a%26b"`)
	f.get(operator, "audit").want(http.StatusOK, "Choose a tenant first").lacks("audit/export")
	f.get(security, "audit?since=yesterday").want(http.StatusUnprocessableEntity).lacks("audit/export")
}

func TestARecordSaysWhetherABlockedCallWasSent(t *testing.T) {
	records := memory.New()
	f := newFixture(t, func(o *mcpgov.Options) { o.Store = records })
	for id, sent := range map[string]*bool{"after": new(true), "before": new(false), "unsaid": nil} {
		require.NoError(t, records.Append(t.Context(), []payloadlog.Record{
			{Tenant: "acme", ExecutionID: id, Time: time.Now(), Tool: "refund", Outcome: payloadlog.OutcomeBlocked, Sent: sent},
		}))
	}
	allowed := f.recordCall("acme", "support-listCustomers", `{}`)
	f.get(security, "audit?outcome=blocked").want(http.StatusOK, "<td>Yes</td>", "<td>No</td>", "<td>—</td>").lacks(allowed)
	f.get(security, "audit/acme/after").want(http.StatusOK, "<dt>Sent</dt><dd>Yes")
	f.get(security, "audit/acme/before").want(http.StatusOK, "<dt>Sent</dt><dd>No")
	f.get(security, "audit/acme/unsaid").want(http.StatusOK, "blocked").lacks("<dt>Sent")
}

func TestTheAuditLogComesInPages(t *testing.T) {
	f := newFixture(t)
	var ids []string
	for range 51 {
		ids = append(ids, f.recordCall("acme", "support-getCustomer", `{}`))
	}
	newest := f.recordCall("globex", "support-getCustomer", `{}`)
	first := f.get(security, "audit").want(http.StatusOK, ids[1:]...).lacks(ids[0])
	f.get(security, first.nextPage()).want(http.StatusOK, ids[0]).lacks(ids[1])
	first = f.get(operator, "audit?outcome=invalid").want(http.StatusOK, newest, ids[2]).lacks(ids[1])
	f.get(operator, first.nextPage()).want(http.StatusOK, ids[:2]...).lacks(newest, ids[2])
}

func TestARecordShowsItsPayloadsAndProvenance(t *testing.T) {
	f := newFixture(t)
	recordOf := func(arguments string) reply {
		return f.get(security, "audit/acme/"+f.recordCall("acme", "support-getCustomer", arguments))
	}
	recordOf(`{"cust_no": "7"}`).want(http.StatusOK, "No payloads were captured", "<h2>Provenance", "<dt>retrievedAt")
	f.changeSupport(func(ts *toolset.Toolset) { ts.PayloadLog.Enabled = true })
	recordOf(`{"cust_no":"7"}`).want(http.StatusOK, `"cust_no": "7"`, "<h2>Provenance", "<dt>executionId", "alert(1)").lacks("value-of-the-secret")

	deep := recordOf(`{"cust_no":`+strings.Repeat("[", 900)+strings.Repeat("]", 900)+`}`).want(http.StatusOK, "[[[[")
	assert.Less(t, len(deep.body), 20_000, "deep nesting is not indented")

	f.changeSupport(func(ts *toolset.Toolset) { ts.PayloadLog.MaxBytes = 30 })
	recordOf(`{"cust_no":"7"}`).want(http.StatusOK, "Truncated", "<h2>Provenance", "<dt>retrievedAt")
}

func TestTheHistoryShowsOnlyWhatChanged(t *testing.T) {
	f := newFixture(t)
	f.changeSupport(func(ts *toolset.Toolset) { ts.Prompt, ts.Mappings[0].Auth = markup, "" })
	_, newest, _ := strings.Cut(f.get(viewer, "changes").want(http.StatusOK).lacks("globex").content(), "<details>")
	newest, _, _ = strings.Cut(newest, "</details>")
	reply{t: t, body: newest}.want(0, "operator", "<ins>"+markup, "mappings[crm].auth", "<del>crm-service</del>").
		lacks("version", "target", "helpdesk")
}

func TestTheHistoryComesInPagesAndBoundsALargeChange(t *testing.T) {
	f := newFixture(t)
	metadata := map[string]string{}
	for i := range 120 {
		metadata[fmt.Sprintf("m%03d", i)] = "x"
	}
	for i := range 50 {
		must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: fmt.Sprint("bot", i), Metadata: metadata}))
	}
	first := f.get(viewer, "changes").want(http.StatusOK, "bot0", "bot49", "the first 100 differences").lacks("m119", "helpdesk")
	f.get(viewer, first.nextPage()).want(http.StatusOK, "helpdesk").lacks("bot0")
}

func TestTheHistoryShowsAQuarantinesToolsByName(t *testing.T) {
	f := newFixture(t)
	id := f.overseen("support-getCustomer").ID
	require.NoError(t, f.gateway.Oversight(operator.actor(), "acme").SetOffline(t.Context(), id, "It leaks."))
	f.get(operator, "changes?kind=quarantine").want(http.StatusOK, "<ins>support-getCustomer").lacks(id)
}
