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

// Manages reports whether the actor may write the named toolset or exposure.
func Manages(actor access.Actor, tenant string, kind Kind, name string) bool {
	return kind == Toolset && actor.ManagesToolset(tenant, name) ||
		kind == Exposure && actor.ManagesExposure(tenant, name)
}

// Manages is [Manages] for the transaction's actor and tenant.
func (tx *Tx) Manages(kind Kind, name string) bool { return Manages(tx.Actor, tx.Tenant, kind, name) }

// RequireManages is [Tx.Manages] as an error that wraps [problem.ErrForbidden].
func (tx *Tx) RequireManages(kind Kind, name string) error {
	if !tx.Manages(kind, name) {
		return fmt.Errorf("%w: %s %.100q is not among those that %s manages", problem.ErrForbidden, kind, name, tx.Actor.Name)
	}
	return nil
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
		if !tx.Manages(kind, access.All) {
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
