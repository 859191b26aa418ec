package manifest_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
)

func Example() {
	ctx := context.Background()
	manifests, err := manifest.Load(os.DirFS("testdata"), "riverside.yaml")
	if err != nil {
		log.Fatal(err)
	}
	gateway, err := mcpgov.New(mcpgov.Options{
		Store:   memory.New(),
		Secrets: func(context.Context, string, string) (string, error) { return "the-lending-key", nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	m, deploy := manifests[0], access.Actor{Name: "deploy", Tenant: "riverside", Roles: []access.Role{access.Admin}}
	if _, err := manifest.Apply(ctx, gateway, deploy, m, manifest.Options{}); err != nil {
		log.Fatal(err)
	}

	m.Policies[1].Scopes = []string{"loans.renew"}
	m.Toolsets = nil // What a manifest does not state is left alone.
	plan, err := manifest.Plan(ctx, gateway, deploy, m, manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	_ = gateway.Close(ctx)
	// Output:
	// ~ policy librarians
	//     scopes: +loans.renew
	// ~ tool staff-renew for kiosk  BREAKING
	//     callers now need the scope "loans.renew"
	// Changes: 2, of which breaking: 1.
}
