package catalog

import (
	"iter"
	"slices"
	"sync/atomic"
)

// A run is tools that stand side by side in a publisher, and have the same policies.
// One decision often holds for all of them.
type run struct {
	from, to int
	// plain is whether each of the tools compiles, and needs no claim.
	plain   lazy[bool]
	offline atomic.Pointer[offlineVerdict]
}

func (p *publisher) findRuns() (runs []*run) {
	for i, t := range p.tools {
		if i == 0 || t.policies != p.tools[i-1].policies {
			runs = append(runs, &run{from: i})
		}
		runs[len(runs)-1].to = i + 1
	}
	return runs
}

// A span is the tools from one place up to another, of the publisher at a place in [index.ordered].
type span struct{ publisher, from, to int }

// passed yields the tools that [View.Decide] passes.
func (v *View) passed(yield func(span) bool) {
	var last lastVerdict
	for at, p := range v.snapshot.ordered {
		if v.reaches(p) != nil {
			continue
		}
		for _, r := range p.runs.get(p.findRuns) {
			step := 1
			if v.decidesAlike(r, p.tools[r.from:r.to], &last) {
				step = r.to - r.from
			}
			for i := r.from; i < r.to; i += step {
				if v.allows(p.tools[i], &last) == nil && !yield(span{at, i, i + step}) {
					return
				}
			}
		}
	}
}

// decidesAlike reports whether [View.allows] is sure to say of each of a run's tools what it says of the first.
func (v *View) decidesAlike(r *run, tools []*Tool, last *lastVerdict) bool {
	if v.HasCondition(tools[0]) { // It may read the tool.
		return false
	}
	if v.meetsPolicies(tools[0], last) != nil {
		return true
	}
	plain := r.plain.get(func() bool {
		return !slices.ContainsFunc(tools, func(t *Tool) bool { _, err := t.Compiled(); return err != nil || t.needsClaims })
	})
	return plain && !v.snapshot.covers(&r.offline, func() bool { return slices.ContainsFunc(tools, v.snapshot.offline) })
}

func (s *Snapshot) toolsIn(spans iter.Seq[span]) iter.Seq2[*Tool, *Compiled] {
	return func(yield func(*Tool, *Compiled) bool) {
		for in := range spans {
			for _, t := range s.ordered[in.publisher].tools[in.from:in.to] {
				if !yield(t, &t.compiled) {
					return
				}
			}
		}
	}
}

// Tools yields the tools that [View.Decide] passes, by publisher and then by name.
func (v *View) Tools() iter.Seq2[*Tool, *Compiled] { return v.snapshot.toolsIn(v.passed) }

// A Selection is what [View.Tools] has yielded once.
type Selection struct {
	snapshot *Snapshot
	spans    []span
}

// Select decides on every tool.
func (v *View) Select() Selection {
	var spans []span
	for next := range v.passed {
		if n := len(spans) - 1; n >= 0 && spans[n].publisher == next.publisher && spans[n].to == next.from {
			spans[n].to = next.to
		} else {
			spans = append(spans, next)
		}
	}
	return Selection{v.snapshot, spans}
}

// Tools yields the selected tools, and decides nothing again.
func (s Selection) Tools() iter.Seq2[*Tool, *Compiled] {
	return s.snapshot.toolsIn(slices.Values(s.spans))
}
