package xsd

import (
	"encoding/xml"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// derivations records which global declarations may be used in place of which.
type derivations struct {
	// children are the types that derive from a type, and the elements that
	// substitute for an element, directly.
	children map[symbol][]symbol
	// derived counts the derived types that have a local name.
	derived map[string]int
}

func (s *Set) indexDerivations() *derivations {
	if s.derivations != nil {
		return s.derivations
	}
	s.derivations = &derivations{children: map[symbol][]symbol{}, derived: map[string]int{}}
	for _, child := range s.order {
		d := s.globals[child]
		for d.schema.original.Node != nil {
			d = d.schema.original
		}
		parent := d.Get("substitutionGroup")
		if child.kind == "type" {
			_, d = d.derivation()
			parent = d.Get("base")
		}
		if parent == "" {
			continue
		}
		if name, err := d.resolve(parent); err == nil {
			s.derivations.children[symbol{child.kind, name}] = append(s.derivations.children[symbol{child.kind, name}], child)
		}
		if child.kind == "type" {
			s.derivations.derived[child.name.Local]++
		}
	}
	return s.derivations
}

// descendants returns the children of a symbol that admit accepts, and theirs in turn.
func (s *Set) descendants(of symbol, admit func(declaration) bool) []symbol {
	all, seen := []symbol{of}, map[symbol]bool{of: true}
	for i := 0; i < len(all) && s.spend(1) == nil; i++ {
		for _, child := range s.indexDerivations().children[all[i]] {
			if !seen[child] && admit(s.globals[child]) {
				seen[child], all = true, append(all, child)
			}
		}
	}
	return all[1:]
}

// Derived returns the types that xsi:type may name in place of a complex type.
// Those that are abstract or have a fault are left out.
func (s *Set) Derived(base *Type) []*Type {
	if !base.Complex || base.Name.Local == "" {
		return nil
	}
	if base.Encoded {
		s = s.Encoded()
	}
	var derived []*Type
	for _, child := range s.descendants(symbol{"type", base.Name}, func(d declaration) bool {
		_, method := d.derivation()
		return method.Node != nil && !base.source.blocks(method.Name.Local)
	}) {
		if t, err := s.define(s.globals[child], ""); err == nil && !t.Abstract && soap.IsLocalName(t.Name.Local) && s.Check(t) == nil {
			derived = append(derived, t)
		}
	}
	return derived
}

// Selector returns the shortest name that tells a derived type from all others.
func (s *Set) Selector(derived *Type) string {
	if s.indexDerivations().derived[derived.Name.Local] > 1 {
		return dom.Expanded(derived.Name)
	}
	return derived.Name.Local
}

// Reference returns a global element as a particle: a choice, if others may
// substitute for it, and nil if it is abstract and none does.
func (s *Set) Reference(at *dom.Node, name xml.Name) (*Particle, error) {
	head := symbol{"element", name}
	substitutes := s.descendants(head, func(declaration) bool {
		d, ok := s.globals[head]
		return ok && !d.blocks("substitution")
	})
	var choices []*Particle
	for _, member := range append([]symbol{head}, substitutes...) {
		e, err := s.Element(at, member.name)
		if err != nil {
			return nil, err
		}
		if !e.Abstract {
			choices = append(choices, Once(e))
		}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	return s.group(declaration{Node: at}, true, choices)
}
