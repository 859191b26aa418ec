package mcpgov_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A Go function becomes a tool of one client, until Security sets it offline.
func Example() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}

	type order struct {
		Number int `json:"number"`
	}
	refund := registry.Func("refund", "Refund an order.", func(_ context.Context, o order) (string, error) {
		return fmt.Sprintf("order %d is refunded", o.Number), nil
	})
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(admin, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"}); err != nil {
		log.Fatal(err)
	}
	if err := gateway.Expose(ctx, admin, "acme", registry.Exposure{Name: "billing", Clients: []string{"helpdesk"}}, refund); err != nil {
		log.Fatal(err)
	}

	// Gateway.Handler serves the same calls over MCP.
	call := func(arguments string) {
		caller := access.Caller{Tenant: "acme", Client: "helpdesk"}
		result, err := gateway.Call(ctx, caller, mcpgov.Request{Tool: "refund", Arguments: json.RawMessage(arguments)})
		if err != nil {
			log.Fatal(err)
		}
		var answer struct {
			Results string
			Error   struct{ Message string }
		}
		if err := json.Unmarshal(result.Structured, &answer); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s\n", result.Outcome, cmp.Or(answer.Results, answer.Error.Message))
	}
	call(`{"number": 7}`)
	call(`{"number": "seven"}`)

	security := gateway.Oversight(access.Actor{Name: "security", Tenant: "acme", Roles: []access.Role{access.Security}}, "acme")
	tools, _, err := security.Tools(ctx, oversight.Query{})
	if err != nil {
		log.Fatal(err)
	}
	if err := security.SetOffline(ctx, tools[0].ID, "refunds are paid twice"); err != nil {
		log.Fatal(err)
	}
	call(`{"number": 7}`)

	if err := gateway.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ok: order 7 is refunded
	// invalid: The arguments were rejected, and nothing was sent. Correct them and call again.
	// quarantined: This tool has been taken offline by Security.
}
