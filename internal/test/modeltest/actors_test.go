package modeltest

import (
	"slices"

	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
)

func actor(name, tenant string, roles ...access.Role) access.Actor {
	return access.Actor{Name: name, Tenant: tenant, Roles: roles}
}

// actors returns everyone who may try an operation in a tenant.
func actors(tenant, other string) []access.Actor {
	granted := func(a access.Actor, toolsets, exposures []string) access.Actor {
		a.Toolsets, a.Exposures = toolsets, exposures
		return a
	}
	approver := func(name, tenant string, groups ...string) access.Actor {
		return access.Actor{Name: name, Tenant: tenant, Roles: []access.Role{access.Approver}, Groups: groups}
	}
	all := []string{access.All}
	return []access.Actor{
		granted(actor("publisher of a", tenant, access.Publisher), []string{"a"}, []string{"d"}),
		granted(actor("publisher of a-b and d", tenant, access.Publisher), []string{"a-*", "d"}, []string{"x"}),
		actor("admin", tenant, access.Admin),
		actor("security", tenant, access.Security),
		granted(actor("viewer with grants", tenant, access.Viewer), all, all),
		actor("admin and security of the other tenant", other, access.Admin, access.Security),
		granted(actor("publisher in all tenants", access.All, access.Publisher), all, all),
		actor("admin of all tenants", access.All, access.Admin),
		actor("security of all tenants", access.All, access.Security),
		approver("approver of finance", tenant, "finance"),
		approver("approver of legal in all tenants", access.All, "legal"),
		approver("Ana", tenant, "finance", "legal"), // She is also a caller.
		approver("approver of the other tenant", other, "finance", "legal"),
		actor("admin of no tenant", "", access.Admin, access.Security),
		actor("", tenant, access.Admin, access.Security),
		{},
	}
}

// An authority says who may do something in a tenant.
type authority func(a access.Actor, tenant string) bool

func anyOf(roles ...access.Role) authority {
	return func(a access.Actor, tenant string) bool {
		return a.Name != "" && (a.Tenant == tenant || a.Tenant == access.All) &&
			slices.ContainsFunc(roles, func(r access.Role) bool { return slices.Contains(a.Roles, r) })
	}
}

func insider() authority {
	return anyOf(access.Viewer, access.Publisher, access.Admin, access.Security)
}

// managerOf is the authority over all of the named publishers.
func managerOf(kind registry.PublisherKind, names ...string) authority {
	return func(a access.Actor, tenant string) bool {
		granted := a.Toolsets
		if kind == registry.ByExposure {
			granted = a.Exposures
		}
		lacks := func(name string) bool { return !named(granted, name) }
		return anyOf(access.Admin)(a, tenant) || anyOf(access.Publisher)(a, tenant) && !slices.ContainsFunc(names, lacks)
	}
}
