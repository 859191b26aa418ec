package mcpgov_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// The host says what can run, and an admin can only choose among that.
func ExampleCommand() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{
		Store:    memory.New(),
		Commands: map[string]mcpgov.Command{"files": {Path: "mcp-server-filesystem", Args: []string{"/srv/docs"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close(ctx)

	targets := gateway.Admin(access.Actor{Name: "ann", Tenant: "acme", Roles: []access.Role{access.Admin}}, "acme").Targets()
	for _, command := range []string{"files", "bash"} {
		_, err := targets.Put(ctx, mapping.Target{Name: "docs", Command: command})
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// command: the gateway's host offers no command "bash" (Options.Commands, or -stdio)
}
