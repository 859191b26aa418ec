// Package usage describes how much each tool, client, key and toolset is called. These are
// plain values; the gateway's Usage method answers a [Query] with a [Report].
package usage

import (
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// DefaultPeriod is how far a query looks back unless it says.
const DefaultPeriod = 30 * 24 * time.Hour

// A Query asks about one tenant's calls.
type Query struct {
	Tenant string
	// Since and Until bound the period. The default is the [DefaultPeriod] before Until, which
	// is now by default. Each is moved outwards to a whole hour of UTC; or to a whole day if
	// it is over 8 days ago, or a whole month if over 400.
	Since, Until time.Time
	// By is what the report's items are. The default is [ByTool].
	By Dimension

	// Toolset keeps only the calls of the toolset or exposure with that name or ID.
	Toolset string
	// Tool keeps only the calls of the tool with that name or UUID. It needs [ByTool].
	Tool string
	// Client keeps only the calls of the client with that name or ID. It needs [ByClient] or [ByKey].
	Client string

	// Sort is the order of the items. The default is [SortName].
	Sort Order
	// After is the Next of the previous page.
	After string
	// Limit is the most items to return. Zero means no limit.
	Limit int
}

// Validate returns a [problem.List] of everything wrong with the query.
func (q Query) Validate() error {
	var problems problem.List
	problems.Add("by", q.By.Validate())
	problems.Add("sort", q.Sort.Validate())
	if !q.Until.IsZero() && !q.Since.Before(q.Until) {
		problems.Addf("since", "must be before until")
	}
	if q.Tool != "" && q.By != "" && q.By != ByTool {
		problems.Addf("tool", "is a filter of usage by tool only; the audit log says who called a tool")
	}
	if q.Client != "" && q.By != ByClient && q.By != ByKey {
		problems.Addf("client", "is a filter of usage by client or by key only; the audit log says what a client called")
	}
	if q.Limit < 0 {
		problems.Addf("limit", "cannot be negative")
	}
	return problems.Err()
}

// A Dimension is what calls are counted by.
type Dimension string

// The dimensions. ByToolset has exposures too.
const (
	ByTool    Dimension = "tool"
	ByClient  Dimension = "client"
	ByKey     Dimension = "key"
	ByToolset Dimension = "toolset"
)

// Validate returns a [problem.List] unless d is one of the dimensions, or empty.
func (d Dimension) Validate() error { return oneOf(d, ByTool, ByClient, ByKey, ByToolset) }

// An Order sorts items.
type Order string

// The orders. All but SortName put the greatest first, and equals by name.
const (
	SortName     Order = "name"
	SortCalls    Order = "calls"
	SortFailures Order = "failures"
	SortLatency  Order = "latency" // the 95th percentile
	SortSize     Order = "size"    // the mean of the results
	SortLastUsed Order = "lastUsed"
)

// Validate returns a [problem.List] unless o is one of the orders, or empty.
func (o Order) Validate() error {
	return oneOf(o, SortName, SortCalls, SortFailures, SortLatency, SortSize, SortLastUsed)
}

func oneOf[T ~string](value T, allowed ...T) error {
	var problems problem.List
	if value != "" && !slices.Contains(allowed, value) {
		problems.Addf("", "%.100q is not one of %v", value, allowed)
	}
	return problems.Err()
}
