package xsd

import (
	"encoding/xml"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// A family records which global declarations stand in for which.
type family struct {
	// heirs are the types that derive from a type, and the elements that
	// substitute for an element, directly.
	heirs map[symbol][]symbol
	// derived counts the derived types that have a local name.
	derived map[string]int
}

func (s *Set) relatives() *family {
	if s.family != nil {
		return s.family
	}
	s.family = &family{heirs: map[symbol][]symbol{}, derived: map[string]int{}}
	for _, heir := range s.order {
		d := s.globals[heir]
		for d.schema.original.Node != nil {
			d = d.schema.original
		}
		parent := d.Get("substitutionGroup")
		if heir.kind == "type" {
			_, d = d.derivation()
			parent = d.Get("base")
		}
		if parent == "" {
			continue
		}
		if name, err := d.resolve(parent); err == nil {
			s.family.heirs[symbol{heir.kind, name}] = append(s.family.heirs[symbol{heir.kind, name}], heir)
		}
		if heir.kind == "type" {
			s.family.derived[heir.name.Local]++
		}
	}
	return s.family
}

// descendants returns the heirs of a symbol that are admitted, and theirs in turn.
func (s *Set) descendants(of symbol, admit func(declaration) bool) []symbol {
	all, seen := []symbol{of}, map[symbol]bool{of: true}
	for i := 0; i < len(all) && s.spend(1) == nil; i++ {
		for _, heir := range s.relatives().heirs[all[i]] {
			if !seen[heir] && admit(s.globals[heir]) {
				seen[heir], all = true, append(all, heir)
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
	var derived []*Type
	for _, heir := range s.descendants(symbol{"type", base.Name}, func(d declaration) bool {
		_, method := d.derivation()
		return method.Node != nil && !base.source.blocks(method.Name.Local)
	}) {
		if t, err := s.define(s.globals[heir], ""); err == nil && !t.Abstract && soap.IsLocalName(t.Name.Local) && s.Check(t) == nil {
			derived = append(derived, t)
		}
	}
	return derived
}

// Selector returns the shortest name that tells a derived type from all others.
func (s *Set) Selector(derived *Type) string {
	if s.relatives().derived[derived.Name.Local] > 1 {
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
