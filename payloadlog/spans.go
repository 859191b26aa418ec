package payloadlog

import (
	"cmp"
	"slices"
)

const marker = "[REDACTED]"

// A span is a run of bytes to replace with the marker.
type span struct {
	start, end int
	// quote goes on both sides of the marker, where JSON needs it to be a string.
	quote string
}

// spans may be in any order, and may overlap: rules find secrets independently.
type spans []span

// merged returns the spans in order, with those that overlap joined. It reuses s.
func (s spans) merged() spans {
	slices.SortFunc(s, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, len(b.quote)-len(a.quote))
	})
	out := s[:0]
	for _, next := range s {
		if last := len(out) - 1; last >= 0 && next.start <= out[last].end {
			out[last].end = max(out[last].end, next.end)
		} else {
			out = append(out, next)
		}
	}
	return out
}

func (s spans) replace(data []byte) []byte {
	if len(s) == 0 {
		return data
	}
	out := make([]byte, 0, len(data)+len(s)*len(`"`+marker+`"`))
	done := 0
	for _, sp := range s.merged() {
		out = append(out, data[done:sp.start]...)
		out = append(out, sp.quote...)
		out = append(out, marker...)
		out = append(out, sp.quote...)
		done = sp.end
	}
	return append(out, data[done:]...)
}
