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
