package usage_test

import (
	"fmt"

	"github.com/mcpgov/mcpgov/payloadlog/usage"
)

func ExampleQuery_Validate() {
	busiestKeys := usage.Query{Tenant: "acme", By: usage.ByKey, Client: "helpdesk", Sort: usage.SortCalls, Limit: 10}
	fmt.Println(busiestKeys.Validate())
	fmt.Println(usage.Query{Tenant: "acme", By: "user"}.Validate())
	// Output:
	// <nil>
	// by: "user" is not one of [tool client key toolset]
}
