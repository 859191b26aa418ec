package mcpgov_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A caller starts with no tools, is given one, and is then deactivated.
func ExampleGateway_Watch() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	clients := gateway.Admin(admin, "acme").Clients()
	if _, err := clients.Put(ctx, clientapp.Client{Name: "helpdesk"}); err != nil {
		log.Fatal(err)
	}
	refund := registry.Func("refund", "Refund an order.", func(context.Context, struct{}) (string, error) { return "done", nil })

	for update, err := range gateway.Watch(ctx, access.Caller{Tenant: "acme", Client: "helpdesk"}, "") {
		if err != nil {
			fmt.Println("ended:", err)
			break
		}
		fmt.Println("tools:", len(update.Tools))

		// These changes could as well come from the Portal, at another replica.
		if len(update.Tools) == 0 {
			err = gateway.Expose(ctx, admin, "acme", registry.Exposure{Name: "billing", Clients: []string{"helpdesk"}}, refund)
		} else {
			_, err = clients.Put(ctx, clientapp.Client{Name: "helpdesk", Active: new(false)})
		}
		if err != nil {
			log.Fatal(err)
		}
	}

	if err := gateway.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// tools: 0
	// tools: 1
	// ended: the caller is not authenticated
}
