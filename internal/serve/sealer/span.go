package sealer

import (
	"math"
	"slices"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
)

// A span is the range of At among the records or changes of the page that begins at first.
type span struct {
	first, earliest, latest int64
	// The widest gap in the range is between these. While a backlog is sealed, each page
	// has old records and new ones, and its range alone would meet almost every other.
	gapAfter, gapBefore int64
}

func spanOf(p page) span {
	times := make([]int64, 0, len(p.entries))
	for _, e := range p.entries {
		if e.Kind != proof.Retention {
			times = append(times, e.At)
		}
	}
	if len(times) == 0 {
		return span{first: p.first, earliest: math.MaxInt64, latest: math.MinInt64}
	}
	slices.Sort(times)
	s := span{first: p.first, earliest: times[0], latest: times[len(times)-1]}
	for i, at := range times[1:] {
		if at-times[i] > s.gapBefore-s.gapAfter {
			s.gapAfter, s.gapBefore = times[i], at
		}
	}
	return s
}

// meets reports whether the page may have an entry within another's range.
func (s span) meets(other span) bool {
	inGap := s.gapAfter < other.earliest && other.latest < s.gapBefore
	return s.earliest <= other.latest && other.earliest <= s.latest && !inGap
}
