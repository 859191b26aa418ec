package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	// busiestTools is how many the overview ranks.
	busiestTools = 8
	// quarantinesPerPage is how many quarantines it shows at once.
	quarantinesPerPage = 5
	// mostWaiting is where it stops counting requests for approval, since it reads each.
	mostWaiting = 99
)

// An overview is the usage of one tenant or of all, and what waits for a person there.
type overview struct {
	Period period
	// Tenant is the one that was chosen, if any. Spans is set if the figures are of several.
	Tenant string
	Spans  bool
	// Unavailable says why there are no figures of calls, if there are none.
	Unavailable string
	Incomplete  bool
	// EverCalled reports whether there is any call, in the period or not.
	EverCalled bool
	// Partial reports that the actor sees only the calls of the tools that it manages.
	Partial bool
	// UsageLink leads to the usage page of the same period and tenant.
	UsageLink string

	// Waiting and Quarantines are nil for an actor who may not read them.
	Waiting     *waiting
	Quarantines *quarantineList
	Sealed      sealStatus

	outcomes map[payloadlog.Outcome]int64
	series   []usage.Point
	busiest  []usageRow
}

// waiting counts requests for approval. More reports that there are more than that.
type waiting struct {
	Count tally
	More  bool
}

func (v *visit) showOverview() error {
	tenants, err := v.reviewedTenants()
	if err != nil {
		return err
	}
	o := &overview{
		Period: v.period("overview"), Tenant: v.field("tenant"), Spans: len(tenants) > 1,
		Partial: !v.has(access.Security), outcomes: map[payloadlog.Outcome]int64{},
		UsageLink: withQuery("usage", v.queryWithout("quarantines-from", "quarantines-search")),
	}
	q := usage.Query{Since: o.Period.Since, Until: o.Period.Until, Sort: usage.SortCalls, Limit: busiestTools}
	for _, q.Tenant = range tenants {
		report, err := v.Gateway.Usage(v.ctx(), v.actor, q)
		if errors.Is(err, errors.ErrUnsupported) {
			o.Unavailable = v.refused(err).Problems[0].Message
			break
		} else if err != nil {
			return err
		}
		o.add(q, report)
	}
	if err := cmp.Or(o.countWaiting(v), o.listQuarantines(v, tenants)); err != nil {
		return err
	}
	if o.Sealed, err = v.sealStatus(); err != nil {
		return err
	}
	return v.render(page{Template: "overview", Title: "Overview", Status: o.Period.status}, o)
}

// reviewedTenants is tenants, for an actor who may read audit records.
func (v *visit) reviewedTenants() ([]string, error) {
	role := access.Publisher
	if v.has(access.Security) {
		role = access.Security
	}
	if err := v.actor.Require(role, cmp.Or(v.tenant(), v.actor.Tenant)); err != nil {
		return nil, err
	}
	return v.tenants()
}

// add counts in one tenant's report.
func (o *overview) add(q usage.Query, r usage.Report) {
	o.Period.Since, o.Period.Until = r.Since, r.Until
	o.Incomplete, o.EverCalled = o.Incomplete || r.Incomplete, o.EverCalled || !r.FirstCall.IsZero()
	for outcome, n := range r.Total.Outcomes {
		o.outcomes[outcome] += n
	}
	for _, p := range r.Series {
		i, found := slices.BinarySearchFunc(o.series, p, func(a, b usage.Point) int { return a.Since.Compare(b.Since) })
		if !found {
			o.series = slices.Insert(o.series, i, usage.Point{Since: p.Since, Until: p.Until})
		}
		o.series[i].Calls += p.Calls
		o.series[i].Failures += p.Failures
	}
	o.busiest = append(o.busiest, slices.DeleteFunc(usageRows(q, r), func(row usageRow) bool { return row.Calls.N == 0 })...)
	slices.SortStableFunc(o.busiest, usageOrder(usage.SortCalls))
	o.busiest = o.busiest[:min(len(o.busiest), busiestTools)]
}

func (o *overview) countWaiting(v *visit) error {
	if !v.has(access.Approver) {
		return nil
	}
	requests, next, err := v.inbox().List(v.ctx(), approval.Query{Status: approval.Pending, Limit: mostWaiting})
	o.Waiting = &waiting{tally{int64(len(requests)), v.samePage("approvals")}, next != ""}
	return err
}

// A quarantineList counts those in force, and has a page of them, newest first.
type quarantineList struct {
	Count  tally
	Window window
	Shown  []listedQuarantine
}

type listedQuarantine struct {
	oversight.Quarantine
	Tenant string
}

func (o *overview) listQuarantines(v *visit, tenants []string) error {
	if !v.has(access.Security) {
		return nil
	}
	var all []listedQuarantine
	for _, tenant := range tenants {
		quarantines, err := v.Gateway.Oversight(v.actor, tenant).Quarantines(v.ctx())
		if err != nil {
			return err
		}
		for _, q := range quarantines {
			all = append(all, listedQuarantine{q, tenant})
		}
	}
	slices.SortStableFunc(all, func(a, b listedQuarantine) int { return b.Since.Compare(a.Since) })
	w := v.window("quarantines", "overview", quarantinesPerPage).over(len(all), func(i int) string {
		return strings.Join(all[i].Operations, " ") + " " + all[i].Reason
	})
	o.Quarantines = &quarantineList{tally{int64(len(all)), v.requery("overview", nil) + "#" + w.ID}, w, within(w, all)}
	return nil
}

func (o *overview) selection() selection { return callsIn(o.Tenant, o.Period.Since, o.Period.Until) }

// Calls counts all of the period.
func (o *overview) Calls() tally {
	var calls int64
	for _, n := range o.outcomes {
		calls += n
	}
	return o.selection().tally(calls)
}

// Failures counts the calls that were refused or went wrong.
func (o *overview) Failures() tally { return o.Ending(usage.FailureOutcomes()...) }

// Ending counts the calls with any of the outcomes.
func (o *overview) Ending(outcomes ...payloadlog.Outcome) tally {
	var calls int64
	for _, outcome := range outcomes {
		calls += o.outcomes[outcome]
	}
	return o.selection().ending(outcomes...).tally(calls)
}

// FailuresLink leads to the tools that fail most.
func (o *overview) FailuresLink() string {
	return withParameter(o.UsageLink, "sort", string(usage.SortFailures))
}

// FailureRate is as in "2.5%".
func (o *overview) FailureRate() string { return rate(o.Failures().N, o.Calls().N) }

// rate words a share, and rounds none to nothing or to all.
func rate(n, whole int64) string {
	switch p := share(n, whole); {
	case n > 0 && p < 0.1:
		return "under 0.1%"
	case n < whole && p > 99.9:
		return "over 99.9%"
	default:
		return fmt.Sprintf("%.1f%%", p)
	}
}

// A step is one hour, day or month of the period.
type step struct {
	// Name is in full, and label fits below a column.
	Name, label     string
	Calls, Failures tally
}

// A timeline is the calls over time: two charts, and their numbers.
type timeline struct {
	// Unit is the length of a step.
	Unit            string
	Steps           []step
	Calls, Failures chart
}

// Timeline draws the series.
func (o *overview) Timeline() timeline {
	var longest time.Duration
	for _, p := range o.series {
		longest = max(longest, p.Until.Sub(p.Since))
	}
	t, name, label := timeline{Unit: "hour"}, "2006-01-02 15:04", "15:04"
	switch {
	case longest > day:
		t.Unit, name, label = "month", "January 2006", "Jan 2006"
	case longest > time.Hour:
		t.Unit, name, label = "day", "Mon 2006-01-02", "2 Jan"
	case len(o.series) > 24:
		label = "Mon 15:04"
	}
	var calls, failures []column
	for _, p := range o.series {
		within := callsIn(o.Tenant, p.Since, p.Until)
		s := step{p.Since.UTC().Format(name), p.Since.UTC().Format(label), within.tally(p.Calls), within.failures().tally(p.Failures)}
		all := bar{tally: s.Calls, Class: "calls", Title: s.Name + ": " + s.Calls.Of("call")}
		failed := bar{tally: s.Failures, Class: "failures", Title: s.Name + ": " + s.Failures.Of("failure")}
		t.Steps = append(t.Steps, s)
		calls = append(calls, column{Label: s.label, Bars: []bar{all, failed}})
		failures = append(failures, column{Label: s.label, Bars: []bar{failed}})
	}
	t.Calls = layOut(fmt.Sprintf("%s by %s, from %s", o.Calls().Of("call"), t.Unit, o.Period), calls)
	t.Failures = layOut(fmt.Sprintf("%s by %s, from %s", o.Failures().Of("failure"), t.Unit, o.Period), failures)
	return t
}

// A rankedTool has the lengths of its bars, beside those of the busiest.
type rankedTool struct {
	usageRow
	CallsBar, FailuresBar percent
}

// Busiest returns the tools with the most calls.
func (o *overview) Busiest() (tools []rankedTool) {
	for _, row := range o.busiest {
		length := visibleShare(row.Calls.N, o.busiest[0].Calls.N)
		tools = append(tools, rankedTool{row, length, length * visibleShare(row.Failures.N, row.Calls.N) / 100})
	}
	return tools
}

// Causes divides the failures by outcome.
func (o *overview) Causes() []outcomeCount {
	return o.selection().byOutcome(o.outcomes, usage.FailureOutcomes())
}
