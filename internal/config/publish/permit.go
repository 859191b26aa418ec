package publish

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// MayUse returns an error unless the named toolset may use the mapping.
func MayUse(toolset string, m mapping.Mapping) error {
	return limit(txn.Mapping, m.Name, m.Publishers, toolset)
}

// MaySend returns an error unless the named toolset may send the credential to the target.
func MaySend(toolset string, p mapping.AuthProfile, target string) error {
	if err := limit(txn.AuthProfile, p.Name, p.Publishers, toolset); err != nil || slices.Contains(p.Targets, target) {
		return err
	}
	return fmt.Errorf("auth profile %q may not be sent to this target; an admin can add it to the profile's targets", p.Name)
}

// limit returns an error if an object has publishers, and the toolset is not among them.
func limit(kind txn.Kind, name string, publishers []string, toolset string) error {
	if len(publishers) == 0 || names.MatchAny(publishers, toolset) {
		return nil
	}
	return fmt.Errorf("%s %q is limited to other toolsets; an admin can add %q to its publishers", kind, name, toolset)
}

// An Applicant is an actor who wants to begin using something in a toolset. Each method
// returns an error unless it may. What a toolset uses already is not theirs to decide.
type Applicant struct {
	Actor           access.Actor
	Tenant, Toolset string
}

// Target decides for a target, whose publishers bind no admin.
func (a Applicant) Target(t mapping.Target) error { return a.admit(txn.Target, t.Name, t.Admitted()) }

// Profile decides for an auth profile, apart from where it is sent.
func (a Applicant) Profile(p mapping.AuthProfile) error {
	return cmp.Or(limit(txn.AuthProfile, p.Name, p.Publishers, a.Toolset), a.admit(txn.AuthProfile, p.Name, p.Publishers))
}

// Mapping decides for a mapping.
func (a Applicant) Mapping(m mapping.Mapping) error {
	return cmp.Or(MayUse(a.Toolset, m), a.admit(txn.Mapping, m.Name, m.Publishers))
}

func (a Applicant) admit(kind txn.Kind, name string, publishers []string) error {
	if txn.Manages(a.Actor, a.Tenant, kind, name) || names.MatchAny(publishers, a.Toolset) {
		return nil
	}
	return fmt.Errorf("%s %q is not open to toolset %q; an admin can add that name, or a pattern for it, to its publishers", kind, name, a.Toolset)
}

// MayContact returns an error that wraps [problem.ErrForbidden] unless the actor may have the gateway ask a
// stored target what it offers, with a stored auth profile or nil. A publisher may if it imports mappings,
// and could use both in one of its toolsets.
func MayContact(actor access.Actor, tenant string, t mapping.Target, p *mapping.AuthProfile) error {
	const closed = "%w: %s %q is open to none of the toolsets %s; an admin can add one to its publishers"
	switch {
	case actor.Has(access.Admin, tenant):
		return nil
	case !txn.ManagesSome(actor, tenant, txn.Mapping):
		return actor.Require(access.Admin, tenant)
	case !names.Overlap(actor.Toolsets, t.Admitted()):
		return fmt.Errorf(closed, problem.ErrForbidden, txn.Target, t.Name, "that "+actor.Name+" manages")
	case p != nil && !names.Overlap(actor.Toolsets, t.Admitted(), p.Publishers):
		return fmt.Errorf(closed, problem.ErrForbidden, txn.AuthProfile, p.Name, "in which "+actor.Name+" can use this target")
	}
	return nil
}
