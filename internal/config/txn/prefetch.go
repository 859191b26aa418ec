package txn

import (
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/names"
)

// Prefetch spares a later read of each named object its trips to the store. They need not exist.
func (tx *Tx) Prefetch(kind Kind, named []string) error {
	named = slices.DeleteFunc(slices.Clone(named), func(name string) bool { return names.Identifier(name) != nil })
	var entries, ids []string
	for _, name := range named {
		entries = append(entries, nameKey(kind, name).ID)
	}
	if err := tx.docs.prefetch(nameIndex, entries); err != nil {
		return err
	}
	for _, name := range named {
		if id, err := tx.ID(kind, name); err == nil {
			ids = append(ids, id)
		} else if Failed(err) {
			return err
		}
	}
	return tx.docs.prefetch(kind, ids)
}
