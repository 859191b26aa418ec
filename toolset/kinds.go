package toolset

import (
	"cmp"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// This file declares each kind of object: what it refers to, and what saving or
// deleting it entails. Manifests, the admin API and the Portal go by these specs.

// A Kind is what a change is made to.
type Kind string

// The kinds.
const (
	KindTarget      Kind = "target"
	KindAuthProfile Kind = "auth-profile"
	KindPolicy      Kind = "policy"
	KindMapping     Kind = "mapping"
	KindClient      Kind = "client"
	KindKey         Kind = "key"
	KindConnection  Kind = "connection"
	KindToolset     Kind = "toolset"
	KindExposure    Kind = "exposure"
	KindTool        Kind = "tool"
	KindQuarantine  Kind = "quarantine"
	KindApproval    Kind = "approval"
	KindRollback    Kind = "rollback"
)

// Toolsets returns the tenant's toolsets. Saving one registers its tools.
func (a *Admin) Toolsets() Collection[Toolset] { return newCollection(a, toolsets()) }

func toolsets() txn.Spec[Toolset] {
	return txn.Spec[Toolset]{
		Table:    txn.Table[Toolset]{Kind: txn.Toolset},
		Identity: func(t *Toolset) (*string, *int64) { return &t.Name, &t.Version },
		Unknown:  func(t *Toolset) *string { return &t.Unknown },
		Validate: Toolset.Validate,
		Refs: func(t *Toolset) (refs []txn.Ref) {
			for i := range t.Mappings {
				b, at := &t.Mappings[i], bindingPath(i)
				refs = append(refs,
					txn.Ref{Kind: txn.Mapping, Path: at + ".mapping", Field: &b.Mapping, Required: true},
					txn.Ref{Kind: txn.Target, Path: at + ".target", Field: &b.Target, Required: true},
					txn.Ref{Kind: txn.AuthProfile, Path: at + ".auth", Field: &b.Auth},
					txn.Ref{Kind: txn.Policy, Path: at + ".policy", Field: &b.Policy})
			}
			for i := range t.Clients {
				refs = append(refs, txn.Ref{Kind: txn.Client, Path: fmt.Sprintf("clients[%d].client", i), Field: &t.Clients[i].Client, Required: true})
			}
			return refs
		},
		Prepare:   prepareToolset,
		Restoring: txn.Restoring[Toolset]{Prepare: prepareEarlierToolset, Drifted: toolrows.Drifted, Then: voidApprovals},
		Present:   presentToolset,
		Warn: func(tx *txn.Tx, o txn.Object[Toolset], t *Toolset) (err error) {
			t.Warnings, err = warningsOf(tx, o)
			return err
		},
		Inspect: inspectToolsets,
		Release: func(tx *txn.Tx, o txn.Object[Toolset]) error {
			return cmp.Or(toolrows.Sync(tx, "", asPublisher(o)), epochs().Delete(tx, o.ID))
		},
	}
}

// Mappings returns the tenant's mappings. Saving one publishes it, and updates
// the tools of every toolset that draws from it, whatever their shape. Like any
// save it replaces the whole object, rules included; [Admin.Republish] keeps them.
//
// A publisher cannot lift its mapping's required policy or hidden names, or add to its relay. Nor can
// it change a tool's name, hints or request, or show what it hides, unless it could publish that tool itself.
func (a *Admin) Mappings() Collection[mapping.Mapping] { return newCollection(a, mappings()) }

func mappings() txn.Spec[mapping.Mapping] {
	return txn.Spec[mapping.Mapping]{
		Table:    txn.Table[mapping.Mapping]{Kind: txn.Mapping},
		Identity: func(m *mapping.Mapping) (*string, *int64) { return &m.Name, &m.Version },
		Unknown:  func(m *mapping.Mapping) *string { return &m.Unknown },
		Validate: mapping.Mapping.Validate,
		Refs: func(m *mapping.Mapping) []txn.Ref {
			return []txn.Ref{{Kind: txn.Policy, Path: "requiredPolicy", Field: &m.RequiredPolicy}}
		},
		Prepare:   prepareMapping,
		Restoring: txn.Restoring[mapping.Mapping]{Prepare: prepareEarlierMapping, Then: voidApprovals},
		Release: func(tx *txn.Tx, o txn.Object[mapping.Mapping]) error {
			return cmp.Or(apis().Delete(tx, o.ID), sources().Delete(tx, o.ID), epochs().Delete(tx, o.ID))
		},
	}
}

// Targets returns the tenant's targets.
func (a *Admin) Targets() Collection[mapping.Target] { return newCollection(a, targets()) }

func targets() txn.Spec[mapping.Target] {
	return txn.Spec[mapping.Target]{
		Table:    txn.Table[mapping.Target]{Kind: txn.Target},
		Identity: func(t *mapping.Target) (*string, *int64) { return &t.Name, &t.Version },
		Unknown:  func(t *mapping.Target) *string { return &t.Unknown },
		Validate: mapping.Target.Validate,
		Prepare: func(tx *txn.Tx, d *txn.Draft[mapping.Target]) error {
			if len(d.Value.Admitted()) == 0 {
				d.Value.Publishers = nil
			}
			if checkCommand(tx, d); d.Value.Address() != d.Previous.Value.Address() { // Rows hold nothing else of a target.
				d.Then = func() error { return cmp.Or(resync(tx, d.ID), disconnectMoved(tx, d)) }
			}
			return nil
		},
	}
}

// AuthProfiles returns the tenant's auth profiles.
func (a *Admin) AuthProfiles() Collection[mapping.AuthProfile] {
	return newCollection(a, authProfiles())
}

func authProfiles() txn.Spec[mapping.AuthProfile] {
	return txn.Spec[mapping.AuthProfile]{
		Table:     txn.Table[mapping.AuthProfile]{Kind: txn.AuthProfile},
		Identity:  func(p *mapping.AuthProfile) (*string, *int64) { return &p.Name, &p.Version },
		Unknown:   func(p *mapping.AuthProfile) *string { return &p.Unknown },
		Validate:  mapping.AuthProfile.Validate,
		Refs:      func(p *mapping.AuthProfile) []txn.Ref { return txn.Each(txn.Target, "targets", p.Targets) },
		Inspect:   inspectProfiles,
		Prepare:   prepareAuthProfile,
		Restoring: txn.Restoring[mapping.AuthProfile]{Revive: startLife},
		Release:   func(tx *txn.Tx, o txn.Object[mapping.AuthProfile]) error { return epochs().Delete(tx, o.ID) },
	}
}

// Policies returns the tenant's policies.
func (a *Admin) Policies() Collection[access.Policy] { return newCollection(a, policies()) }

func policies() txn.Spec[access.Policy] {
	return txn.Spec[access.Policy]{
		Table:    txn.Table[access.Policy]{Kind: txn.Policy},
		Identity: func(p *access.Policy) (*string, *int64) { return &p.Name, &p.Version },
		Unknown:  func(p *access.Policy) *string { return &p.Unknown },
		Validate: access.Policy.Validate,
		Prepare:  preparePolicy,
	}
}

// Clients returns the tenant's client applications. Deleting one deletes its keys.
func (a *Admin) Clients() Collection[clientapp.Client] { return newCollection(a, clients()) }

func clients() txn.Spec[clientapp.Client] {
	return txn.Spec[clientapp.Client]{
		Table:    txn.Table[clientapp.Client]{Kind: txn.Client},
		Identity: func(c *clientapp.Client) (*string, *int64) { return &c.Name, &c.Version },
		Unknown:  func(c *clientapp.Client) *string { return &c.Unknown },
		Validate: clientapp.Client.Validate,
		Prepare: func(tx *txn.Tx, d *txn.Draft[clientapp.Client]) error {
			d.Problems.Add("", tx.CheckState(d.Value.RateLimit, 0))
			d.Value.Active = cmp.Or(d.Value.Active, d.Previous.Value.Active, new(true))
			return nil
		},
		Restoring: txn.Restoring[clientapp.Client]{Revive: startLife, Then: voidApprovals},
		Release: func(tx *txn.Tx, o txn.Object[clientapp.Client]) error {
			return cmp.Or(deleteKeys(tx, o), epochs().Delete(tx, o.ID))
		},
	}
}
