package registry_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
)

func Example() {
	ctx := context.Background()
	actor := access.Actor{Name: "shop", Tenant: "acme", Roles: []access.Role{access.Publisher}, Exposures: []string{"shop"}}
	admin := registry.NewAdmin(memory.New(), actor, "acme")

	type query struct {
		SKU string `json:"sku"`
	}
	stock := registry.Func("count_stock", "Count the items in stock.", func(_ context.Context, q query) (int, error) {
		return map[string]int{"A-1": 12}[q.SKU], nil
	})
	if _, err := admin.Expose(ctx, registry.Exposure{Name: "shop"}, stock); err != nil {
		log.Fatal(err)
	}

	tools, err := admin.Tools(ctx, registry.Publisher{Kind: registry.ByExposure, Name: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tools[0].Name, tools[0].Active)
	fmt.Println(string(stock.Input))
	// Output:
	// count_stock true
	// {"properties":{"sku":{"type":"string"}},"additionalProperties":false,"type":"object","required":["sku"]}
}
