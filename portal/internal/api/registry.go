package api

import (
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// registryRoutes are those of exposures, and of each publisher's own rows.
func registryRoutes() []route {
	const one = inTenant + "/exposures/{name}"
	exposures := []route{{
		method: http.MethodGet, path: inTenant + "/exposures", id: "listExposures",
		summary: "List the exposures of the host's own functions, in name order",
		handler: listing(func(c *call, p store.Page) ([]registry.Exposure, string, error) {
			return c.registry().Exposures(c.ctx, p)
		}),
	}, {
		method: http.MethodDelete, path: one, id: "deleteExposure",
		summary: "Delete an exposure; its rows stay, as orphans",
		handler: acting(func(c *call) error { return c.registry().DeleteExposure(c.ctx, c.name()) }),
	}, {
		method: http.MethodDelete, path: one + "/functions/{key}", id: "withdrawFunction",
		summary: "Deactivate the tool of one function, until the host exposes it again",
		handler: acting(func(c *call) error { return c.registry().Withdraw(c.ctx, c.name(), c.r.PathValue("key")) }),
	}}
	return slices.Concat(rowRoutes(registry.ByToolset, "Toolset"), exposures, rowRoutes(registry.ByExposure, "Exposure"))
}

func rowRoutes(kind registry.PublisherKind, inID string) []route {
	rows := inTenant + "/" + string(kind) + "s/{name}/tools"
	return []route{{
		method: http.MethodGet, path: rows, id: "list" + inID + "Tools",
		summary: "List the " + string(kind) + "'s rows in the registry, inactive ones included",
		handler: listingWhole(func(t registry.Tool) string { return t.Name + " " + t.ID }, func(c *call) ([]registry.Tool, error) {
			return c.registry().Tools(c.ctx, registry.Publisher{Kind: kind, Name: c.name()})
		}),
	}, {
		method: http.MethodPut, path: rows + "/{id}/rules", id: "put" + inID + "ToolRules",
		summary: "Replace a tool's own rules; where one is empty, the " + string(kind) + "'s applies",
		handler: accepting(access.Publisher, func(c *call, rules registry.Rules) (registry.Tool, error) {
			return c.registry().SetRules(c.ctx, registry.Publisher{Kind: kind, Name: c.name()}, c.id(), rules)
		}),
	}}
}
