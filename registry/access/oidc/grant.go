package oidc

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Grant gives administrative authority to those whose [Options.AdminClaim] holds a value.
//
// An actor works in one tenant, or in all. The first grant that matches decides
// which. Later ones add to it if they are for that tenant, or for all.
type Grant struct {
	// Value is the group, role or subject that the claim must hold.
	Value string
	// Tenant is where the roles apply, or [access.All].
	Tenant string
	Roles  []access.Role
	// Toolsets, Exposures and Mappings name those that an [access.Publisher] manages.
	// In a name, * is any text.
	Toolsets, Exposures, Mappings []string
}

func (g Grant) validate() error {
	var problems problem.List
	if g.Value == "" {
		problems.Addf("Value", "is required")
	}
	if g.Tenant != access.All {
		problems.Add("Tenant", names.Slug(g.Tenant))
	}
	if len(g.Roles) == 0 {
		problems.Addf("Roles", "name at least one")
	}
	known := []access.Role{access.Viewer, access.Publisher, access.Admin, access.Security, access.Approver}
	for i, role := range g.Roles {
		if !slices.Contains(known, role) {
			problems.Addf(fmt.Sprintf("Roles[%d]", i), "%q is not a role; use one of %q", role, known)
		}
	}
	patterns := slices.Concat(g.Toolsets, g.Exposures, g.Mappings)
	if len(patterns) > 0 && !slices.Contains(g.Roles, access.Publisher) {
		problems.Addf("Roles", "only the role %s is limited to the names of toolsets, exposures and mappings", access.Publisher)
	}
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		problems.Add("", names.Pattern(pattern))
	}
	return problems.Err()
}

// actor maps a token's claims to an administrator.
func (o *Options) actor(c *claims) (access.Actor, error) {
	actor, held := access.Actor{Name: o.subject(c)}, c.list(o.AdminClaim)
	for _, g := range o.Admins {
		if !slices.Contains(held, g.Value) {
			continue
		}
		if actor.Tenant = cmp.Or(actor.Tenant, g.Tenant); g.Tenant == actor.Tenant || g.Tenant == access.All {
			actor.Roles = append(actor.Roles, g.Roles...)
			actor.Toolsets = append(actor.Toolsets, g.Toolsets...)
			actor.Exposures = append(actor.Exposures, g.Exposures...)
			actor.Mappings = append(actor.Mappings, g.Mappings...)
		}
	}
	switch {
	case c.err != nil:
		return access.Actor{}, c.err
	case len(actor.Roles) == 0:
		return access.Actor{}, fmt.Errorf("the claim %q holds no value that makes an administrator", o.AdminClaim)
	}
	slices.Sort(actor.Roles)
	actor.Roles = slices.Compact(actor.Roles)
	if slices.Contains(actor.Roles, access.Approver) {
		// A claim that is left out or unreadable gives no groups, which denies only what asks for one.
		actor.Groups, _ = c.lookUp(o.GroupsClaim, "groups", "cognito:groups")
	}
	return actor, nil
}
