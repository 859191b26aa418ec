package fieldmap

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

const (
	// maxTries bounds the search for the readings of one path.
	maxTries = 1000
	// maxWords bounds a path that the description lacks.
	maxWords = 100
)

// A step is one member on a path: a property, or every value of a map.
type step struct {
	name string
	rest bool
	// listed means that the path goes on into the member's items.
	listed bool
	// unchecked means that the description says nothing of whether there is such a member.
	unchecked bool
	// owners are the schemas of the object that has the member, and nodes the member's own.
	owners, nodes []*schema.Node
}

// A search reads a path by trying the names that the schema declares, so a
// name may hold dots or brackets. A path that can be read in several ways
// means all of them: a rule that hides must not miss.
type search struct {
	path    string
	aliases map[string]string
	found   [][]step
	tries   int

	// The furthest that a failed reading got, for the error.
	stuckAt int
	stuckOn []*schema.Node
}

// resolve returns the readings of a path. If the description has no such field,
// the error says so, and the readings are where the API would still send it.
func resolve(root *schema.Node, aliases map[string]string, path string) ([][]step, error) {
	s := search{path: path, aliases: aliases}
	s.from(0, []*schema.Node{root}, nil)
	switch {
	case s.tries > maxTries:
		return guess(root, path), errors.New("the path is too long, or can be read in too many ways")
	case len(s.found) == 0:
		return guess(root, path), s.orOpen(s.notFound())
	}
	return s.found, nil
}

// guess reads a path as far as the description has its names, in lists or not. Of
// the rest, each dot may part two names, or be the first inside the last name.
func guess(root *schema.Node, path string) (readings [][]step) {
	words := Names(path)
	if len(words) > maxWords {
		return nil
	}
	var steps []step
	for nodes := []*schema.Node{root}; len(words) > 0; {
		place, next, taken := schema.Within(nodes...), step{name: words[0], rest: words[0] == "*", owners: nodes}, 1
		for n := len(words); n > 0 && next.nodes == nil; n-- {
			if name := strings.Join(words[:n], "."); len(place.Property(name)) > 0 {
				next.name, next.rest, next.nodes, taken = name, false, place.Property(name), n
			}
		}
		if next.rest {
			next.nodes = place.Rest()
		} else if next.nodes == nil && len(words) > 1 {
			readings = append(readings, append(slices.Clip(steps), step{name: strings.Join(words, "."), owners: nodes}))
		}
		steps, nodes, words = append(slices.Clip(steps), next), next.nodes, words[taken:]
	}
	return append(readings, steps)
}

// Names returns the names on a path. Lists are left out, since a rule holds
// whether or not the API sends one.
func Names(path string) []string {
	return strings.Split(strings.TrimPrefix(strings.ReplaceAll(path, "[]", ""), "."), ".")
}

// from reads the path from offset at, where nodes describe the value so far.
func (s *search) from(at int, nodes []*schema.Node, steps []step) {
	if s.tries++; s.tries > maxTries {
		return
	}
	if at == len(s.path) && len(steps) > 0 {
		s.found = append(s.found, steps)
		return
	}
	place := schema.At(nodes...)
	if at >= s.stuckAt {
		s.stuckAt, s.stuckOn = at, nodes
	}
	if items := place.Items(); len(items) > 0 && strings.HasPrefix(s.path[at:], "[]") {
		listed := slices.Clone(steps)
		if len(listed) > 0 {
			listed[len(listed)-1].listed = true
		}
		s.from(at+len("[]"), items, listed)
	}
	if at > 0 {
		if !strings.HasPrefix(s.path[at:], ".") {
			return
		}
		at++
	}
	try := func(spelling string, next step) {
		after, ok := strings.CutPrefix(s.path[at:], spelling)
		if ok && spelling != "" && (after == "" || after[0] == '.' || strings.HasPrefix(after, "[]")) {
			if next.owners, next.nodes = nodes, place.Property(next.name); next.rest {
				next.nodes = place.Rest()
			}
			s.from(at+len(spelling), next.nodes, append(slices.Clip(steps), next))
		}
	}
	names := place.Names()
	for _, name := range names {
		try(name, step{name: name})
		// An original name that is itself an argument means that argument.
		if original := s.aliases[name]; at == 0 && !slices.Contains(names, original) {
			try(original, step{name: name})
		}
	}
	if len(place.Rest()) > 0 {
		try("*", step{rest: true})
	}
}

func (s *search) notFound() error {
	const fault = "the description has no such field"
	done, left := s.path[:s.stuckAt], strings.TrimPrefix(s.path[s.stuckAt:], ".")
	prefix := done
	if done != "" {
		prefix += "."
	}
	place := schema.At(s.stuckOn...)
	known := place.Names()
	if done == "" {
		known = slices.AppendSeq(known, maps.Values(s.aliases))
	}
	switch {
	case len(known) == 0 && len(place.Items()) > 0:
		return fmt.Errorf("%s; %s is a list, so write %q", fault, cmp.Or(done, "the body"), done+"[]."+left)
	case strings.HasPrefix(left, "[]"):
		return fmt.Errorf("%s; %s is not a list", fault, cmp.Or(done, "the body"))
	case len(known) == 0 && len(place.Rest()) > 0:
		return fmt.Errorf("%s; %s is a map, so write %q for its values", fault, cmp.Or(done, "the body"), prefix+"*")
	case len(known) == 0:
		return fmt.Errorf("%s; it lists no fields in %s", fault, cmp.Or(done, "the body"))
	}
	word, _, _ := strings.Cut(strings.ReplaceAll(left, "[]", "."), ".")
	word = strings.ToLower(word[:min(len(word), 100)])
	far := map[string]int{}
	for _, name := range known {
		lower := strings.ToLower(name)
		// A name that was only cut short is near, however much is missing.
		if far[name] = names.Distance(word, lower); strings.Contains(lower, word) {
			far[name] = min(far[name], 1)
		}
	}
	known = slices.SortedFunc(maps.Keys(far), func(a, b string) int { return cmp.Or(far[a]-far[b], strings.Compare(a, b)) })
	known = known[:min(len(known), 3)]
	for i, name := range known {
		known[i] = fmt.Sprintf("%q", prefix+name)
	}
	return fmt.Errorf("%s; the nearest it has: %s", fault, strings.Join(known, ", "))
}
