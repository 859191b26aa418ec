package txn

import (
	"context"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/secrets"
	"github.com/mcpgov/mcpgov/internal/source/operation"
)

// A Host is what only a gateway can tell a service. A service that was made by its own
// package's NewAdmin has the zero value.
type Host struct {
	// Secrets has the values that auth profiles name.
	Secrets secrets.Source
	// Commands are the stdio servers that targets may name.
	Commands Commands
	// Tokenizer counts what a plan says that tools cost.
	Tokenizer discovery.Tokenizer
	// Resolver tells whether two host names are one server.
	Resolver operation.Resolver
	// Blocked says why the gateway denies a tool to every caller, for each of the tools that it
	// does. It is given their publishers' IDs by their own IDs, and is not for use in a transaction.
	Blocked func(ctx context.Context, tenant string, publishers map[string]string) (map[string]error, error)
}

// Commands are the stdio servers that a host offers.
type Commands interface {
	// Names returns those that the tenant may run, in order.
	Names(tenant string) []string
	// Check returns an error unless the tenant may run the command, with secrets in those variables.
	Check(tenant, name string, variables map[string]string) error
}
