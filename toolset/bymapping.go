package toolset

import (
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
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
	err = a.scope().View(ctx, access.Viewer, func(tx *txn.Tx) error {
		all, _, err := toolsets().List(tx, store.Page{})
		if err != nil {
			return err
		}
		var listed []mapping.Mapping
		listed, next, err = mappings().List(tx, page)
		for _, m := range listed {
			using := slices.DeleteFunc(slices.Clone(all), func(t Toolset) bool { return t.binding(m.Name).Mapping == "" })
			usages = append(usages, Usage{Mapping: m, Toolsets: using})
		}
		return err
	})
	return usages, next, err
}
