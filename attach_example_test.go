package mcpgov_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// A server with its own authentication and its own database gains the
// operations of an OpenAPI description as tools.
func ExampleGateway_Attach() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	host := server.NewMCPServer("host", "1.0.0")
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	db.SetMaxOpenConns(1) // Each connection to :memory: would have a database of its own.

	st, err := sqlite.New(ctx, db)
	check(err)
	gateway, err := mcpgov.New(mcpgov.Options{Store: st})
	check(err)
	gateway.Attach(host, func(context.Context) access.Caller {
		return access.Caller{Tenant: "acme", Client: "helpdesk", Subject: "user-7"} // as your authentication says
	})

	api, err := openapi.Import([]byte(`
openapi: 3.1.0
info: {title: Orders, version: "1"}
paths:
  /orders:
    get: {operationId: list, summary: List the orders.}
`))
	check(err)
	me := access.Actor{Name: "startup", Tenant: "acme", Roles: []access.Role{access.Admin}}
	check(gateway.Admin(me, "acme").Atomically(ctx, func(admin *toolset.Admin) error {
		_, mappingErr := admin.Mappings().Put(ctx, mapping.Mapping{Name: "orders", API: api})
		_, targetErr := admin.Targets().Put(ctx, mapping.Target{Name: "orders", URL: "https://orders.example.com"})
		_, clientErr := admin.Clients().Put(ctx, clientapp.Client{Name: "helpdesk"})
		_, err := admin.Toolsets().Put(ctx, toolset.Toolset{
			Name:     "orders",
			Mappings: []toolset.Binding{{Mapping: "orders", Target: "orders", Include: []string{toolset.AllEndpoints}}},
			Clients:  []toolset.Assignment{{Client: "helpdesk"}},
		})
		return errors.Join(mappingErr, targetErr, clientErr, err)
	}))

	answer := host.HandleMessage(ctx, []byte(`{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`))
	response, _ := answer.(mcp.JSONRPCResponse)
	list, _ := response.Result.(mcp.ListToolsResult)
	for _, tool := range list.Tools {
		fmt.Println(tool.Name)
	}

	check(errors.Join(gateway.Close(ctx), st.Close(), db.Close()))
	// Output: orders-list
}
