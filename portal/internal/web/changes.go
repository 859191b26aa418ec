package web

import (
	"time"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

type changeRow struct {
	toolset.Change
	Tenant string
}

// Compared returns what the change did.
func (c changeRow) Compared() comparison { return compareJSON(c.Before, c.After) }

func (v *visit) listChanges() error {
	changes, pages, err := newestFirst(v, "changes", func(c changeRow) time.Time { return c.Time },
		func(tenant string, page store.Page) (rows []changeRow, next string, err error) {
			changes, next, err := v.Gateway.Admin(v.actor, tenant).History(v.ctx(), page)
			for _, c := range changes {
				rows = append(rows, changeRow{c, tenant})
			}
			return rows, next, err
		})
	if err != nil {
		return err
	}
	return v.render(page{Template: "changes", Title: "Change history"}, struct {
		paging
		Changes []changeRow
	}{pages, changes})
}
