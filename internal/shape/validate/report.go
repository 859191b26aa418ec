package validate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	// MaxFaults is the most faults that are listed. One more entry counts the rest.
	MaxFaults = 25
	// maxChoices is the most values or names that a message offers.
	maxChoices = 30
	// maxBranches is the most branches of a union, and faults of each, that a message shows.
	maxBranches = 3
	// maxToken is the most bytes of a caller's name that a path repeats.
	maxToken = 80
)

func report(found faults, root *schema.Node) (r Report) {
	// Where a name is unknown, nothing else is said of it: that would tell a
	// refused name from one that was never there.
	faults := slices.CompactFunc(sorted(found.list), func(a, b fault) bool {
		return a.equal(b) || slices.Equal(a.path, b.path) && (a.kind == unknown || b.kind == unknown)
	})
	r.found = faults
	for _, f := range faults[:min(len(faults), MaxFaults)] {
		path, message := spell(f.path), f.phrase(maxBranches)
		if f.kind == missing {
			message += suggestion(locate(f.path, root))
		}
		if path == "" && !strings.HasPrefix(message, "the ") && !strings.HasPrefix(message, "a ") {
			message = "the value " + message
		}
		r.Faults = append(r.Faults, problem.Problem{Path: path, Message: message})
	}
	switch more := len(faults) - MaxFaults; {
	case found.cut:
		r.Faults.Addf("", "and at least %s not listed", counted(max(more, 1), "further fault"))
	case more > 0:
		r.Faults.Addf("", "and %s not listed", counted(more, "further fault"))
	}
	return r
}

// sorted orders faults by path, with items in their own order, and at one path
// puts an unknown name first.
func sorted(faults []fault) []fault {
	slices.SortFunc(faults, func(a, b fault) int {
		if order := slices.CompareFunc(a.path, b.path, compareTokens); order != 0 {
			return order
		}
		if a.kind != b.kind {
			return cmp.Compare(b.kind, a.kind)
		}
		return cmp.Or(len(b.wants)-len(a.wants), strings.Compare(a.phrase(1), b.phrase(1)))
	})
	return faults
}

func compareTokens(a, b token) int {
	// Numbers sort before names, and by length first.
	width := func(text string) int {
		if strings.Trim(text, "0123456789") == "" {
			return len(text)
		}
		return 1 << 30
	}
	if a == b {
		return 0
	}
	return cmp.Or(width(a.text)-width(b.text), strings.Compare(a.text, b.text))
}

// phrase says what is wrong, showing at most so many branches of a union.
func (f fault) phrase(branches int) string {
	switch {
	case f.kind == unknown && len(f.wants) > 0:
		return "is not an accepted name; use " + choices(f.wants)
	case f.kind == unknown:
		return "is not an accepted name; leave it out"
	case f.kind == forbidden || f.isChoice() && len(f.wants) == 0:
		return "is not accepted; leave it out"
	case f.isChoice():
		return "must be " + choices(f.wants)
	case f.branches == nil:
		return f.text
	}
	var shown []string
	for _, branch := range f.branches[:min(len(f.branches), branches)] {
		var parts []string
		for _, g := range branch[:min(len(branch), maxBranches)] {
			var below []string
			for _, t := range g.path[min(len(f.path), len(g.path)):] {
				below = append(below, t.text)
			}
			parts = append(parts, clip(cmp.Or(clip(strings.Join(below, "."), maxToken), "it")+" "+g.phrase(0), 200))
		}
		shown = append(shown, strings.Join(parts, ", and "))
	}
	text := "fits none of its forms"
	if len(shown) > 0 {
		text += ": either " + strings.Join(slices.Compact(shown), "; or ")
	}
	return text
}

func choices(wants []string) string {
	if len(wants) > maxChoices {
		return strings.Join(wants[:maxChoices], ", ") + " or another that the schema lists"
	}
	last := len(wants) - 1
	if last == 0 {
		return wants[0]
	}
	return strings.Join(wants[:last], ", ") + " or " + wants[last]
}

// suggestion says what a missing member could be under all of its declarations.
func suggestion(nodes []*schema.Node) string {
	var wants []string
	types := schema.AnyType
	for _, n := range nodes {
		types &= schema.Typing{}.Of(n)
		var listed []string
		for _, part := range schema.Certain(n) {
			for _, choice := range part.Choices() {
				listed = append(listed, clip(string(choice), 100))
			}
		}
		if len(nodes) == 1 {
			wants = listed
		}
	}
	if len(wants) == 0 && types != schema.AnyType {
		for _, name := range types.Names() {
			wants = append(wants, article(name))
		}
	}
	if len(wants) == 0 {
		return ""
	}
	return "; give " + choices(wants)
}

// locate finds the schemas that declare the end of a path.
func locate(path []token, root *schema.Node) []*schema.Node {
	nodes := []*schema.Node{root}
	for _, t := range path {
		if place := schema.At(nodes...); t.index {
			nodes = place.Items()
		} else if nodes = place.Property(t.text); len(nodes) == 0 {
			nodes = place.Rest()
		}
	}
	return nodes
}

func spell(path []token) string {
	var out strings.Builder
	for i, t := range path {
		if t.index {
			out.WriteString("[" + t.text + "]")
			continue
		}
		name := clip(t.text, maxToken)
		if quoted := strconv.Quote(name); name == "" || quoted[1:len(quoted)-1] != name {
			name = quoted
		}
		if i > 0 {
			out.WriteByte('.')
		}
		out.WriteString(name)
	}
	return out.String()
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
