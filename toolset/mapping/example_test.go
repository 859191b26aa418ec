package mapping_test

import (
	"fmt"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func Example() {
	crm := mapping.Mapping{Name: "crm", Endpoints: map[string]mapping.Rules{
		"getCustomerById": {
			Name:     "get customer",
			Request:  map[string]mapping.Field{"cust_no": {As: "customerId"}, "org": {FromClaim: "org"}},
			Response: map[string]mapping.Field{"orders[].ord_no": {As: "orderId"}, "ssn": {Hide: true}},
		},
	}}
	fmt.Println(crm.Validate())
	// Output: endpoints.getCustomerById.name: "get customer" is not a valid name: use letters, digits, _ and -
}
