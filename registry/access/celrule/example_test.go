package celrule_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
)

// A gateway does this for every call once its Options.Conditions is celrule.New().
func Example() {
	policy := access.Policy{Name: "small-refunds", When: "args.amount <= 500", Message: "Refunds over 500 need a lead."}
	rule, err := policy.Compile(celrule.New())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("reads", rule.Reads())

	for _, arguments := range []string{`{"amount": 19.90}`, `{"amount": 501}`} {
		err := rule.Admit(context.Background(), access.Call{Arguments: json.RawMessage(arguments)})
		if refusal, refused := errors.AsType[*access.ConditionError](err); refused {
			fmt.Println(arguments, refusal.Message)
		} else {
			fmt.Println(arguments, "is allowed")
		}
	}
	// Output:
	// reads [amount]
	// {"amount": 19.90} is allowed
	// {"amount": 501} Refunds over 500 need a lead.
}
