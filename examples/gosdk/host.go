package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const tenant = "acme"

var (
	platform = access.Actor{Name: "platform", Tenant: tenant, Roles: []access.Role{access.Admin}}
	security = access.Actor{Name: "security", Tenant: tenant, Roles: []access.Role{access.Security}}
)

// newHost returns an ordinary server with one tool, and the gateway's beside it.
func newHost(gateway *mcpgov.Gateway) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "hours", Description: "Say when the shop is open."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "9 to 5"}}}, nil, nil
		})
	return governed{gateway: gateway, tenant: tenant, own: []string{"hours"}}.handler(server)
}

type order struct {
	Number int64 `json:"number"`
}

// publish gives the client "helpdesk" a tool that "storefront" lacks, and returns their API keys.
func publish(ctx context.Context, gateway *mcpgov.Gateway) (keys map[string]string, err error) {
	admin, keys := gateway.Admin(platform, tenant), map[string]string{}
	for _, client := range []string{"helpdesk", "storefront"} {
		if _, err := admin.Clients().Put(ctx, clientapp.Client{Name: client}); err != nil {
			return nil, err
		}
		if _, keys[client], err = admin.Keys(client).Create(ctx, clientapp.Key{Name: "example"}); err != nil {
			return nil, err
		}
	}
	refund := registry.Func("refund", "Refund an order.", func(_ context.Context, o order) (map[string]int64, error) {
		return map[string]int64{"refunded": o.Number}, nil
	})
	track := registry.Func("track", "Say where an order is.", func(context.Context, order) (string, error) { return "on its way", nil })
	return keys, errors.Join(
		gateway.Expose(ctx, platform, tenant, registry.Exposure{Name: "billing", Clients: []string{"helpdesk"}}, refund),
		gateway.Expose(ctx, platform, tenant, registry.Exposure{Name: "orders", Clients: []string{"helpdesk", "storefront"}}, track),
	)
}
