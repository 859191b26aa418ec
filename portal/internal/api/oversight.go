package api

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// A quarantineOrder sets a tool offline.
type quarantineOrder struct {
	Reason string `json:"reason"`
	// Include lists the UUIDs of the peers that go offline with it.
	Include []string `json:"include,omitempty"`
}

// An orphanOrder names the rows to clear, by their UUIDs.
type orphanOrder struct {
	Tools []string `json:"tools"`
}

// clearedOrphans counts those of the rows that were not gone already.
type clearedOrphans struct {
	Cleared int `json:"cleared"`
}

func oversightRoutes() []route {
	const one = inTenant + "/oversight/tools/{id}"
	search := []parameter{
		{"search", "Words that must all be in a tool's name, UUID, tenant, publisher, origin or rules.", text},
		{"state", fmt.Sprintf("Only the tools in this state, which is one of %v.", oversight.States()), text},
	}
	named := []parameter{{"quarantine", "The ID of the quarantine that is meant. If-Match takes its version.", text}}
	return []route{{
		method: http.MethodGet, path: "/oversight/tools", id: "overseeAllTools", query: search,
		summary: "List every tool of the tenants in the actor's scope, with the rules in force",
		handler: listing(overseeTools),
	}, {
		method: http.MethodGet, path: inTenant + "/oversight/tools", id: "overseeTools", query: search,
		summary: "List every tool of the tenant, with the rules in force",
		handler: listing(overseeTools),
	}, {
		method: http.MethodDelete, path: one, id: "clearOrphan",
		summary: "Clear a row whose publisher no longer exists",
		handler: acting(func(c *call) error { return c.oversight().ClearOrphan(c.ctx, c.id()) }),
	}, {
		method: http.MethodPost, path: inTenant + "/oversight/orphans/clear", id: "clearOrphans",
		summary: "Clear several rows whose publishers no longer exist, or else none",
		handler: accepting(access.Security, func(c *call, order orphanOrder) (clearedOrphans, error) {
			cleared, err := c.oversight().ClearOrphans(c.ctx, order.Tools...)
			return clearedOrphans{cleared}, err
		}),
	}, {
		method: http.MethodGet, path: one + "/peers", id: "listPeers",
		summary: "List the other active tools that reach the same operation",
		handler: listingWhole(func(t oversight.Tool) string { return t.Name + " " + t.ID },
			func(c *call) ([]oversight.Tool, error) { return c.oversight().Peers(c.ctx, c.id()) }),
	}, {
		method: http.MethodGet, path: one + "/elsewhere", id: "listPeersElsewhere",
		summary: "List the active tools that reach the same operation in the actor's other tenants",
		handler: listingWhole(func(t oversight.Tool) string { return t.Tenant + " " + t.Name + " " + t.ID },
			func(c *call) ([]oversight.Tool, error) { return c.oversight().PeersInOtherTenants(c.ctx, c.id()) }),
	}, {
		method: http.MethodGet, path: one + "/quarantines", id: "listCovering",
		summary: "List the quarantines that stop a tool, or some of its calls",
		handler: listingWhole(byAge, func(c *call) ([]oversight.Quarantine, error) { return c.oversight().QuarantinesOf(c.ctx, c.id()) }),
	}, {
		method: http.MethodPut, path: one + "/quarantine", id: "quarantineTool", query: named, versioned: true,
		summary: "Set a tool offline, at every replica",
		handler: accepting(access.Security, func(c *call, order quarantineOrder) (noContent, error) {
			return noContent{}, c.atQuarantine().SetOffline(c.ctx, c.id(), order.Reason, order.Include...)
		}),
	}, {
		method: http.MethodDelete, path: one + "/quarantine", id: "liftQuarantine", query: named, versioned: true,
		summary: "Lift one quarantine for all its tools, or release a tool that it has only caught",
		handler: acting(func(c *call) error { return c.atQuarantine().SetOnline(c.ctx, c.id()) }),
	}, {
		method: http.MethodGet, path: inTenant + "/oversight/quarantines", id: "listQuarantines",
		summary: "List the quarantines, oldest first",
		handler: listingWhole(byAge, func(c *call) ([]oversight.Quarantine, error) { return c.oversight().Quarantines(c.ctx) }),
	}}
}

func byAge(q oversight.Quarantine) string { return q.ID }

func (c *call) atQuarantine() *oversight.Admin {
	return c.oversight().ForQuarantine(c.text("quarantine"), c.ifMatch())
}

func overseeTools(c *call, p store.Page) ([]oversight.Tool, string, error) {
	q := oversight.Query{Search: c.text("search"), State: oversight.State(c.text("state")), After: p.After, Limit: p.Limit}
	return c.gateway.Oversight(c.actor, cmp.Or(c.tenant, access.All)).Tools(c.ctx, q)
}
