package toolset

import (
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// This file has what a publisher who is not an admin may begin to use, for saves and restores alike.

// checkUses adds a problem for each mapping, target and auth profile that a toolset
// would begin to use, and that is not open to it.
func checkUses(tx *txn.Tx, d *txn.Draft[Toolset], plan *toolrows.Plan) error {
	for i, b := range d.Value.Mappings {
		m, err := mappings().Get(tx, b.Mapping)
		if txn.Failed(err) {
			return err
		}
		var was toolrows.Use
		if old := d.Previous.Value.binding(b.Mapping); old.Mapping != "" && !b.reachesBeyond(old, m.Value) {
			was = old.use(d.Previous.Name)
		}
		refusals, err := b.use(d.Name).Refusals(tx, was)
		if err != nil {
			return err
		}
		for _, refusal := range refusals {
			toolrows.Refuse(&d.Problems, bindingPath(i)+"."+refusal.Path, "", refusal)
		}
	}
	return plan.CheckUses(tx, &d.Problems)
}

func (b Binding) use(toolset string) toolrows.Use {
	return toolrows.Use{Toolset: toolset, Mapping: b.Mapping, Target: b.Target, Auth: b.Auth}
}

// reachesBeyond reports whether the binding gains something that has no row to show it:
// a URI that was withheld, or an endpoint that its mapping lacks for now.
func (b Binding) reachesBeyond(was Binding, m mapping.Mapping) bool {
	published := byKey(m)
	return len(gained(was.Withhold, b.Withhold)) > 0 ||
		slices.ContainsFunc(gained(b.Include, was.Include), func(key string) bool { return published[key].Key == "" })
}

// gained returns the items that a list has and had not.
func gained[T comparable](has, had []T) []T {
	known := make(map[T]bool, len(had))
	for _, item := range had {
		known[item] = true
	}
	return slices.DeleteFunc(slices.Clone(has), func(item T) bool { return known[item] })
}
