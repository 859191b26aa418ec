package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// A call is a tool's name and its arguments.
type call struct{ tool, arguments string }

// enact gives a new tenant a past, so that the Portal has warnings, audit records and a request for approval to show.
func enact(ctx context.Context, gateway *mcpgov.Gateway, tenant, key string) error {
	if tenant == wholesale {
		return makeCalls(ctx, gateway, tenant, key,
			call{"accounts-find_customers", `{"name": "meridian"}`},
			call{"accounts-list_invoices", `{"customerId": 2001}`},
		)
	}
	admin := gateway.Admin(actor("platform-team", access.Admin), tenant)
	if err := renameOntoAnother(ctx, gateway.Admin(actor(author, access.Admin), tenant)); err != nil {
		return err
	}
	// Its tool stays in the registry, as an orphan.
	if err := admin.Toolsets().Delete(ctx, "loyalty-pilot", 0); err != nil {
		return err
	}
	if err := quarantineExport(ctx, gateway.Oversight(actor("security-team", access.Security), tenant)); err != nil {
		return err
	}
	return makeCalls(ctx, gateway, tenant, key,
		call{"support-refund_order", `{"customerId": 1001, "orderId": 50311, "amount": 900}`}, // That is past an agent's limit.
		call{"support-refund_order", `{"customerId": 1002, "orderId": 50342, "amount": 156}`}, // It waits for approval.
		call{"insights-export_customers", `{}`},                                               // It is quarantined.
		call{"support-get_customer", `{"customerId": 2001}`},                                  // That is the other division's.
		call{"support-list_orders", `{"customer": "Harbour Books"}`},                          // The argument is wrong.
		call{"support-find_customers", `{"name": "harbour"}`},
		call{"support-list_orders", `{"customerId": 1001}`},
		call{"support-get_balance", `{"customerId": 1001}`},
	)
}

// renameOntoAnother republishes a mapping with a name that the toolset "finance"
// already has from another mapping, which leaves it a duplicate name.
func renameOntoAnother(ctx context.Context, admin *toolset.Admin) error {
	billing, err := admin.Mappings().Get(ctx, "billing")
	if err != nil {
		return err
	}
	rules := billing.Endpoints["ListInvoices"]
	rules.Name = "list_orders"
	billing.Endpoints["ListInvoices"] = rules
	_, err = admin.Mappings().Put(ctx, billing)
	return err
}

func quarantineExport(ctx context.Context, security *oversight.Admin) error {
	tools, _, err := security.Tools(ctx, oversight.Query{Search: "insights-export_customers"})
	if err != nil {
		return err
	}
	for _, tool := range tools {
		if err := security.SetOffline(ctx, tool.ID, "Returns every customer's tax ID. Offline until the mapping hides it."); err != nil {
			return err
		}
	}
	return nil
}

func makeCalls(ctx context.Context, gateway *mcpgov.Gateway, tenant, key string, calls ...call) error {
	caller, err := gateway.Authenticate(ctx, tenant, key)
	if err != nil {
		return err
	}
	for i, c := range calls {
		request := mcpgov.Request{Tool: c.tool, Arguments: json.RawMessage(c.arguments), CorrelationID: fmt.Sprintf("ticket-%d", 4710+i)}
		if _, err := gateway.Call(ctx, caller, request); err != nil && !errors.Is(err, mcpgov.ErrUnknownTool) {
			return fmt.Errorf("calling %s: %w", c.tool, err)
		}
	}
	return nil
}
