package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

func (s *site) routeUsage() {
	s.handle("GET /overview", (*visit).showOverview)
	s.handle("GET /usage", (*visit).listUsage)
}

// A usageList is a page of the tools, clients, keys or toolsets, with their figures.
type usageList struct {
	paging
	Period period
	Query  usage.Query
	// Tabs choose the dimension, and Columns the order.
	Tabs, Columns []listChoice
	Rows          []usageRow
	// Unfiltered links to the list without its filters, if it has any.
	Unfiltered          string
	Incomplete, Partial bool
}

// A listChoice links to another view of the list.
type listChoice struct {
	Title, Link string
	Current     bool
}

func (v *visit) listUsage() (err error) {
	if _, err := v.reviewedTenants(); err != nil {
		return err
	}
	list := usageList{Period: v.period("usage"), Partial: !v.has(access.Security)}
	list.Query = usage.Query{
		Since: list.Period.Since, Until: list.Period.Until, Toolset: v.field("toolset"), Client: v.field("client"),
		By: cmp.Or(usage.Dimension(v.field("by")), usage.ByTool), Sort: cmp.Or(usage.Order(v.field("sort")), usage.SortCalls),
	}
	if err := list.Query.Validate(); err != nil {
		return err
	}
	list.Rows, list.paging, err = ranked(v, "usage", usageOrder(list.Query.Sort), func(tenant string, page store.Page) ([]usageRow, string, error) {
		q := list.Query
		q.Tenant, q.After, q.Limit = tenant, page.After, page.Limit
		report, err := v.Gateway.Usage(v.ctx(), v.actor, q)
		list.Period.Since, list.Period.Until, list.Incomplete = report.Since, report.Until, list.Incomplete || report.Incomplete
		return usageRows(q, report), report.Next, err
	})
	if err != nil {
		return err
	}
	list.addChoices(v)
	return v.render(page{Template: "usage", Title: "Usage", Status: list.Period.status}, list)
}

func (l *usageList) addChoices(v *visit) {
	for _, by := range []usage.Dimension{usage.ByTool, usage.ByToolset, usage.ByClient, usage.ByKey} {
		query := url.Values{"by": {string(by)}}
		if by == usage.ByTool || by == usage.ByToolset {
			query["client"] = nil // These have no such filter.
		}
		l.Tabs = append(l.Tabs, listChoice{sentence(string(by)) + "s", v.requery("usage", query), by == l.Query.By})
	}
	for _, c := range usageColumns {
		title := cmp.Or(c.title, sentence(string(l.Query.By)))
		l.Columns = append(l.Columns, listChoice{title, v.requery("usage", url.Values{"sort": {string(c.order)}}), c.order == l.Query.Sort})
	}
	if l.Query.Toolset+l.Query.Client != "" {
		l.Unfiltered = v.requery("usage", url.Values{"toolset": nil, "client": nil})
	}
}

// A usageColumn is one of the table's, with the figure that its order goes by.
type usageColumn struct {
	order  usage.Order
	title  string
	figure func(usage.Item) int64
}

var usageColumns = []usageColumn{
	{usage.SortName, "", func(usage.Item) int64 { return 0 }},
	{usage.SortCalls, "Calls", func(i usage.Item) int64 { return i.Calls }},
	{usage.SortFailures, "Failures", func(i usage.Item) int64 { return i.Failures }},
	{usage.SortLatency, "Latency, 95%", func(i usage.Item) int64 { return int64(i.Latency.P95) }},
	{usage.SortSize, "Mean result", func(i usage.Item) int64 { return i.ResultSize.Mean }},
	{usage.SortLastUsed, "Last used", func(i usage.Item) int64 { return i.LastUsed.UnixMicro() }},
}

// usageOrder compares the rows of several tenants as each tenant's report does its own.
func usageOrder(order usage.Order) func(a, b usageRow) int {
	figure := usageColumns[slices.IndexFunc(usageColumns, func(c usageColumn) bool { return c.order == order })].figure
	return func(a, b usageRow) int {
		return cmp.Or(cmp.Compare(figure(b.Item), figure(a.Item)), strings.Compare(a.Name, b.Name))
	}
}

// A usageRow is an item whose counts lead to their records.
type usageRow struct {
	usage.Item
	Tenant          string
	Calls, Failures tally
	// Outcomes divides the calls.
	Outcomes []outcomeCount
}

func usageRows(q usage.Query, report usage.Report) []usageRow {
	all := callsIn(q.Tenant, report.Since, report.Until).with("toolset", q.Toolset)
	rows := make([]usageRow, len(report.Items))
	for i, item := range report.Items {
		calls := all.of(cmp.Or(q.By, usage.ByTool), item)
		rows[i] = usageRow{item, q.Tenant, calls.tally(item.Calls), calls.failures().tally(item.Failures), calls.byOutcome(item.Outcomes, payloadlog.Outcomes())}
	}
	return rows
}

// lastUses returns when each of a client's keys was last used, or nil if that cannot be counted.
func (v *visit) lastUses(client string) map[string]time.Time {
	// The shortest period reads least, and last use is the same for any.
	q := usage.Query{Tenant: v.tenant(), By: usage.ByKey, Client: client, Since: time.Now().Add(-time.Minute)}
	report, err := v.Gateway.Usage(v.ctx(), v.actor, q)
	if err != nil {
		v.refused(err) // That logs a cause which is not the user's.
		return nil
	}
	if report.Incomplete { // A key in use might pass for an idle one.
		return nil
	}
	last := make(map[string]time.Time, len(report.Items))
	for _, key := range report.Items {
		last[key.ID] = key.LastUsed
	}
	return last
}

// Took words a duration, to a precision that is easy to read.
func (usageRow) Took(d time.Duration) string {
	switch milliseconds := float64(d) / float64(time.Millisecond); {
	case milliseconds < 10:
		return fmt.Sprintf("%.1f ms", milliseconds)
	case milliseconds < 1000:
		return fmt.Sprintf("%.0f ms", milliseconds)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// Size words a number of bytes likewise.
func (usageRow) Size(bytes int64) string {
	switch {
	case bytes < 1e3:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1e6:
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
