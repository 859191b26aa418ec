package approval_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func Example() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	check(err)

	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	_, clientErr := gateway.Admin(admin, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"})
	_, policyErr := gateway.Admin(admin, "acme").Policies().Put(ctx, access.Policy{Name: "refunds", Approval: &access.Approval{}})
	refund := registry.Func("refund", "Refund an order.", func(context.Context, struct{ Amount int }) (string, error) { return "refunded", nil })
	billing := registry.Exposure{Name: "billing", Clients: []string{"helpdesk"}, Policy: "refunds"}
	check(errors.Join(clientErr, policyErr, gateway.Expose(ctx, admin, "acme", billing, refund)))

	call := func() {
		ana := access.Caller{Tenant: "acme", Client: "helpdesk", Subject: "ana"}
		result, err := gateway.Call(ctx, ana, mcpgov.Request{Tool: "refund", Arguments: json.RawMessage(`{"Amount": 900}`)})
		check(err)
		fmt.Println(result.Outcome)
	}
	call()

	inbox := gateway.Approvals(access.Actor{Name: "maria", Tenant: "acme", Roles: []access.Role{access.Approver}}, "acme")
	requests, _, err := inbox.List(ctx, approval.Query{Status: approval.Pending})
	check(err)
	for _, r := range requests {
		fmt.Printf("%s asks for %s %s\n", r.Subject, r.Tool, r.Arguments)
		_, err := inbox.Approve(ctx, r.ID, "The parcel was lost.")
		check(err)
	}

	call()
	call() // The approval was for one call.
	check(gateway.Close(ctx))
	// Output:
	// pending
	// ana asks for refund {"Amount":900}
	// ok
	// pending
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
