package api

import (
	"net/http"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// connectionRoutes are those of the accounts that users have connected.
func connectionRoutes() []route {
	return []route{{
		method: http.MethodGet, path: inTenant + "/connections", id: "listConnections",
		summary: "List who has connected an account; no route returns a token",
		query:   []parameter{{"profile", "An auth profile's name.", text}},
		handler: listing(func(c *call, p store.Page) ([]account.Connection, string, error) {
			return c.gateway.Connections(c.actor, c.tenant).List(c.ctx, account.Query{Profile: c.text("profile"), After: p.After, Limit: p.Limit})
		}),
	}, {
		method: http.MethodDelete, path: inTenant + "/connections/{id}", id: "deleteConnection",
		summary: "Disconnect an account; its holder's next call gets a link",
		handler: acting(func(c *call) error { return c.gateway.Connections(c.actor, c.tenant).Disconnect(c.ctx, c.id()) }),
	}}
}
