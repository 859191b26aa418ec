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
)

// A function asks the user, reports progress and returns a file. Over MCP, the client does the answering.
func ExampleGateway_Call_input() {
	type form struct {
		Seat string `json:"seat" jsonschema:"enum=aisle,enum=window"`
	}
	checkIn := registry.Func("check_in", "Checks in for a flight.", func(ctx context.Context, _ struct{}) (registry.Content, error) {
		choice, err := registry.Elicit[form](ctx, "Where would you like to sit?")
		if err != nil {
			return nil, err
		}
		registry.ReportProgress(ctx, 1, 2, "printing the boarding pass")
		return registry.Content{registry.File("pass://LH400", "text/plain", []byte(choice.Seat+" seat"))}, nil
	})

	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close(ctx)
	actor := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(actor, "acme").Clients().Put(ctx, clientapp.Client{Name: "travel"}); err != nil {
		panic(err)
	}
	if err := gateway.Expose(ctx, actor, "acme", registry.Exposure{Name: "flights", Clients: []string{"travel"}}, checkIn); err != nil {
		panic(err)
	}

	result, err := gateway.Call(ctx, access.Caller{Tenant: "acme", Client: "travel"}, mcpgov.Request{
		Tool:       "check_in",
		OnProgress: func(done, total float64, message string) { fmt.Printf("%v of %v: %s\n", done, total, message) },
		Answer: func(_ context.Context, method string, _ json.RawMessage) (json.RawMessage, error) {
			fmt.Println(method)
			return json.RawMessage(`{"action":"accept","content":{"seat":"window"}}`), nil
		},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(string(result.Content[0]))
	// Output:
	// elicitation/create
	// 1 of 2: printing the boarding pass
	// {"type":"resource","resource":{"uri":"pass://LH400","mimeType":"text/plain","text":"window seat"}}
}
