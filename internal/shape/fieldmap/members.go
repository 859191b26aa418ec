package fieldmap

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// An objectSchema is the members that a [schema.Place] declares. Many states may share
// one, and it is worked out once.
type objectSchema struct {
	id int
	// names are the declared members, sorted.
	names   []string
	members map[string]*memberSchema
	rest    *memberSchema
}

// A memberSchema is one member of an objectSchema, declared or not.
type memberSchema struct {
	step
	// heads are the XML elements that it substitutes for, and headNodes their schemas.
	heads     []string
	headNodes []*schema.Node

	// These are filled on demand.
	next   *objectSchema
	recurs map[*branch]bool
}

// objectSchemas are keyed by the nodes that declare their members.
type objectSchemas map[string]*objectSchema

func (known objectSchemas) of(nodes []*schema.Node) *objectSchema {
	place := schema.Within(nodes...)
	var key []byte
	for _, n := range place {
		if hasMembers(n) || n.XMLType != nil { // Any other only leads to those that follow.
			key = fmt.Appendf(key, "%p", n)
		}
	}
	if s := known[string(key)]; s != nil {
		return s
	}
	s := &objectSchema{id: len(known), members: map[string]*memberSchema{}, rest: &memberSchema{step: step{rest: true, nodes: place.Rest()}}}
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

func (s *objectSchema) member(name string) *memberSchema {
	if m := s.members[name]; m != nil {
		return m
	}
	return &memberSchema{step: step{name: name}}
}

func (s *objectSchema) empty() bool { return len(s.names)+len(s.rest.nodes) == 0 }

// inside returns the objectSchema of the member's value.
func (m *memberSchema) inside(known objectSchemas) *objectSchema {
	if m.next == nil {
		m.next = known.of(m.nodes)
	}
	return m.next
}

// repeats reports whether the member, or one that it stands in for, is a recurrence of a branch's value.
func (m *memberSchema) repeats(b *branch) bool {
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
