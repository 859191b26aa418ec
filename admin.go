package mcpgov

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// Admin returns a tenant's toolsets, mappings, clients and the rest, as the actor
// may see and change them.
func (g *Gateway) Admin(actor access.Actor, tenant string) *toolset.Admin {
	return txn.With(toolset.NewAdmin(g.store, actor, tenant), g.equip)
}

// equip gives a service the gateway's options, and what else only a gateway knows.
func (g *Gateway) equip(s *txn.Scope) {
	s.Conditions, s.Redactor = g.conditions, g.redactor
	s.Host = txn.Host{
		Secrets: g.secrets, Commands: g.pipeline.Sender.Commands, Tokenizer: g.tokenizer, Resolver: g.pipeline.Sender.Resolver, Blocked: g.catalog.Blocked,
	}
	s.Secrets.NoAccounts = g.pipeline.Accounts.Check()
}

// Registry returns the tools and exposures that the actor publishes in a tenant.
func (g *Gateway) Registry(actor access.Actor, tenant string) *registry.Admin {
	return registry.NewAdmin(g.store, actor, tenant).WithConditions(g.conditions).WithRedactor(g.redactor)
}

// Oversight returns Security's view of a tenant, or of [access.All].
func (g *Gateway) Oversight(actor access.Actor, tenant string) *oversight.Admin {
	return txn.With(oversight.NewAdmin(g.store, actor, tenant), g.equip)
}

// Tenants returns the tenants in the actor's scope, in order.
func (g *Gateway) Tenants(ctx context.Context, actor access.Actor) ([]string, error) {
	return txn.Tenants(ctx, g.store, actor, access.Viewer)
}

// Expose registers Go functions as tools, and serves them from this gateway.
// Call it at every start: it only adds and updates, and a replica that lacks a
// function leaves its tool out, so a rolling deploy is safe. To remove one, see
// [registry.Admin.Withdraw].
func (g *Gateway) Expose(ctx context.Context, actor access.Actor, tenant string, e registry.Exposure, functions ...registry.Function) error {
	if _, err := g.Registry(actor, tenant).Expose(ctx, e, functions...); err != nil {
		return err
	}
	g.catalog.Provide(tenant, e.Name, functions)
	return nil
}

// reviewerRole returns the role in which an actor reads about tools: Security
// about all of them, and anyone else as a publisher, about those that it manages.
func reviewerRole(actor access.Actor) access.Role {
	if actor.Has(access.Security, actor.Tenant) {
		return access.Security
	}
	return access.Publisher
}
