package api

import (
	"net/http"
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/internal/intake"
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
		{"toolset", "The name or ID of a toolset or an exposure.", text},
		{"client", "A client application's name or ID. Its calls under earlier names match too.", text},
		{"key", "A key's ID, or a name that it has or had.", text},
		{"subject", "The user or service behind the call.", text},
		{"outcome", "How the call ended: any of " + strings.Join(outcomes, ", ") + ", repeated or with commas between.", texts},
		{"since", "The earliest time.", instant},
		{"until", "The time that records must be before.", instant},
	}
}

func auditQuery(c *call) payloadlog.Query {
	return payloadlog.Query{
		Tenant:      c.tenant,
		ExecutionID: c.text("executionId"), CorrelationID: c.text("correlationId"), ApprovalID: c.text("approvalId"),
		Tool: c.text("tool"), Toolset: c.text("toolset"), Outcomes: intake.Outcomes(c.query["outcome"]),
		Client: c.text("client"), Key: c.text("key"), Subject: c.text("subject"),
		Since: c.instant("since"), Until: c.instant("until"),
	}
}
