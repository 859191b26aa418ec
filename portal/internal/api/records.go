package api

import (
	"net/http"
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

// recordRoutes are those of the audit log.
func recordRoutes() []route {
	return []route{{
		method: http.MethodGet, path: inTenant + "/audit", id: "listAuditRecords",
		summary: "List the records of calls that match every filter, newest first",
		query:   auditFilters(),
		handler: listing(func(c *call, p store.Page) ([]payloadlog.Record, string, error) {
			q := auditQuery(c)
			q.After, q.Limit = p.After, p.Limit
			return c.gateway.Audit(c.ctx, c.actor, q)
		}),
	}}
}

// auditFilters are the parameters that [auditQuery] reads.
func auditFilters() []parameter {
	var outcomes []string
	for _, outcome := range payloadlog.Outcomes() {
		outcomes = append(outcomes, string(outcome))
	}
	return []parameter{
		{"executionId", "The ID in a result's provenance.", text},
		{"correlationId", "The caller's own ID for a call.", text},
		{"approvalId", "The ID of a request for approval.", text},
		{"tool", "A tool's name or UUID.", text},
		{"client", "A client application's name.", text},
		{"outcome", "How the call ended: one of " + strings.Join(outcomes, ", ") + ".", text},
		{"since", "The earliest time.", instant},
		{"until", "The time that records must be before.", instant},
	}
}

func auditQuery(c *call) payloadlog.Query {
	return payloadlog.Query{
		Tenant:      c.tenant,
		ExecutionID: c.text("executionId"), CorrelationID: c.text("correlationId"), ApprovalID: c.text("approvalId"),
		Tool: c.text("tool"), Client: c.text("client"), Outcome: payloadlog.Outcome(c.text("outcome")),
		Since: c.instant("since"), Until: c.instant("until"),
	}
}
