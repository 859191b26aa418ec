package toolset_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func Example() {
	ctx := context.Background()
	actor := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	admin := toolset.NewAdmin(memory.New(), actor, "acme")

	api, err := openapi.Import([]byte(`
openapi: 3.1.0
paths:
  /customers:
    get: {operationId: custLst}
`))
	if err != nil {
		log.Fatal(err)
	}
	crm := mapping.Mapping{Name: "crm", API: api, Endpoints: map[string]mapping.Rules{"custLst": {Name: "list_customers"}}}
	if _, err := admin.Mappings().Put(ctx, crm); err != nil {
		log.Fatal(err)
	}

	support := toolset.Toolset{
		Name:     "support",
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Include: []string{"custLst"}}},
	}
	_, err = admin.Check(ctx, "", support)
	fmt.Println(err)

	if _, err := admin.Targets().Put(ctx, mapping.Target{Name: "crm", URL: "https://crm.example/v2"}); err != nil {
		log.Fatal(err)
	}
	if _, err := admin.Toolsets().Put(ctx, support); err != nil {
		log.Fatal(err)
	}
	tools, err := admin.Tools(ctx, "support")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tools[0].Name, tools[0].Discovery)
	// Output:
	// mappings[0].target: there is no target "crm" in tenant "acme"
	// support-list_customers full
}
