package web

import (
	"net/url"
	"strings"

	"github.com/mcpgov/mcpgov/toolset"
)

// usedBy are the first toolsets that use an object, and the data of the template "used-by".
type usedBy struct {
	Tenant string
	First  []toolset.Summary
	// All links to the whole list, if there are more.
	All string
}

func (v *visit) usedBy(a *toolset.Admin, tenant string, kind toolset.Kind, name string, limit int) (usedBy, error) {
	first, more, err := a.ToolsetsUsing(v.ctx(), kind, name, toolset.Query{Limit: limit})
	return usedBy{tenant, first, either(more != "", usedByLink(tenant, kind, name), "")}, err
}

// usedByLink returns the link to Tools Management, narrowed to the toolsets that use an object.
func usedByLink(tenant string, kind toolset.Kind, name string) string {
	return withQuery("toolsets", url.Values{"tenant": {tenant}, "uses": {string(kind) + "/" + name}})
}

// String names the toolsets without links.
func (u usedBy) String() string {
	names := make([]string, len(u.First))
	for i, t := range u.First {
		names[i] = t.Name
	}
	return strings.Join(names, ", ") + either(u.All != "", " and more", "")
}

// whole reads toolsets with their warnings.
func (v *visit) whole(a *toolset.Admin, brief []toolset.Summary) (all []toolset.Toolset, err error) {
	all = make([]toolset.Toolset, len(brief))
	for i, t := range brief {
		if all[i], err = a.Toolsets().Get(v.ctx(), t.Name); err != nil {
			return nil, err
		}
	}
	return all, nil
}
