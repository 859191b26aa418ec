package toolset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Usage answers "what is exposed from this API?".
type Usage struct {
	Mapping mapping.Mapping `json:"mapping"`
	// Toolsets are those that draw from the mapping, whole, so the length of
	// each one's Mappings says how many mappings an edit of it touches.
	Toolsets []Toolset `json:"toolsets"`
}

// ByMapping is the second view of the data that [Admin.Toolsets] lists: a page of
// mappings in name order, each with its toolsets, and the cursor of the next page.
func (a *Admin) ByMapping(ctx context.Context, page store.Page) (usages []Usage, next string, err error) {
	read := map[string]Toolset{}
	err = a.scope().View(ctx, access.Viewer, func(tx *txn.Tx) error {
		var listed []mapping.Mapping
		if listed, next, err = mappings().List(tx, nil, page); err != nil {
			return err
		}
		for _, m := range listed {
			using, err := toolsetsUsing(tx, txn.Mapping, m.Name)
			if err != nil {
				return err
			}
			u := Usage{Mapping: m, Toolsets: make([]Toolset, len(using))}
			for i, t := range using {
				if _, known := read[t.ID]; !known {
					if read[t.ID], err = toolsets().Read(tx, t.Name); err != nil {
						return err
					}
				}
				u.Toolsets[i] = read[t.ID]
			}
			usages = append(usages, u)
		}
		return nil
	})
	return usages, next, err
}

// A Summary is a toolset's name and status, as [Admin.ToolsetsUsing] lists it.
type Summary struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
}

// ToolsetsUsing returns a page of the toolsets that name a client, mapping, target,
// auth profile or policy, in name order, and the cursor of the next page, which is
// empty on the last. The rules of single tools do not count.
func (a *Admin) ToolsetsUsing(ctx context.Context, kind Kind, name string, q Query) (using []Summary, next string, err error) {
	listed, words := txn.Pager[string]{Limit: q.Limit}, txn.WordsOf(q.Search)
	err = a.scope().View(ctx, access.Viewer, func(tx *txn.Tx) error {
		if !slices.Contains([]Kind{KindClient, KindMapping, KindTarget, KindAuthProfile, KindPolicy}, kind) {
			return problem.List{{Path: "kind", Message: fmt.Sprintf("toolsets use nothing of the kind %.40q", kind)}}
		}
		referrers, err := toolsetsUsing(tx, txn.Kind(kind), name)
		if err != nil {
			return err
		}
		for _, r := range referrers {
			if r.Name > q.After && words.In(r.Name) && !listed.Add(r.Name, r.ID) {
				break
			}
		}
		stored, err := toolsets().GetAll(tx, listed.Items)
		for _, o := range stored {
			using = append(using, Summary{o.Name, o.Value.Status})
		}
		return err
	})
	slices.SortFunc(using, func(a, b Summary) int { return cmp.Compare(a.Name, b.Name) })
	return using, listed.Next, err
}

func toolsetsUsing(tx *txn.Tx, kind txn.Kind, name string) ([]txn.Referrer, error) {
	id, err := tx.ID(kind, name)
	if err != nil {
		return nil, err
	}
	return tx.Referrers(id, txn.Toolset)
}
