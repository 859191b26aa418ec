package web

import (
	"maps"
	"net/url"
	"strings"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// The lengths of a page.
const (
	// rowsPerPage is for tools, calls and changes.
	rowsPerPage = 50
	// objectsPerPage is for keys and named objects, each of which takes more to read.
	objectsPerPage = 25
	// namesPerCell is how many of its toolsets, mappings or clients a row names.
	namesPerCell = 5
)

// paging is the data of the templates "paging", "search" and "no-rows".
type paging struct {
	// Tenant is the one that the query names.
	Tenant string
	// Spans is set if the rows may be of several tenants.
	Spans bool
	// First and Next are links, where there is such a page.
	First, Next string

	// Search is what was searched for. Another search goes to Path, with the Filters.
	Search, Path string
	Filters      url.Values
}

// Whole reports whether the page has the entire list.
func (p paging) Whole() bool { return p.First == "" && p.Next == "" && p.Search == "" }

// pagingOf returns the ways on from this page of the list at a path.
func (v *visit) pagingOf(path, next string) paging {
	p := paging{
		Tenant: v.field("tenant"), Spans: v.actor.Tenant == access.All && v.tenant() == "",
		Search: v.field("search"), Path: path, Filters: v.queryWithout("after", "search"),
	}
	if v.field("after") != "" {
		p.First = v.requery(path, nil)
	}
	if next != "" {
		p.Next = v.requery(path, url.Values{"after": {next}})
	}
	return p
}

// queryWithout returns the request's query, without the named parameters or a notice.
func (v *visit) queryWithout(names ...string) url.Values {
	query := maps.Clone(v.query)
	for _, name := range append(names, "done") {
		query.Del(name)
	}
	return query
}

// requery links to a list's first page with the present filters, and those given.
func (v *visit) requery(path string, with url.Values) string {
	query := v.queryWithout("after")
	maps.Copy(query, with)
	return withQuery(path, query)
}

func withQuery(path string, query url.Values) string {
	return (&url.URL{Opaque: path, RawQuery: query.Encode()}).String()
}

// samePage returns the link to the page of a list that an action was taken on. Filters are the list's own.
func (v *visit) samePage(path string, filters ...string) string {
	query := url.Values{}
	for _, name := range append(filters, "tenant", "search", "after") {
		if value := v.field(name); value != "" {
			query.Set(name, value)
		}
	}
	return withQuery(path, query)
}

// byTenant returns a page of a list that has one tenant's rows after another's.
// Its cursor is a tenant, a slash, and that tenant's own cursor.
func byTenant[T any](v *visit, section string, limit int,
	read func(a *toolset.Admin, tenant string, q toolset.Query) ([]T, string, error),
) ([]T, paging, error) {
	return acrossTenants(v, section, limit, func(tenant string, q toolset.Query) (rows []T, next string, err error) {
		err = v.reading(tenant, func(a *toolset.Admin) (err error) {
			rows, next, err = read(a, tenant, q)
			return err
		})
		return rows, next, err
	})
}

// acrossTenants is byTenant for rows that are not configuration.
func acrossTenants[T any](v *visit, section string, limit int,
	read func(tenant string, q toolset.Query) ([]T, string, error),
) (rows []T, _ paging, err error) {
	tenants, err := v.tenants()
	if err != nil {
		return nil, paging{}, err
	}
	first, after, _ := strings.Cut(v.field("after"), "/")
	for _, tenant := range tenants {
		if tenant < first {
			continue
		}
		// A full page looks for one more row, so that it does not lead to an empty one.
		q := toolset.Query{Search: v.field("search"), After: either(tenant == first, after, ""), Limit: max(limit-len(rows), 1)}
		more, next, err := read(tenant, q)
		if err != nil {
			return nil, paging{}, err
		}
		if len(rows) == limit && len(more) > 0 {
			return rows, v.pagingOf(section, tenant+"/"), nil
		}
		if rows = append(rows, more...); next != "" {
			return rows, v.pagingOf(section, tenant+"/"+next), nil
		}
	}
	return rows, v.pagingOf(section, ""), nil
}
