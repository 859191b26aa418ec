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

// Why does the help desk lack a tool, and what would its call be with the right role?
func ExampleGateway_ViewAs() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	type login struct {
		User     string `json:"user"`
		Password string `json:"password"`
	}
	reset := registry.Func("reset", "Set a user's password.", func(context.Context, login) (bool, error) { return true, nil })
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(admin, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"}); err != nil {
		log.Fatal(err)
	}
	if _, err := gateway.Admin(admin, "acme").Policies().Put(ctx, access.Policy{Name: "leads", Roles: []string{"lead"}}); err != nil {
		log.Fatal(err)
	}
	if err := gateway.Expose(ctx, admin, "acme", registry.Exposure{Name: "accounts", Clients: []string{"helpdesk"}, Policy: "leads"}, reset); err != nil {
		log.Fatal(err)
	}

	caller := access.Caller{Tenant: "acme", Client: "helpdesk"}
	view, err := gateway.ViewAs(ctx, admin, caller, "")
	if err != nil {
		log.Fatal(err)
	}
	for _, tool := range view.Withheld {
		fmt.Printf("%s: %s\n", tool.Name, tool.Reason)
	}

	caller.Claims.Roles = []string{"lead"}
	run, err := gateway.DryRun(ctx, admin, caller, mcpgov.Request{Tool: "reset", Arguments: json.RawMessage(`{"user":"ada","password":"hunter2"}`)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", run.Outcome, run.Arguments)

	if err := gateway.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// reset: policy "leads" needs one of the roles ["lead"]
	// ok: {"user":"ada","password":"[REDACTED]"}
}
