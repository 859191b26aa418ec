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
	// Counts are by name. See [usedBy.Counted].
	Counts map[string]*servedCount

	visit *visit
	// mapping is the object's name, if it is one.
	mapping string
}

func (v *visit) usedBy(a *toolset.Admin, tenant string, kind toolset.Kind, name string, limit int) (usedBy, error) {
	first, more, err := a.ToolsetsUsing(v.ctx(), kind, name, toolset.Query{Limit: limit})
	return usedBy{
		Tenant: tenant, First: first, All: either(more != "", usedByLink(tenant, kind, name), ""),
		visit: v, mapping: either(kind == toolset.KindMapping, name, ""),
	}, err
}

// Counted adds how many tools each of the first serves: from the object, if that is a mapping.
func (u usedBy) Counted() usedBy {
	u.Counts = map[string]*servedCount{}
	for name, status := range u.visit.statuses(u.Tenant, u.names()...) {
		u.Counts[name] = countServed(status, u.mapping)
	}
	return u
}

func (u usedBy) names() []string {
	names := make([]string, len(u.First))
	for i, t := range u.First {
		names[i] = t.Name
	}
	return names
}

// usedByLink returns the link to Tools Management, narrowed to the toolsets that use an object.
func usedByLink(tenant string, kind toolset.Kind, name string) string {
	return withQuery("toolsets", url.Values{"tenant": {tenant}, "uses": {string(kind) + "/" + name}})
}

// String names the toolsets without links.
func (u usedBy) String() string {
	return strings.Join(u.names(), ", ") + either(u.All != "", " and more", "")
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
