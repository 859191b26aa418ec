package api

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/payloadlog/usage"
)

func usageRoutes() []route {
	return []route{{
		method: http.MethodGet, path: inTenant + "/usage", id: "getUsage",
		summary: "Count the calls of a period, with a page of tools, clients, keys or toolsets, the unused too",
		query: []parameter{
			{"by", "What the items are: tool, which is the default, client, key or toolset.", text},
			{"since", "The start of the period, which is rounded down. The default is 30 days before its end.", instant},
			{"until", "The end of the period, which is rounded up. The default is now.", instant},
			{"toolset", "The name or ID of a toolset or an exposure.", text},
			{"tool", "A tool's name or UUID, with by=tool.", text},
			{"client", "A client application's name or ID, with by=client or by=key.", text},
			{"sort", "The order: name, which is the default, or the greatest first of calls, failures, latency, size or lastUsed.", text},
			{"after", "The `next` of the previous page.", text},
			{"limit", fmt.Sprintf("The most items to return: %d by default, and never more than %d.", defaultLimit, maxLimit), count},
		},
		handler: answering(func(c *call) (usage.Report, error) {
			return c.gateway.Usage(c.ctx, c.actor, usage.Query{
				Tenant: c.tenant, By: usage.Dimension(c.text("by")), Since: c.instant("since"), Until: c.instant("until"),
				Toolset: c.text("toolset"), Tool: c.text("tool"), Client: c.text("client"),
				Sort: usage.Order(c.text("sort")), After: c.text("after"), Limit: min(cmp.Or(c.count("limit"), defaultLimit), maxLimit),
			})
		}),
	}}
}
