package txn

import (
	"fmt"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// An Owner is the toolset or exposure that publishes a tool.
type Owner struct {
	Kind Kind   `json:"kind"`
	ID   string `json:"id"`
}

// Manages reports whether the actor may write the named object. One that is [Deleted]
// is managed by whoever manages all of its kind.
func Manages(actor access.Actor, tenant string, kind Kind, name string) bool {
	if name == Deleted {
		name = access.All
	}
	switch kind {
	case Toolset:
		return actor.ManagesToolset(tenant, name)
	case Exposure:
		return actor.ManagesExposure(tenant, name)
	case Mapping:
		return actor.ManagesMapping(tenant, name)
	}
	return kind.named() && actor.Has(access.Admin, tenant)
}

// ManagesSome reports whether there is a name under which the actor may write an object of the kind.
func ManagesSome(actor access.Actor, tenant string, kind Kind) bool {
	return actor.Has(access.Admin, tenant) || actor.Has(access.Publisher, tenant) && len(Granted(actor, kind)) > 0
}

// Granted returns the patterns of the names that a publisher manages, of one kind.
func Granted(actor access.Actor, kind Kind) []string {
	return map[Kind][]string{Toolset: actor.Toolsets, Exposure: actor.Exposures, Mapping: actor.Mappings}[kind]
}

// RequireManages is [Manages] as an error that wraps [problem.ErrForbidden].
func RequireManages(actor access.Actor, tenant string, kind Kind, name string) error {
	if Manages(actor, tenant, kind, name) {
		return nil
	}
	if err := actor.Require(kind.writer(), tenant); err != nil {
		return err
	}
	granted := "none"
	if patterns := Granted(actor, kind); len(patterns) > 0 {
		granted = Few(patterns, 10)
	}
	return fmt.Errorf("%w: %s %.100q is not among those that %s manages (%s)", problem.ErrForbidden, kind, name, actor.Name, granted)
}

// writer returns the least role that can manage an object of the kind.
func (k Kind) writer() access.Role {
	if k.ownsTools() || k == Mapping {
		return access.Publisher
	}
	return access.Admin
}

func (k Kind) ownsTools() bool { return k == Toolset || k == Exposure }

// Manages is [Manages] for the transaction's actor and tenant.
func (tx *Tx) Manages(kind Kind, name string) bool { return Manages(tx.Actor, tx.Tenant, kind, name) }

// RequireManages is [RequireManages] for the transaction's actor and tenant.
func (tx *Tx) RequireManages(kind Kind, name string) error {
	return RequireManages(tx.Actor, tx.Tenant, kind, name)
}

// Managed returns the IDs of the toolsets and exposures that the actor manages.
// Whoever manages all of a kind manages its deleted ones too. It is never nil.
func (tx *Tx) Managed() ([]string, error) {
	ids := []string{}
	for _, kind := range []Kind{Toolset, Exposure} {
		for e, err := range scan[string](tx, nameIndex, nameKey(kind, "").ID, "") {
			if err != nil {
				return nil, err
			}
			if tx.Manages(kind, e.Cursor) {
				ids = append(ids, e.Item)
			}
		}
		if !tx.Manages(kind, Deleted) {
			continue
		}
		for e, err := range scan[string](tx, nameIndex, deletedOwnerKey(kind, "").ID, "") {
			if err != nil {
				return nil, err
			}
			ids = append(ids, e.Item)
		}
	}
	return ids, nil
}

// deletedOwnerKey keeps the ID of a deleted toolset or exposure, which its audit
// records still carry.
func deletedOwnerKey(kind Kind, id string) store.Key { return nameKey("deleted-"+kind, id) }
