package fieldmap

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A site is a place in a schema, sorted into its members. Rules may come to one
// site in many states, and it is worked out once.
type site struct {
	id int
	// names are the declared members, sorted.
	names   []string
	members map[string]*slot
	rest    *slot
}

// A slot is one member of a site, declared or not.
type slot struct {
	step
	// heads are the members that it stands in for, and headNodes their schemas.
	heads     []string
	headNodes []*schema.Node

	// These are filled on demand.
	next   *site
	recurs map[*branch]bool
}

// sites are by the schemas that tell one from another.
type sites map[string]*site

func (known sites) of(nodes []*schema.Node) *site {
	place := schema.Within(nodes...)
	var key []byte
	for _, n := range place {
		if hasMembers(n) || n.Kin != nil { // Any other only leads to those that follow.
			key = fmt.Appendf(key, "%p", n)
		}
	}
	if s := known[string(key)]; s != nil {
		return s
	}
	s := &site{id: len(known), members: map[string]*slot{}, rest: &slot{step: step{rest: true, nodes: place.Rest()}}}
	for _, n := range place {
		for name, property := range n.Each(schema.Properties) {
			s.members[name] = s.member(name)
			s.members[name].nodes = append(s.members[name].nodes, property)
		}
	}
	for name, m := range s.members {
		m.heads = place.Heads(name)
		for _, head := range m.heads {
			m.headNodes = append(m.headNodes, s.member(head).nodes...)
		}
	}
	s.names, known[string(key)] = slices.Sorted(maps.Keys(s.members)), s
	return s
}

func hasMembers(n *schema.Node) bool {
	return slices.ContainsFunc(n.Subs, func(s schema.Sub) bool { return s.Keyword == schema.Properties || s.Keyword.OnRest() })
}

func (s *site) member(name string) *slot {
	if m := s.members[name]; m != nil {
		return m
	}
	return &slot{step: step{name: name}}
}

func (s *site) empty() bool { return len(s.names)+len(s.rest.nodes) == 0 }

// inside returns the site of the member's value.
func (m *slot) inside(known sites) *site {
	if m.next == nil {
		m.next = known.of(m.nodes)
	}
	return m.next
}

// repeats reports whether the member, or one that it stands in for, is a recurrence of a branch's value.
func (m *slot) repeats(b *branch) bool {
	recurs, known := m.recurs[b]
	if !known {
		if m.recurs == nil {
			m.recurs = map[*branch]bool{}
		}
		recurs = b.recursIn(schema.Within(slices.Concat(m.nodes, m.headNodes)...))
		m.recurs[b] = recurs
	}
	return recurs
}
