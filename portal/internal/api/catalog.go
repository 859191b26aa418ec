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
	return slices.Concat(tenants,
		collection[mapping.Target, manifest.Target, mapping.Target]{
			path: "targets", noun: "target", singular: "Target", plural: "Targets",
			of: (*toolset.Admin).Targets, show: itself[mapping.Target],
			open: func(t manifest.Target) (mapping.Target, string) { return t.Target, t.RenamedFrom },
		}.routes(),
		collection[mapping.AuthProfile, manifest.AuthProfile, mapping.AuthProfile]{
			path: "auth-profiles", noun: "auth profile", singular: "AuthProfile", plural: "AuthProfiles",
			of: (*toolset.Admin).AuthProfiles, show: itself[mapping.AuthProfile],
			open: func(p manifest.AuthProfile) (mapping.AuthProfile, string) { return p.AuthProfile, p.RenamedFrom },
		}.routes(),
		collection[access.Policy, manifest.Policy, access.Policy]{
			path: "policies", noun: "policy", singular: "Policy", plural: "Policies",
			of: (*toolset.Admin).Policies, show: itself[access.Policy],
			open: func(p manifest.Policy) (access.Policy, string) { return p.Policy, p.RenamedFrom },
		}.routes(),
		collection[clientapp.Client, manifest.Client, clientapp.Client]{
			path: "clients", noun: "client application", singular: "Client", plural: "Clients",
			of: (*toolset.Admin).Clients, show: itself[clientapp.Client],
			open: func(c manifest.Client) (clientapp.Client, string) { return c.Client, c.RenamedFrom },
		}.routes(),
	)
}
