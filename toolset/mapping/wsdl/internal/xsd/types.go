package xsd

import (
	"cmp"
	"encoding/xml"
	"slices"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// Type returns the global or built-in type that at refers to.
func (s *Set) Type(at *dom.Node, name xml.Name) (*Type, error) {
	if name.Space == Namespace {
		if t := s.builtin(name.Local); t != nil {
			return t, nil
		}
	}
	if name == SwaRef {
		key, simple := dom.Expanded(name), &Simple{Builtin: name.Local}
		s.builtins[key] = cmp.Or(s.builtins[key], &Type{Name: name, Label: name.Local, Encoded: s.isEncoded(), Simple: simple})
		return s.builtins[key], nil
	}
	if t := s.knownType("type", name); t != nil {
		return t, nil
	}
	d, err := s.find(at, "type", name)
	if err != nil {
		return nil, err
	}
	return s.define(d, "")
}

func (s *Set) namedType(d declaration, qualified string) (*Type, error) {
	name, err := d.resolve(qualified)
	if err != nil {
		return nil, err
	}
	return s.Type(d.Node, name)
}

// typeOf returns the type that d names in an attribute or holds as a child, or
// nil if it does neither.
func (s *Set) typeOf(d declaration, attribute string) (*Type, error) {
	if qualified := d.Get(attribute); qualified != "" {
		if name, _ := d.resolve(qualified); attribute == "base" && d.schema.redefines == (symbol{"type", name}) {
			return s.define(d.schema.original, "")
		}
		return s.namedType(d, qualified)
	}
	if inline := d.child("complexType", "simpleType"); inline.Node != nil {
		return s.define(inline, d.Get("name"))
	}
	return nil, nil
}

func (s *Set) define(d declaration, label string) (*Type, error) {
	return s.types.read(s, d, func(d declaration) (t *Type, err error) {
		t = &Type{Label: cmp.Or(label, d.Get("name")), Doc: d.doc(), Encoded: s.isEncoded(), source: d}
		if s.globals[d.symbol()] == d {
			t.Name = d.symbol().name
		}
		if t.Encoded && t.Name.Local != "" { // It is written as xsi:type.
			if err := CheckName(d.Node, t.Name.Local); err != nil {
				return nil, err
			}
		}
		if d.Name.Local == "simpleType" {
			t.Simple, err = s.simple(d)
		} else {
			err = s.complex(t, d)
		}
		return t, err
	})
}

// derivation returns a complex type's xs:extension or xs:restriction, and what holds it.
func (d declaration) derivation() (content, method declaration) {
	content = d.child("complexContent", "simpleContent")
	return content, content.child("extension", "restriction")
}

func (s *Set) complex(t *Type, d declaration) error {
	t.Complex, t.Abstract, t.Mixed = true, d.Is("abstract"), d.Is("mixed")
	content, method := d.derivation()
	if content.Node == nil {
		return s.fill(t, d)
	}
	base, err := s.typeOf(method, "base")
	if err != nil {
		return err
	}
	if base == nil {
		return content.Errorf("the content needs an extension or a restriction with a base")
	}
	if base.Dimensions > 0 {
		return s.array(t, method, base)
	}
	if content.Get("mixed") != "" {
		t.Mixed = content.Is("mixed")
	}
	t.Inherits, t.Attributes, t.Map = base.Complex, base.Attributes, base.Map
	if method.Name.Local == "extension" {
		t.Simple, t.Content, t.Mixed = base.Simple, base.Content, t.Mixed || base.Mixed
	}
	if content.Name.Local == "simpleContent" {
		t.Mixed, t.Content = false, nil
		if t.Simple, err = s.simpleContent(method, base); err != nil {
			return err
		}
	}
	return s.fill(t, method)
}

func (s *Set) simpleContent(method declaration, base *Type) (*Simple, error) {
	if inline := method.child("simpleType"); inline.Node != nil {
		var err error
		if base, err = s.define(inline, ""); err != nil {
			return nil, err
		}
	}
	return s.restrict(cmp.Or(base.Simple, s.builtin("string").Simple), method)
}

// fill adds the particle and the attributes that d holds to those that t inherits.
func (s *Set) fill(t *Type, d declaration) error {
	if model := d.child("sequence", "choice", "all", "group"); model.Node != nil {
		own, err := s.particle(model)
		if err != nil {
			return err
		}
		if t.Content, err = s.group(d, false, []*Particle{t.Content, own}); err != nil {
			return err
		}
	}
	if t.Content != nil {
		if t.Simple != nil {
			return d.Errorf("a type with simple content cannot have elements")
		}
		if err := s.spend(t.Content.below); err != nil {
			return err
		}
	}
	attributes, err := s.attributes(d, t.Attributes)
	t.Attributes = slices.DeleteFunc(attributes, func(a Attribute) bool { return a.prohibited })
	return err
}

// Check returns the first fault in t or in the types of its elements, however deep.
func (s *Set) Check(t *Type) error {
	if err, known := s.checked[t]; known {
		return err
	}
	reachedFrom := map[*Type]*Type{t: nil}
	for queue := []*Type{t}; len(queue) > 0; queue = queue[1:] {
		var fault error
		queue[0].Content.Walk(func(p *Particle) {
			if p.Element == nil || fault != nil {
				return
			}
			next, err := p.Element.Type()
			earlier, known := s.checked[next]
			fault = cmp.Or(err, earlier, s.spend(1))
			if _, reached := reachedFrom[next]; !reached && !known {
				reachedFrom[next], queue = queue[0], append(queue, next)
			}
		})
		if fault != nil {
			for at := queue[0]; at != nil; at = reachedFrom[at] {
				s.checked[at] = fault
			}
			return fault
		}
	}
	for reached := range reachedFrom {
		s.checked[reached] = nil
	}
	return nil
}
