package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// This file narrows what the editor offers to what the actor may use and create. The service decides what is saved.

// maxSifted is the most objects that are read to suggest the names that are open to a toolset.
const maxSifted = 10 * maxChoices

// An accessFilter tells the mappings, targets and auth profiles that are open to a publisher's toolset from the rest.
type accessFilter struct {
	publish.Applicant
	// used is what the stored toolset refers to, which it may keep.
	used []txn.Ref
}

// accessFilterFor returns nil for an admin, who is offered everything, and for a name that the actor cannot use.
func (v *visit) accessFilterFor(tenant, toolsetName string) *accessFilter {
	if toolsetName == "" || v.has(access.Admin) || !v.actor.ManagesToolset(tenant, toolsetName) {
		return nil
	}
	return &accessFilter{Applicant: publish.Applicant{Actor: v.actor, Tenant: tenant, Toolset: toolsetName}}
}

// split sorts the names of one kind's objects into those that are open and those that are not. It leaves out those that do not exist.
func (s *accessFilter) split(v *visit, a *toolset.Admin, kind txn.Kind, names []string) (open, closed []string, err error) {
	if s == nil {
		return names, nil, nil
	}
	err = txn.Of(a).View(v.ctx(), access.Viewer, func(tx *txn.Tx) error {
		admits := map[txn.Kind]func(string) (bool, error){
			txn.Mapping: admitting(tx, kind, s.Mapping), txn.Target: admitting(tx, kind, s.Target), txn.AuthProfile: admitting(tx, kind, s.Profile),
		}[kind]
		if admits == nil {
			open = names
			return nil
		}
		for _, name := range names {
			switch admitted, err := admits(name); {
			case txn.Failed(err):
				return err
			case err != nil:
			case admitted || slices.ContainsFunc(s.used, func(r txn.Ref) bool { return r.Kind == kind && *r.Field == name }):
				open = append(open, name)
			default:
				closed = append(closed, name)
			}
		}
		return nil
	})
	return open, closed, err
}

// admitting reads objects as they are stored, since a profile's warnings would ask for its secrets at each keystroke.
func admitting[T any](tx *txn.Tx, kind txn.Kind, refusal func(T) error) func(name string) (bool, error) {
	return func(name string) (bool, error) {
		o, err := txn.Table[T]{Kind: kind}.Find(tx, name)
		return err == nil && refusal(o.Value) == nil, err
	}
}

// ownFirst returns the names that are not added, beginning with those that the actor manages.
func (s *accessFilter) ownFirst(v *visit, kind txn.Kind, find nameFinder, added map[string]bool) ([]string, error) {
	all, _, err := find(v.ctx(), toolset.Query{})
	var own, others []string
	for _, name := range all {
		switch {
		case added[name]:
		case txn.Manages(s.Actor, s.Tenant, kind, name):
			own = append(own, name)
		default:
			others = append(others, name)
		}
	}
	return append(own, others...), err
}

// note says why some are not offered, or returns "" if there are none.
func (s *accessFilter) note(closed []string) string {
	if len(closed) == 0 {
		return ""
	}
	return fmt.Sprintf("Not open to %s: %s. An admin can add the toolset to %s publishers.", s.Toolset, someOf(closed), either(len(closed) == 1, "its", "their"))
}

// loadSieve sets that of the draft. Under another name, a toolset keeps nothing.
func (e *editor) loadSieve(v *visit, a *toolset.Admin) error {
	if e.accessFilter = v.accessFilterFor(e.Tenant, e.Draft.Name); e.accessFilter == nil || e.Saved != e.Draft.Name {
		return nil
	}
	return txn.Of(a).View(v.ctx(), access.Viewer, func(tx *txn.Tx) error {
		spec := txn.Of(a.Toolsets())
		o, err := spec.Find(tx, e.Saved)
		if err == nil {
			o.Value, err = spec.Named(tx, o)
			e.accessFilter.used = spec.RefsOf(&o.Value)
		}
		if txn.Failed(err) {
			return err
		}
		return nil
	})
}

// narrow leaves in the choices of a kind only those that are open to the draft.
func (e *editor) narrow(v *visit, a *toolset.Admin, kind txn.Kind, c *choices) error {
	open, closed, err := e.accessFilter.split(v, a, kind, c.Names)
	c.Names, c.Note = open, e.accessFilter.note(closed)
	if c.Suggest != "" && e.accessFilter != nil {
		c.Suggest, c.Note = withParameter(c.Suggest, "for", e.Draft.Name), "Those that are open to "+e.Draft.Name+" are suggested."
	}
	return err
}

// offerNew gives the editor its links to the forms of what the actor may create.
func (e *editor) offerNew(v *visit) {
	form := func(kind txn.Kind, section string) string {
		return either(txn.ManagesSome(v.actor, e.Tenant, kind), tenantList(section+"/new", e.Tenant), "")
	}
	e.Targets.Create, e.Profiles.Create, e.Policies.Create = form(txn.Target, "targets"), form(txn.AuthProfile, "auth-profiles"), form(txn.Policy, "policies")
	e.ClientPicker.Create, e.MappingPicker.Create = form(txn.Client, "clients"), form(txn.Mapping, "mappings")
}

// nameControl returns that of the toolset's name, which tells a publisher the names that it may use.
func (e *editor) nameControl(v *visit) control {
	hint, example := "Each tool's name begins with it.", "support"
	if e.Saved != "" && e.Saved != e.Draft.Name {
		hint = "This renames every tool, under the clients that call it."
	}
	if granted := txn.Granted(v.actor, txn.Toolset); !v.has(access.Admin) && len(granted) > 0 && !slices.Contains(granted, access.All) {
		yours := txn.Few(granted, 10)
		hint = "You may use " + yours + either(strings.Contains(yours, "*"), ", where * is any text. ", ". ") + hint
		example = strings.ReplaceAll(granted[0], "*", example)
	}
	return e.Field("name", "Name", e.Draft.Name).Example("Such as " + example).Hint(hint).Required()
}
