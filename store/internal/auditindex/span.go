package auditindex

import (
	"cmp"
	"math"
	"slices"
)

// A span is a stretch of time in Unix nanoseconds, with both of its ends.
type span struct{ first, last int64 }

var allTime = span{math.MinInt64, math.MaxInt64}

// A summary covers every record of its span. Above level zero, its parts are the
// spans of summaries on the level below, which exist for as long as it does.
type summary struct {
	span
	level  int
	starts []int64  // of its parts
	pages  [][]byte // for the terms that it was read with
}

const topLevel = 2

// part returns the span of parts i to j.
func (s summary) part(i, j int) span {
	if j+1 == len(s.starts) {
		return span{s.starts[i], s.last}
	}
	return span{s.starts[i], s.starts[j+1] - 1}
}

// A spanSet is in order, and its spans do not overlap.
type spanSet []span

func newSpanSet(spans []span) (set spanSet) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for _, s := range spans {
		if n := len(set); n > 0 && s.first <= set[n-1].last {
			set[n-1].last = max(set[n-1].last, s.last)
		} else {
			set = append(set, s)
		}
	}
	return set
}

func (set spanSet) overlaps(s span) bool {
	i, _ := slices.BinarySearchFunc(set, s.first, func(a span, t int64) int { return cmp.Compare(a.last, t) })
	return i < len(set) && set[i].first <= s.last
}

// A walk divides a span, newest first, into the highest summaries that begin within
// it and are not stale, and the gaps between them.
type walk struct {
	tables
	written spanSet
	terms   []term

	summary func(summary) error
	gap     func(span) error
	stale   func(summary) // or nil
}

func (w *walk) run(level int, rest span) error {
	if level < 0 {
		return w.gap(rest)
	}
	for unread := rest; ; {
		found, err := w.summaries(level, unread, w.terms)
		if err != nil {
			return err
		}
		for _, s := range found {
			if w.written.overlaps(s.span) {
				if w.stale != nil {
					w.stale(s)
				}
				continue
			}
			if s.last < rest.last {
				if err := w.run(level-1, span{s.last + 1, rest.last}); err != nil {
					return err
				}
			}
			if err := w.summary(s); err != nil || s.first == rest.first {
				return err
			}
			rest.last = s.first - 1
		}
		if len(found) < summariesPerRead || found[len(found)-1].first == rest.first {
			return w.run(level-1, rest)
		}
		unread.last = found[len(found)-1].first - 1
	}
}
