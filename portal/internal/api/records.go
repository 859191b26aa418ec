package api

import (
	"net/http"
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

// recordRoutes are those of the audit log.
func recordRoutes() []route {
	var outcomes []string
	for _, outcome := range payloadlog.Outcomes() {
		outcomes = append(outcomes, string(outcome))
	}
	return []route{{
		method: http.MethodGet, path: inTenant + "/audit", id: "listAuditRecords",
		summary: "List the records of calls that match every filter, newest first",
		query: []parameter{
			{"executionId", "The ID in a result's provenance.", text},
			{"correlationId", "The caller's own ID for a call.", text},
			{"approvalId", "The ID of a request for approval.", text},
			{"tool", "A tool's name or UUID.", text},
			{"client", "A client application's name.", text},
			{"outcome", "How the call ended: one of " + strings.Join(outcomes, ", ") + ".", text},
			{"since", "The earliest time.", instant},
			{"until", "The time that records must be before.", instant},
		},
		handler: listing(func(c *call, p store.Page) ([]payloadlog.Record, string, error) {
			return c.gateway.Audit(c.ctx, c.actor, payloadlog.Query{
				Tenant: c.tenant, After: p.After, Limit: p.Limit,
				ExecutionID: c.text("executionId"), CorrelationID: c.text("correlationId"), ApprovalID: c.text("approvalId"),
				Tool: c.text("tool"), Client: c.text("client"), Outcome: payloadlog.Outcome(c.text("outcome")),
				Since: c.instant("since"), Until: c.instant("until"),
			})
		}),
	}}
}
