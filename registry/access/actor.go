// Package access says who may do what: the actors who administer, the callers
// who use tools, and the policies that stand between a caller and a tool.
//
// Everything here is a plain value, and every zero value allows nothing.
package access

import (
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// All stands for every tenant, toolset, exposure or mapping in an [Actor]'s scope.
const All = "*"

// A Role is a kind of administrative authority.
type Role string

// Admin includes Publisher, and Publisher and Security include Viewer. No role
// includes Security or Approver.
const (
	// Viewer reads configuration and warnings, but no key, and no tool's UUID or rules.
	Viewer Role = "viewer"
	// Publisher manages the mappings, toolsets and exposures that it is granted, with their tools'
	// rules and audit records. It can begin to use only what lists its toolset under publishers.
	Publisher Role = "publisher"
	// Admin manages all of those, and targets, auth profiles, policies, clients and keys.
	Admin Role = "admin"
	// Security reads the whole registry and all audit records, sets tools
	// offline and online, and clears orphans. It authors nothing.
	Security Role = "security"
	// Approver decides the calls that wait for a person, and reads nothing else.
	Approver Role = "approver"
)

func (r Role) includes(other Role) bool {
	switch r {
	case Admin:
		return other == Admin || other == Publisher || other == Viewer
	case Viewer, Publisher, Security:
		return other == r || other == Viewer
	case Approver:
		return other == r
	}
	return false
}

// An Actor is someone who administers. The host vouches for it.
type Actor struct {
	// Name is recorded with every change that the actor makes. An actor
	// without one may do nothing.
	Name string
	// Tenant is the one tenant that the actor works in, or [All].
	Tenant string
	Roles  []Role
	// Toolsets and Exposures name those that a [Publisher] manages. In a name, * is any
	// text, as in "docs-*". An [Admin] manages all of them whatever these say.
	Toolsets, Exposures []string
	// Groups are those that an [Approver] belongs to. An approval rule may ask for one.
	Groups []string
	// Mappings names, as Toolsets does, those that a [Publisher] may import and change.
	Mappings []string
}

// Has reports whether the actor holds the role, or one that includes it, in the tenant.
func (a Actor) Has(role Role, tenant string) bool {
	inScope := a.Name != "" && a.Tenant != "" && (a.Tenant == All || a.Tenant == tenant)
	return inScope && slices.ContainsFunc(a.Roles, func(r Role) bool { return r.includes(role) })
}

// Require is [Actor.Has] as an error that wraps [problem.ErrForbidden].
func (a Actor) Require(role Role, tenant string) error {
	switch {
	case a.Has(role, tenant):
		return nil
	case a.Name == "":
		return fmt.Errorf("%w: the actor has no name", problem.ErrForbidden)
	case a.Tenant == "":
		return fmt.Errorf("%w: %s has no tenant to work in, and needs the %s role in tenant %q", problem.ErrForbidden, a.Name, role, tenant)
	}
	return fmt.Errorf("%w: %s needs the %s role in tenant %q", problem.ErrForbidden, a.Name, role, tenant)
}

// ManagesToolset reports whether the actor may write the named toolset and its tools' rules.
func (a Actor) ManagesToolset(tenant, name string) bool {
	return a.manages(tenant, a.Toolsets, name)
}

// ManagesExposure reports whether the actor may write the named exposure and its tools' rules.
func (a Actor) ManagesExposure(tenant, name string) bool {
	return a.manages(tenant, a.Exposures, name)
}

// ManagesMapping reports whether the actor may import, change and delete the named mapping.
func (a Actor) ManagesMapping(tenant, name string) bool {
	return a.manages(tenant, a.Mappings, name)
}

func (a Actor) manages(tenant string, granted []string, name string) bool {
	return a.Has(Admin, tenant) || a.Has(Publisher, tenant) && names.MatchAny(granted, name)
}
