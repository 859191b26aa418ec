package web

import (
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// rowsPerPage is the length of the lists that come in pages.
const rowsPerPage = 50

// paging is the data of the template "paging".
type paging struct {
	// Tenant is the one that the query names, which a search keeps.
	Tenant string
	// Spans is set if the rows may be of several tenants.
	Spans bool
	// First and Next are links, where there is such a page.
	First, Next string
	// Longer are the tenants of a merged list that have rows beyond it.
	Longer []tenantLink
}

type tenantLink struct{ Tenant, Link string }

// pagingOf returns the ways on from this page of a section's list.
func (v *visit) pagingOf(section, next string) paging {
	p := paging{Tenant: v.field("tenant"), Spans: v.actor.Tenant == access.All && v.tenant() == ""}
	if v.field("after") != "" {
		p.First = v.requery(section, nil)
	}
	if next != "" {
		p.Next = v.requery(section, url.Values{"after": {next}})
	}
	return p
}

// requery links to a section's first page with the present filters, and those given.
func (v *visit) requery(section string, with url.Values) string {
	query := v.r.URL.Query()
	query.Del("after")
	query.Del("done")
	maps.Copy(query, with)
	return (&url.URL{Path: section, RawQuery: query.Encode()}).String()
}

// newestFirst returns a page of a log that each tenant keeps apart. A cursor is good
// for one tenant, so over several there is one merged page, which links to theirs.
func newestFirst[T any](v *visit, section string, at func(T) time.Time,
	read func(tenant string, page store.Page) ([]T, string, error),
) ([]T, paging, error) {
	tenants, err := v.tenants()
	if err != nil {
		return nil, paging{}, err
	}
	if len(tenants) == 1 {
		rows, next, err := read(tenants[0], store.Page{After: v.field("after"), Limit: rowsPerPage})
		return rows, v.pagingOf(section, next), err
	}
	var merged []T
	var links []tenantLink
	for _, tenant := range tenants {
		rows, _, err := read(tenant, store.Page{Limit: rowsPerPage + 1})
		if err != nil {
			return nil, paging{}, err
		}
		if merged = append(merged, rows...); len(rows) > 0 {
			links = append(links, tenantLink{tenant, v.requery(section, url.Values{"tenant": {tenant}})})
		}
	}
	slices.SortStableFunc(merged, func(a, b T) int { return at(b).Compare(at(a)) })
	p := v.pagingOf(section, "")
	if len(merged) > rowsPerPage {
		merged, p.Longer = merged[:rowsPerPage], links
	}
	return merged, p, nil
}
