package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

var errNoCursor = problem.List{{Path: "after", Message: "is not a cursor that this list returned"}}

// A tenantLog is a list that each tenant keeps apart, newest first. Over several tenants it is
// in order of time, then of tenant, and keeps each tenant's own order.
type tenantLog[T any] struct {
	time func(T) time.Time
	// read returns some of a tenant's rows, and its own cursor if there are more.
	read func(tenant string, from logStart, limit int) (rows []T, next string, err error)
}

// A logStart is a place in one tenant's log: the first row before a time, or
// the one after a cursor of its own. The zero value is the newest row.
type logStart struct {
	before time.Time
	after  string
}

// until returns the earlier of the start's time and a query's bound. Either may be unset.
func (s logStart) until(bound time.Time) time.Time {
	if s.before.IsZero() || !bound.IsZero() && bound.Before(s.before) {
		return bound
	}
	return s.before
}

// A logCursor is the place of a page's first row. It tells where the page starts in
// every tenant, so it is as short for a hundred of them as for two.
type logCursor struct {
	time   time.Time
	tenant string
	// after is the tenant's own cursor, if it had rows of that very time on the page before.
	after string
}

func (c logCursor) String() string {
	return fmt.Sprintf("%d/%s/%s", c.time.UnixNano(), c.tenant, c.after)
}

func parseLogCursor(text string) (logCursor, error) {
	if text == "" {
		return logCursor{}, nil
	}
	parts := strings.SplitN(text, "/", 3)
	nanos, err := strconv.ParseInt(parts[0], 10, 64)
	if err != nil || len(parts) != 3 {
		return logCursor{}, errNoCursor
	}
	return logCursor{time.Unix(0, nanos), parts[1], parts[2]}, nil
}

func (c logCursor) startIn(tenant string) logStart {
	switch {
	case c.time.IsZero():
		return logStart{}
	case tenant < c.tenant:
		return logStart{before: c.time}
	case tenant == c.tenant && c.after != "":
		return logStart{after: c.after}
	}
	return logStart{before: c.time.Add(time.Nanosecond)}
}

// A logRow is a row with its place among all tenants'.
type logRow[T any] struct {
	row    T
	tenant string
	// time is the row's, or that of a newer row of its tenant's if that is earlier, as when replicas' clocks differ.
	time time.Time
	// unfinished marks the last row read of a tenant that has more.
	unfinished bool
}

// page returns the rows that the request asks for, of the list at a path.
func (l tenantLog[T]) page(v *visit, path string) ([]T, paging, error) {
	if tenant := v.tenant(); tenant != "" {
		rows, next, err := l.read(tenant, logStart{after: v.field("after")}, rowsPerPage)
		return rows, v.pagingOf(path, next), err
	}
	tenants, err := v.tenants()
	if err != nil {
		return nil, paging{}, err
	}
	from, err := parseLogCursor(v.field("after"))
	if err != nil {
		return nil, paging{}, err
	}
	merged, err := l.merge(tenants, from, rowsPerPage+1)
	var next string
	if len(merged) > rowsPerPage {
		next, err = l.cursorAt(merged[rowsPerPage], merged[:rowsPerPage], from)
	}
	rows := make([]T, min(len(merged), rowsPerPage))
	for i := range rows {
		rows[i] = merged[i].row
	}
	return rows, v.pagingOf(path, next), err
}

// merge returns the first n rows from a cursor. It reads a few of each tenant's,
// and then more of those that may have more among the first.
func (l tenantLog[T]) merge(tenants []string, from logCursor, n int) (merged []logRow[T], _ error) {
	for limit := 1 + 2*n/max(len(tenants), 1); len(tenants) > 0; limit *= 4 {
		merged = slices.DeleteFunc(merged, func(r logRow[T]) bool { return slices.Contains(tenants, r.tenant) })
		for _, tenant := range tenants {
			rows, next, err := l.read(tenant, from.startIn(tenant), min(limit, n))
			if err != nil {
				return nil, err
			}
			at := from.time
			for i, row := range rows {
				if at.IsZero() || l.time(row).Before(at) {
					at = l.time(row)
				}
				merged = append(merged, logRow[T]{row, tenant, at, i == len(rows)-1 && next != "" && limit < n})
			}
		}
		slices.SortStableFunc(merged, func(a, b logRow[T]) int { return cmp.Or(b.time.Compare(a.time), cmp.Compare(a.tenant, b.tenant)) })
		tenants = nil
		for _, r := range merged[:min(len(merged), n-1)] {
			if r.unfinished {
				tenants = append(tenants, r.tenant)
			}
		}
	}
	return merged[:min(len(merged), n)], nil
}

// cursorAt returns the cursor of the page that starts with a row, given the page before it and that one's cursor.
func (l tenantLog[T]) cursorAt(first logRow[T], shown []logRow[T], from logCursor) (_ string, err error) {
	c := logCursor{time: first.time, tenant: first.tenant}
	tie := slices.IndexFunc(shown, func(r logRow[T]) bool { return r.tenant == c.tenant && r.time.Equal(c.time) })
	if tie >= 0 { // Only the tenant's own cursor parts rows of one time, so those that were shown are read again.
		start := c.startIn(c.tenant)
		if c.time.Equal(from.time) {
			start = from.startIn(c.tenant)
		}
		_, c.after, err = l.read(c.tenant, start, len(shown)-tie)
	}
	return c.String(), err
}

// ranked returns a page of a list that each tenant ranks in the same order. Ranks shift as
// figures grow, so over several tenants the cursor is only the number of rows before the page.
func ranked[T any](v *visit, path string, order func(a, b T) int,
	read func(tenant string, page store.Page) ([]T, string, error),
) (all []T, _ paging, _ error) {
	if tenant := v.tenant(); tenant != "" {
		rows, next, err := read(tenant, store.Page{After: v.field("after"), Limit: rowsPerPage})
		return rows, v.pagingOf(path, next), err
	}
	tenants, err := v.tenants()
	if err != nil {
		return nil, paging{}, err
	}
	before, err := strconv.ParseUint(cmp.Or(v.field("after"), "0"), 10, 30)
	if err != nil {
		return nil, paging{}, errNoCursor
	}
	start, end := int(before), int(before)+rowsPerPage
	for _, tenant := range tenants {
		rows, _, err := read(tenant, store.Page{Limit: end + 1})
		if err != nil {
			return nil, paging{}, err
		}
		all = append(all, rows...)
	}
	slices.SortStableFunc(all, order)
	return all[min(start, len(all)):min(end, len(all))], v.pagingOf(path, either(len(all) > end, strconv.Itoa(end), "")), nil
}
