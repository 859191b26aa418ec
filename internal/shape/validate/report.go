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

func report(faults []fault, root *schema.Node, document any) problem.List {
	// Where a name is unknown, nothing else is said of it: that would tell a
	// refused name from one that was never there.
	faults = slices.CompactFunc(sorted(faults), func(a, b fault) bool {
		return a.equal(b) || slices.Equal(a.path, b.path) && (a.kind == unknown || b.kind == unknown)
	})
	var problems problem.List
	for _, f := range faults[:min(len(faults), MaxFaults)] {
		path, place := locate(f.path, root, document)
		message := f.phrase(maxBranches)
		if f.kind == missing {
			message += suggestion(place)
		}
		if path == "" && !strings.HasPrefix(message, "the ") && !strings.HasPrefix(message, "a ") {
			message = "the value " + message
		}
		problems = append(problems, problem.Problem{Path: path, Message: message})
	}
	if more := len(faults) - MaxFaults; more > 0 {
		problems.Addf("", "and %s not listed", counted(more, "further fault"))
	}
	return problems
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

func compareTokens(a, b string) int {
	// Numbers sort before names, and by length first.
	width := func(token string) int {
		if strings.Trim(token, "0123456789") == "" {
			return len(token)
		}
		return 1 << 30
	}
	if a == b {
		return 0
	}
	return cmp.Or(width(a)-width(b), strings.Compare(a, b))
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
			name := strings.Join(g.path[min(len(f.path), len(g.path)):], ".")
			parts = append(parts, clip(cmp.Or(clip(name, maxToken), "it")+" "+g.phrase(0), 200))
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

// locate spells a path, and finds the schemas that declare its end.
func locate(tokens []string, root *schema.Node, value any) (path string, nodes []*schema.Node) {
	nodes = []*schema.Node{root}
	for _, token := range tokens {
		place := schema.At(nodes...)
		array, isArray := value.([]any)
		path = extend(path, token, isArray)
		if i, err := strconv.Atoi(token); isArray && err == nil && i < len(array) {
			value, nodes = array[i], place.Items()
			continue
		}
		object, _ := value.(map[string]any)
		if value, nodes = object[token], place.Property(token); len(nodes) == 0 {
			nodes = place.Rest()
		}
	}
	return path, nodes
}

func extend(path, token string, index bool) string {
	if index {
		return path + "[" + token + "]"
	}
	token = clip(token, maxToken)
	if quoted := strconv.Quote(token); token == "" || quoted[1:len(quoted)-1] != token {
		token = quoted
	}
	if path == "" {
		return token
	}
	return path + "." + token
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
