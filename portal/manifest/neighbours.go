package manifest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxSharers is how many toolsets a run examines only because they share a client with
// an affected one. That one's warnings have said the same, from its side.
const maxSharers = 20

// neighbours returns the IDs of the toolsets to which the affected ones may have given a
// warning: those that share a tool's name or a client with one. Such a warning is
// mutual, so an affected toolset that has none, before or after, has given none.
// The warning, if any, counts those that are left out.
func (p report) neighbours(ctx context.Context, affected map[string]bool) (ids map[string]bool, unexamined []Warning) {
	ids, clients, overlapping := map[string]bool{}, map[string]bool{}, map[string]bool{}
	kind := toolset.TooManyTools
	for id := range affected {
		for _, w := range p.after.warnings(ctx, id) {
			if w.Kind == toolset.DuplicateName {
				for _, of := range []mapping.Kind{"", mapping.Prompt, mapping.Resource, mapping.Template} {
					holders, err := toolrows.Holders(p.after.tx, of, w.Tool)
					p.after.ok(err)
					addPublishers(ids, holders)
				}
			}
		}
		if p.before.offer(id) == p.after.offer(id) {
			continue
		}
		for _, s := range []*tenantState{p.before, p.after} {
			for _, w := range s.warnings(ctx, id) {
				if w.Kind == toolset.Overlap {
					kind = w.Kind
					maps.Copy(overlapping, sets.Of(w.Toolsets))
				}
				if w.Kind == toolset.Overlap || w.Kind == toolset.TooManyTools {
					maps.Copy(clients, sets.Of(convert(s.toolset(id).Value.Clients, clientOf)))
				}
			}
		}
	}
	sharers, stated, others := p.after.toolsetsOf(slices.Collect(maps.Keys(clients))...), p.statedToolsets(), 0
	for _, name := range keysOf(sharers, nil) {
		id := sharers[name]
		if stated[name] == nil && !affected[id] && !ids[id] && !overlapping[name] {
			if others++; others > maxSharers {
				continue
			}
		}
		ids[id] = true
	}
	if others > maxSharers {
		unexamined = []Warning{{Kind: kind, Message: fmt.Sprintf(
			"%d more toolsets share a client with one that changes, and were not examined. They may have the same warnings from their side.", others-maxSharers)}}
	}
	return ids, unexamined
}

func clientOf(a toolset.Assignment) string { return a.Client }

// offer returns, as text to compare, all of a toolset that the warnings of others on its clients depend on.
func (s *tenantState) offer(id string) string {
	t := s.toolset(id).Value
	tools, err := s.tx.ToolsOf(id)
	s.ok(err)
	modes := convert(tools, func(tool txn.OwnedTool) string {
		return string(cmp.Or(bindingOf(t, tool.Mapping).Overrides[tool.Endpoint].Discovery, t.Discovery))
	})
	return encode([]any{t.Name, t.Status, convert(t.Clients, clientOf), tools, modes})
}
