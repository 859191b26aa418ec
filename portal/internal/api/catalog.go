package api

import (
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// catalogRoutes are those of tenants, and of the objects that are shown as they are kept.
func catalogRoutes() []route {
	tenants := []route{{
		method: http.MethodGet, path: "/tenants", id: "listTenants",
		summary: "List the names of the tenants in the actor's scope",
		handler: listingWhole(itself, func(c *call) ([]string, error) { return c.gateway.Tenants(c.ctx, c.actor) }),
	}}
	targets := collection[mapping.Target, manifest.Target, mapping.Target]{
		path: "targets", noun: "target", singular: "Target", plural: "Targets",
		least: access.Admin, of: (*toolset.Admin).Targets, show: itself[mapping.Target],
		identity: func(t *mapping.Target) (*string, *int64) { return &t.Name, &t.Version },
		open:     func(t manifest.Target) (mapping.Target, string) { return t.Target, t.RenamedFrom },
	}
	authProfiles := collection[mapping.AuthProfile, manifest.AuthProfile, mapping.AuthProfile]{
		path: "auth-profiles", noun: "auth profile", singular: "AuthProfile", plural: "AuthProfiles",
		least: access.Admin, of: (*toolset.Admin).AuthProfiles, show: itself[mapping.AuthProfile],
		identity: func(p *mapping.AuthProfile) (*string, *int64) { return &p.Name, &p.Version },
		open:     func(p manifest.AuthProfile) (mapping.AuthProfile, string) { return p.AuthProfile, p.RenamedFrom },
	}
	policies := collection[access.Policy, manifest.Policy, access.Policy]{
		path: "policies", noun: "policy", singular: "Policy", plural: "Policies",
		least: access.Admin, of: (*toolset.Admin).Policies, show: itself[access.Policy],
		identity: func(p *access.Policy) (*string, *int64) { return &p.Name, &p.Version },
		open:     func(p manifest.Policy) (access.Policy, string) { return p.Policy, p.RenamedFrom },
	}
	clients := collection[clientapp.Client, manifest.Client, clientapp.Client]{
		path: "clients", noun: "client application", singular: "Client", plural: "Clients",
		least: access.Admin, of: (*toolset.Admin).Clients, show: itself[clientapp.Client],
		identity: func(c *clientapp.Client) (*string, *int64) { return &c.Name, &c.Version },
		open:     func(c manifest.Client) (clientapp.Client, string) { return c.Client, c.RenamedFrom },
	}
	return slices.Concat(tenants, targets.routes(), authProfiles.routes(), policies.routes(), clients.routes())
}
