package txn

import (
	"cmp"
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

// prefetch is [Tx.Prefetch], and for toolsets also most of what their warnings read.
func (s Spec[T]) prefetch(tx *Tx, named []string) error {
	if err := tx.Prefetch(s.Kind, named); err != nil || s.Kind != Toolset {
		return err
	}
	var lists, clients, tools []string
	owners := make([]string, len(named))
	for i, name := range named {
		o, err := s.Find(tx, name)
		if err != nil {
			return err
		}
		owners[i], clients = o.ID, append(clients, clientsAmong(s.RefsOf(&o.Value))...)
		lists = append(lists, toolLists+o.ID, nameLists+name+"-")
		for _, id := range o.Refs {
			lists = append(lists, refLists+id)
		}
	}
	if err := cmp.Or(tx.docs.prefetch(index, lists), tx.docs.prefetch(Client, clients)); err != nil {
		return err
	}
	for _, id := range owners {
		members, err := tx.members(toolLists + id)
		if err != nil {
			return err
		}
		tools = append(tools, idsOf(members)...)
	}
	return tx.docs.prefetch(Tool, tools)
}
