package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// holdCall makes support-listCustomers wait for approval, calls it, and returns the ID of the request.
func (f *fixture) holdCall() string {
	f.t.Helper()
	f.do("PUT policies/held", `{"approval": {}}`).want(http.StatusOK)
	f.do("PUT toolsets/support/tools/$TOOL/rules", `{"policy": "held"}`).want(http.StatusOK)
	result := must(f.call(f.secret))
	require.Equal(f.t, payloadlog.OutcomePending, result.Outcome, result.Text)
	return result.ApprovalID
}

func TestARequestIsApprovedOnceAndTheRecordsTieItToItsCall(t *testing.T) {
	f := newFixture(t)
	id := f.holdCall()
	assert.Equal(t, "pending", f.do("POST dry-run", `{"client": "helpdesk", "tool": "support-listCustomers"}`).at("outcome"))
	waiting := f.as(approver, "GET approvals?status=pending", "").want(http.StatusOK)
	assert.Equal(t, []any{id}, waiting.at("items.*.id"))
	assert.Equal(t, "Bearer [REDACTED]", waiting.at("items.0.request.header.Authorization.0"))
	assert.Empty(t, f.as(outsider, "GET /approvals", "").want(http.StatusOK).at("items"))
	f.as(outsider, "POST /tenants/globex/approvals/"+id+"/approve", "").want(http.StatusNotFound)
	f.as(approver, "GET approvals?status=open", "").want(http.StatusUnprocessableEntity)

	assert.Equal(t, "approved", f.as(approver, "POST approvals/"+id+"/approve", "").want(http.StatusOK).at("status"))
	f.as(approver, "POST approvals/"+id+"/approve", "").want(http.StatusConflict)
	f.as(approver, "POST approvals/"+id+"/deny", `{"reason": "No."}`).want(http.StatusConflict)
	sent := must(f.call(f.secret))
	assert.Equal(t, payloadlog.OutcomeOK, sent.Outcome)
	assert.Equal(t, sent.ExecutionID, f.as(approver, "GET approvals/"+id, "").at("sent.executionId"))

	must(f.call(f.secret))
	records := f.get("audit?approvalId=" + id)
	assert.Equal(t, []any{"ok", "pending"}, records.at("items.*.outcome"))
	assert.Contains(t, records.at("items.0.reason"), "approved by approver")
}

func TestADenialNeedsAReasonWhichTheCallerIsTold(t *testing.T) {
	f := newFixture(t)
	deny := "POST approvals/" + f.holdCall() + "/deny"
	for _, body := range []string{"", `{"reason": " "}`} {
		assert.Equal(t, "reason", f.as(approver, deny, body).want(http.StatusUnprocessableEntity).at("errors.0.path"))
	}
	assert.Equal(t, "denied", f.as(approver, deny, `{"reason": "Ask for one customer."}`).want(http.StatusOK).at("status"))
	assert.Contains(t, must(f.call(f.secret)).Text, "Ask for one customer.")
}
