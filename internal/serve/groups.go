package serve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
)

const (
	// browsePage is how many groups, or tools of a group, are given at once by default.
	browsePage = 50
	// maxTag bounds, in characters, the tag in a group's name.
	maxTag = 80
	// untagged stands for the tag of a tool that has none.
	untagged = "other"
)

// A candidate is a tool that the caller may use, and so may find.
type candidate struct {
	*catalog.Tool
	compiled *catalog.Compiled
	tags     []string
}

// A group is the caller's tools of one mapping or exposure, as "crm", or those of them with a tag, as "crm/orders".
type group struct {
	Name  string `json:"name"`
	Tools int    `json:"tools"`
}

// tagGroups returns the names of the groups below its mapping that the tool is in.
func (t candidate) tagGroups() []string {
	if len(t.tags) == 0 {
		return []string{t.Group() + "/" + untagged}
	}
	names := make([]string, len(t.tags))
	for i, tag := range t.tags {
		names[i] = t.Group() + "/" + oneLine(tag, maxTag)
	}
	slices.Sort(names) // Two tags may have become one name.
	return slices.Compact(names)
}

// inGroup returns the tools of the group with the name. Case counts only where it tells two groups apart.
func inGroup(tools []candidate, name string) []candidate {
	matching := func(equal func(a, b string) bool) []candidate {
		named := func(group string) bool { return equal(group, name) }
		return slices.DeleteFunc(slices.Clone(tools), func(t candidate) bool { return !named(t.Group()) && !slices.ContainsFunc(t.tagGroups(), named) })
	}
	if exact := matching(func(a, b string) bool { return a == b }); len(exact) > 0 {
		return exact
	}
	return matching(strings.EqualFold)
}

// groupsOf divides tools by tag if they are of one mapping, or if that gives no more than a page
// of groups, and otherwise by mapping. The groups of the first tools come first, and the rest by name.
func groupsOf(tools, first []candidate) []group {
	tagged, mappings := map[string]bool{}, map[string]bool{}
	for _, t := range tools {
		mappings[t.Group()] = true
		if len(t.tags) > 0 {
			tagged[t.Group()] = true
		}
	}
	names := func(t candidate) []string {
		if tagged[t.Group()] {
			return t.tagGroups()
		}
		return []string{t.Group()}
	}
	sizes := countGroups(tools, names)
	if len(sizes) > browsePage && len(mappings) > 1 {
		clear(tagged)
		sizes = countGroups(tools, names)
	}
	lead := map[string]int{}
	for i, t := range first {
		for _, name := range names(t) {
			lead[name] = max(lead[name], len(first)-i)
		}
	}
	groups := make([]group, 0, len(sizes))
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		groups = append(groups, group{Name: name, Tools: sizes[name]})
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(lead[b.Name], lead[a.Name]) })
	return groups
}

func countGroups(tools []candidate, names func(candidate) []string) map[string]int {
	sizes := map[string]int{}
	for _, t := range tools {
		for _, name := range names(t) {
			sizes[name]++
		}
	}
	return sizes
}
