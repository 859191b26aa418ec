package mcpgov_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func ExampleGateway_Costs() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Tokenizer: tokens.New()})
	if err != nil {
		log.Fatal(err)
	}
	api, err := openapi.Import([]byte(`{"openapi": "3.1.0", "paths": {"/orders/{id}": {"get": {
		"operationId": "getOrder", "summary": "Look up an order.",
		"parameters": [{"name": "id", "in": "path", "description": "The number on the receipt.", "schema": {"type": "string"}}]}}}}`))
	if err != nil {
		log.Fatal(err)
	}
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(admin, "acme").Mappings().Put(ctx, mapping.Mapping{Name: "shop", API: api}); err != nil {
		log.Fatal(err)
	}

	draft := toolset.Toolset{Name: "orders", Mappings: []toolset.Binding{{Mapping: "shop", Include: []string{"getOrder"}}}}
	costs, err := gateway.Costs(ctx, admin, "acme", draft)
	if err != nil {
		log.Fatal(err)
	}
	for _, mode := range discovery.Modes() {
		fmt.Println(costs.Tools[0].Name, mode, costs.Tools[0].Modes[mode])
	}
	_ = gateway.Close(ctx)
	// Output:
	// orders-getOrder full 77
	// orders-getOrder structure 68
	// orders-getOrder lazy 50
	// orders-getOrder search 0
}
