package api

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// approvalsPerPage is low, since each request holds its payloads.
const approvalsPerPage = 100

// A decision is the body that approves or denies a request.
type decision struct {
	Reason string `json:"reason,omitempty"`
}

func approvalRoutes() []route {
	const one = inTenant + "/approvals/{id}"
	byStatus := []parameter{{"status", fmt.Sprintf("One of %v. By default, any.", approval.Statuses()), text}}
	return []route{{
		method: http.MethodGet, path: "/approvals", id: "listAllApprovals", query: byStatus,
		summary: "List the requests for approval of the tenants in the actor's scope, newest first",
		handler: listingAtMost(approvalsPerPage, listApprovals),
	}, {
		method: http.MethodGet, path: inTenant + "/approvals", id: "listApprovals", query: byStatus,
		summary: "List the requests for approval that are for the actor's groups, newest first",
		handler: listingAtMost(approvalsPerPage, listApprovals),
	}, {
		method: http.MethodGet, path: one, id: "getApproval",
		summary: "Get a request for approval",
		handler: answering(func(c *call) (approval.Request, error) { return c.inbox().Get(c.ctx, c.id()) }),
	}, {
		method: http.MethodPost, path: one + "/approve", id: "approve", bodyOptional: true,
		summary: "Let the caller send the call once, by repeating it",
		handler: accepting(access.Approver, func(c *call, d decision) (approval.Request, error) {
			return c.inbox().Approve(c.ctx, c.id(), d.Reason)
		}),
	}, {
		method: http.MethodPost, path: one + "/deny", id: "deny", bodyOptional: true,
		summary: "Refuse the call, with a reason that its caller is told",
		handler: accepting(access.Approver, func(c *call, d decision) (approval.Request, error) {
			return c.inbox().Deny(c.ctx, c.id(), d.Reason)
		}),
	}}
}

func (c *call) inbox() *mcpgov.Inbox {
	return c.gateway.Approvals(c.actor, cmp.Or(c.tenant, access.All))
}

func listApprovals(c *call, p store.Page) ([]approval.Request, string, error) {
	return c.inbox().List(c.ctx, approval.Query{Status: approval.Status(c.text("status")), After: p.After, Limit: p.Limit})
}
