package mcpgov_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"regexp"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// maskCards keeps card numbers from the model, in results and in errors.
func maskCards(next mcpgov.CallFunc) mcpgov.CallFunc {
	card := regexp.MustCompile(`(^|[^\d.]|\D\.)[2-6](?:[ -]?\d){10,14}[ -]?(\d{4})\b`)
	return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
		if card.Match(call.Arguments) {
			return mcpgov.Block("Refer to a card by its last four digits."), nil
		}
		reply, err := next(ctx, call)
		return reply.ReplaceText(func(text string) string {
			return card.ReplaceAllString(text, "$1**** $2")
		}), err
	}
}

func ExampleInterceptor() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Interceptors: []mcpgov.Interceptor{maskCards}})
	if err != nil {
		log.Fatal(err)
	}

	find := registry.Func("find_payment", "Find a payment.", func(context.Context, struct{ Query string }) (string, error) {
		return "paid 2.3333333333333335 with 4111 1111 1111 1111", nil
	})
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	if _, err := gateway.Admin(admin, "acme").Clients().Put(ctx, clientapp.Client{Name: "helpdesk"}); err != nil {
		log.Fatal(err)
	}
	if err := gateway.Expose(ctx, admin, "acme", registry.Exposure{Name: "billing", Clients: []string{"helpdesk"}}, find); err != nil {
		log.Fatal(err)
	}

	for _, arguments := range []string{`{"Query": "order 7"}`, `{"Query": "4111111111111111"}`} {
		caller := access.Caller{Tenant: "acme", Client: "helpdesk"}
		result, err := gateway.Call(ctx, caller, mcpgov.Request{Tool: "find_payment", Arguments: json.RawMessage(arguments)})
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
		fmt.Printf("%s: %s%s\n", result.Outcome, answer.Results, answer.Error.Message)
	}

	if err := gateway.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ok: paid 2.3333333333333335 with **** 1111
	// blocked: Refer to a card by its last four digits.
}
