package oversight_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
)

func Example() {
	ctx, st := context.Background(), memory.New()
	owner := access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}
	export := registry.Func("export_customers", "Export every customer.", func(context.Context, struct{}) ([]string, error) {
		return nil, nil
	})
	if _, err := registry.NewAdmin(st, owner, "acme").Expose(ctx, registry.Exposure{Name: "reports"}, export); err != nil {
		log.Fatal(err)
	}

	security := oversight.NewAdmin(st, access.Actor{Name: "on-call", Tenant: "acme", Roles: []access.Role{access.Security}}, "acme")
	tools, _, err := security.Tools(ctx, oversight.Query{Search: "export"})
	if err != nil {
		log.Fatal(err)
	}
	if err := security.SetOffline(ctx, tools[0].ID, "It returns too much."); err != nil {
		log.Fatal(err)
	}

	fmt.Println(oversight.NewAdmin(st, owner, "acme").SetOnline(ctx, tools[0].ID))
	// Output: forbidden: platform needs the security role in tenant "acme"
}
