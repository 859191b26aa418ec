package names

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Match reports whether a name fits a pattern, in which each * stands for any text.
func Match(pattern, name string) bool {
	first, pattern, more := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, first)
	if !ok || !more {
		return ok && name == ""
	}
	for ok {
		var part string
		if part, pattern, more = strings.Cut(pattern, "*"); !more {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}

// MatchAny reports whether a name fits one of the patterns.
func MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) })
}

// Overlap reports whether some name fits a pattern of each list.
func Overlap(lists ...[]string) bool { return overlap(nil, lists) }

func overlap(chosen []string, lists [][]string) bool {
	if len(lists) == 0 {
		return true
	}
	return slices.ContainsFunc(lists[0], func(pattern string) bool {
		with := append(slices.Clip(chosen), pattern)
		name := likeliestName(with)
		return !slices.ContainsFunc(with, func(p string) bool { return !Match(p, name) }) && overlap(with, lists[1:])
	})
}

// likeliestName returns a name that fits all the patterns, if any does.
func likeliestName(patterns []string) string {
	var start, middle, end string
	for _, pattern := range patterns {
		parts := strings.Split(pattern, "*")
		if len(parts) == 1 {
			return pattern
		}
		first, last := parts[0], parts[len(parts)-1]
		if len(first) > len(start) {
			start = first
		}
		if len(last) > len(end) {
			end = last
		}
		middle += strings.Join(parts[1:len(parts)-1], "")
	}
	return start + middle + end
}

// PatternsLike returns patterns that match one of the names, and that a mistyped pattern may
// have been meant as: itself, with a piece of that name in place of its longest text.
func PatternsLike(pattern string, names []string) []string {
	const longest = 64
	if !strings.Contains(pattern, "*") {
		return slices.Clone(names)
	}
	parts := strings.Split(pattern, "*")
	text := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	if len(pattern) > longest {
		return nil
	}
	at, found := slices.Index(parts, text), map[string]bool{}
	for _, name := range names {
		for start := range min(len(name), 2*longest) {
			for end := start + max(1, len(text)-1); end <= min(len(name), start+len(text)+1); end++ {
				parts[at] = name[start:end]
				if like := strings.Join(parts, "*"); Match(like, name) {
					found[like] = true
				}
			}
		}
	}
	// Of equally near ones the first is suggested, and a longer one is more likely a whole word.
	return slices.SortedFunc(maps.Keys(found), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
}
