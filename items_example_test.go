package mcpgov_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A host exposes a prompt and a template of resources, and a client lists and uses them.
func ExampleGateway_ListItems() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}

	type order struct {
		ID string `json:"id"`
	}
	orders := registry.Template("orders://{id}", "An order.", "text/plain", func(_ context.Context, o order) ([]byte, error) {
		return []byte("order " + o.ID + " has shipped"), nil
	})
	apologise := registry.Prompt("apologise", "Apologise for a delay.", func(_ context.Context, o order) ([]registry.Message, error) {
		return []registry.Message{{Content: registry.Text("Apologise for order " + o.ID + ".")}}, nil
	})
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(admin, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"}); err != nil {
		log.Fatal(err)
	}
	if err := gateway.Expose(ctx, admin, "acme", registry.Exposure{Name: "shop", Clients: []string{"helpdesk"}}, orders, apologise); err != nil {
		log.Fatal(err)
	}

	caller := access.Caller{Tenant: "acme", Client: "helpdesk"}
	templates, err := gateway.ListItems(ctx, caller, "", mapping.Template)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(templates[0].Name)
	for _, request := range []mcpgov.Request{
		{Kind: mapping.Resource, Tool: "orders://7"},
		{Kind: mapping.Prompt, Tool: "apologise", Arguments: json.RawMessage(`{"id":"7"}`)},
	} {
		result, err := gateway.Call(ctx, caller, request)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s\n", result.Content[0])
	}
	if err := gateway.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// orders://{id}
	// {"mimeType":"text/plain","text":"order 7 has shipped","uri":"orders://7"}
	// {"role":"user","content":{"type":"text","text":"Apologise for order 7."}}
}
