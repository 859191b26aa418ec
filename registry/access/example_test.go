package access_test

import (
	"fmt"

	"github.com/mcpgov/mcpgov/registry/access"
)

func Example() {
	policy := access.Policy{Name: "support", Roles: []string{"agent", "lead"}, Scopes: []string{"crm.read"}}

	fmt.Println(policy.Check(access.Claims{Roles: []string{"lead"}, Scopes: []string{"crm.read"}}))
	fmt.Println(policy.Check(access.Claims{Roles: []string{"lead"}}))
	// Output:
	// <nil>
	// policy "support" needs the scope "crm.read"
}

func ExampleActor() {
	admin := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}

	fmt.Println(admin.Has(access.Publisher, "acme"), admin.Has(access.Security, "acme"), admin.Has(access.Viewer, "globex"))
	// Output: true false false
}
