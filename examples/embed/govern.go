package main

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// govern adds a governed tool to a server that has its own authentication.
func govern(ctx context.Context, s *server.MCPServer) (*mcpgov.Gateway, error) {
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()}) // or sqlite.Open
	if err != nil {
		return nil, err
	}
	gateway.Attach(s, func(ctx context.Context) access.Caller {
		u := userFrom(ctx) // your own authentication
		return access.Caller{Tenant: "acme", Client: "helpdesk", Subject: u.name, Claims: access.Claims{Roles: u.roles}}
	})

	me := access.Actor{Name: "startup", Tenant: "acme", Roles: []access.Role{access.Admin}}
	_, clientErr := gateway.Admin(me, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"})
	_, policyErr := gateway.Admin(me, "acme").Policies().Put(ctx, access.Policy{Name: "leads", Roles: []string{"lead"}})
	billing := registry.Exposure{Name: "billing", Clients: []string{"helpdesk"}, Policy: "leads"}
	err = gateway.Expose(ctx, me, "acme", billing, registry.Func("refund", "Refund an order.", refund))
	return gateway, errors.Join(clientErr, policyErr, err)
}
