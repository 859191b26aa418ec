package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
)

// A tally is a count, with the link to what it counts if there can be one.
type tally struct {
	N    int64
	Link string
}

func (t tally) String() string { return grouped(t.N) }

// Of words it with a noun, as in "1,200 calls".
func (t tally) Of(noun string) string { return t.String() + " " + noun + either(t.N == 1, "", "s") }

// A selection is the filters with which the audit log lists some calls. It is nil
// if no filters find exactly those.
type selection url.Values

// callsIn selects those of a tenant, or of all if that is "".
func callsIn(tenant string, since, until time.Time) selection {
	return selection{"since": {since.UTC().Format(minuteLayout)}, "until": {until.UTC().Format(minuteLayout)}}.with("tenant", tenant)
}

// with narrows the selection, unless the value is empty.
func (s selection) with(filter, value string) selection {
	if s != nil && value != "" {
		s = maps.Clone(s)
		s[filter] = []string{value}
	}
	return s
}

// of narrows it to the calls of one item of a report.
func (s selection) of(by usage.Dimension, item usage.Item) selection {
	if item.ID == "" && slices.Contains([]string{usage.UnknownTools, usage.NoKey, usage.NoToolset}, item.Name) {
		return nil
	}
	return s.with(string(by), cmp.Or(item.ID, item.Name)) // Each dimension has a filter of its name.
}

func (s selection) ending(outcomes ...payloadlog.Outcome) selection {
	names := make([]string, len(outcomes))
	for i, outcome := range outcomes {
		names[i] = string(outcome)
	}
	return s.with("outcome", strings.Join(names, ","))
}

func (s selection) failures() selection { return s.ending(usage.FailureOutcomes()...) }

// tally returns a count of the selected calls.
func (s selection) tally(n int64) tally {
	if s == nil {
		return tally{N: n}
	}
	return tally{n, withQuery("audit", url.Values(s))}
}

// An outcomeCount is the calls with one outcome, and the length of their bar.
type outcomeCount struct {
	Outcome payloadlog.Outcome
	Calls   tally
	Bar     percent
}

// byOutcome tallies those of the outcomes that any call had, the commonest first.
func (s selection) byOutcome(calls map[payloadlog.Outcome]int64, outcomes []payloadlog.Outcome) (counts []outcomeCount) {
	for _, outcome := range outcomes {
		if n := calls[outcome]; n > 0 {
			counts = append(counts, outcomeCount{Outcome: outcome, Calls: s.ending(outcome).tally(n)})
		}
	}
	slices.SortStableFunc(counts, func(a, b outcomeCount) int { return cmp.Compare(b.Calls.N, a.Calls.N) })
	for i, c := range counts {
		counts[i].Bar = visibleShare(c.Calls.N, counts[0].Calls.N)
	}
	return counts
}
