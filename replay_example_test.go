package mcpgov_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// Before a policy asks for a role, an admin sees whom that would have refused.
func ExampleGateway_Replay() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(admin, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"}); err != nil {
		log.Fatal(err)
	}
	if _, err := gateway.Admin(admin, "acme").Policies().Put(ctx, access.Policy{Name: "refunds"}); err != nil {
		log.Fatal(err)
	}
	refund := registry.Func("refund", "Refund an order.", func(context.Context, struct{}) (string, error) { return "done", nil })
	if err := gateway.Expose(ctx, admin, "acme", registry.Exposure{Name: "shop", Clients: []string{"helpdesk"}, Policy: "refunds"}, refund); err != nil {
		log.Fatal(err)
	}
	for subject, role := range map[string]string{"ana": "manager", "bo": "agent"} {
		caller := access.Caller{Tenant: "acme", Client: "helpdesk", Subject: subject, Claims: access.Claims{Roles: []string{role}}}
		if _, err := gateway.Call(ctx, caller, mcpgov.Request{Tool: "refund"}); err != nil {
			log.Fatal(err)
		}
	}

	replay, err := gateway.Replay(ctx, admin, "acme", mcpgov.ReplayOptions{Period: 7 * 24 * time.Hour}, func(draft *toolset.Admin) error {
		_, err := draft.Policies().Put(ctx, access.Policy{Name: "refunds", Roles: []string{"manager"}})
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of %d calls would be refused\n", replay.NewlyRefused, replay.Calls)
	fmt.Printf("%s: %s\n", replay.Examples[0].Subject, replay.Examples[0].Reason)
	if err := gateway.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 of 2 calls would be refused
	// bo: policy "refunds" needs one of the roles ["manager"]
}
