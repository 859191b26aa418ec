package account_test

import (
	"fmt"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/account"
)

func ExampleParties_HeldBy() {
	caller := access.Caller{Tenant: "acme", Client: "editor", Subject: "ana"}
	link := account.Link{Parties: account.Parties{Tenant: "acme", Client: "editor", Holder: account.HolderOf(caller)}}

	fmt.Println(link.HeldBy(access.Caller{Tenant: "acme", Subject: "ana"})) // as the host's sign-in knows her
	fmt.Println(link.HeldBy(access.Caller{Tenant: "acme", Subject: "bo"}))
	// Output:
	// true
	// false
}
