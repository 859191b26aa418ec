package cut

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A selection is the fields to keep of a value.
type selection struct {
	// all is set if the value itself is asked for, and found once it has been met.
	all, found bool
	members    map[string]*selection
}

// Only returns the part with just these fields, such as id or user.name. Those of a
// list are its items'. It is an error if none of them is there; one of several may be optional.
func (p Part) Only(fields []string) (Part, error) {
	if len(fields) == 0 {
		return p, nil
	}
	root := &selection{}
	var asked []*selection
	for _, field := range fields {
		asked = append(asked, root.add(split(field)), root.add([]string{field})) // A name may have dots in it.
	}
	text := root.appendKept(nil, p.value)
	if !slices.ContainsFunc(asked, func(s *selection) bool { return s.found }) {
		for p.value.Kind() == jsontree.Array && p.value.First().Exists() {
			p, _ = p.child("0")
		}
		if p.value.Kind() != jsontree.Array {
			return p, fmt.Errorf("names nothing that is there: %s", p.summary())
		}
	}
	p.value = jsontree.Root(text)
	return p, nil
}

// Fields returns those that keep of the gap's value what the given ones kept of the part. Nil keeps all.
func (g Gap) Fields(ofPart []string) (fields []string) {
	var within []string
	for _, s := range g.Path[g.partSteps:] {
		if s.index < 0 {
			within = append(within, s.name)
		}
	}
	switch {
	case g.Kind == jsontree.String:
		return nil
	case len(within) == 0:
		return ofPart
	}
	for _, field := range ofPart {
		names := split(field)
		shared := min(len(names), len(within))
		switch onPath := slices.Equal(names[:shared], within[:shared]); {
		case field == within[0], onPath && shared == len(names):
			return nil
		case onPath:
			fields = append(fields, strings.Join(names[shared:], "."))
		}
	}
	return fields
}

func (s *selection) add(names []string) *selection {
	for _, name := range names {
		if s.members == nil {
			s.members = map[string]*selection{}
		}
		if s.members[name] == nil {
			s.members[name] = &selection{}
		}
		s = s.members[name]
	}
	s.all = true
	return s
}

func (s *selection) appendKept(out []byte, v jsontree.Value) []byte {
	switch s.found = true; {
	case !s.all && v.Kind() == jsontree.Array:
		out = append(out, '[')
		for _, item := range v.Items {
			out = append(s.appendKept(out, item), ',')
		}
		return jsontree.AppendClose(out, ']')
	case !s.all && v.Kind() == jsontree.Object:
		out = append(out, '{')
		for name, value := range v.Members {
			if member := s.members[string(name.Chars())]; member != nil {
				out = append(member.appendKept(append(append(out, name.Raw()...), ':'), value), ',')
			}
		}
		return jsontree.AppendClose(out, '}')
	}
	return append(out, v.Raw()...)
}
