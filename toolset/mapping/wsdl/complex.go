package wsdl

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// define returns a reference to a definition, which is built when its turn comes.
func (ts *types) define(name string, build func() *schema) *schema {
	if _, ok := ts.definitions[name]; !ok {
		ts.definitions[name] = nil
		ts.pending = append(ts.pending, func() { ts.definitions[name] = ts.encode(build()) })
	}
	return &schema{Ref: "#/$defs/" + name}
}

// use returns a new schema for a place where a type, or one derived from it, stands.
func (ts *types) use(t *xsd.Type) *schema {
	switch {
	case t.Any:
		return &schema{}
	case isCollection(t):
		return ts.define(ts.id(t), func() *schema { return ts.collectionSchema(t) })
	case ts.isObject(t):
		return ts.define(ts.id(t), func() *schema { return ts.subtypesSchema(t) })
	case t.Name.Local == "" || t.Name.Space == xsd.Namespace || soap.IsEncoding(t.Name.Space):
		return ts.textSchema(t)
	}
	return ts.define(ts.id(t), func() *schema { return ts.textSchema(t) })
}

func (ts *types) textSchema(t *xsd.Type) *schema {
	if ts.spent += weight(t.Simple) + len(t.Doc); ts.err() != nil {
		return &schema{}
	}
	return documented(t.Doc, simpleSchema(t.Simple))
}

func documented(doc string, s *schema) *schema {
	s.Description = sentences(doc, s.Description)
	return s
}

// subtypesSchema has a branch for a type, unless it is abstract, and one for each derived from it.
func (ts *types) subtypesSchema(t *xsd.Type) *schema {
	subtypes := ts.derived(t)
	if len(subtypes) == 0 {
		return documented(t.Doc, ts.objectSchema(t))
	}
	union := &schema{Type: "object", Description: t.Doc}
	if !t.Abstract {
		union.AnyOf = []*schema{ts.objectSchema(t)}
	}
	for _, subtype := range subtypes {
		union.AnyOf = append(union.AnyOf, ts.define(ts.id(subtype)+".derived", func() *schema {
			s := documented(subtype.Doc, ts.objectSchema(subtype))
			selector := &schema{Type: "string", Const: quote(ts.schemas.Selector(subtype))}
			*s.Properties = slices.Insert(*s.Properties, 0, property{soap.TypeMember, selector})
			s.Required = slices.Insert(s.Required, 0, soap.TypeMember)
			return s
		}))
	}
	return union
}

// objectSchema describes a type's own members. Its description holds only what
// the keywords leave unsaid.
func (ts *types) objectSchema(t *xsd.Type) *schema {
	o := ts.object(t)
	s := &schema{Type: "object", Properties: &properties{}, Additional: new(o.wildcard != nil)}
	for _, m := range o.members {
		switch {
		case m.element != nil:
			s.add(m.name, ts.memberSchema(m), m.least > 0)
		case m.attribute != nil:
			s.add(m.name, ts.attributeSchema(m.attribute), m.attribute.Required)
		case t.Simple != nil:
			s.add(m.name, ts.textSchema(&xsd.Type{Simple: t.Simple}), !mayBeEmpty(t.Simple))
		default:
			s.add(m.name, &schema{Type: "string", Description: "The text among the elements."}, false)
		}
	}
	switch {
	case o.wildcard != nil && o.wildcard.Foreign:
		s.describe(`Other members become XML elements; name them as "{namespace}name".`)
	case o.wildcard != nil:
		s.describe("Other members become XML elements.")
	}
	if o.wildcard != nil && needs(t.Content, isWildcard) {
		s.describe("At least one such member is required.")
	}
	var choices []*schema
	report := func(rule string, exact *schema) {
		s.describe(rule)
		if exact != nil {
			choices = append(choices, exact)
		}
	}
	o.choices(t.Content, true, report)
	o.repeatedChoices(t.Content, false, func(members []string) {
		some := &schema{}
		for _, p := range *s.Properties {
			if slices.Contains(members, p.name) {
				p.schema.MinItems = max(p.schema.MinItems, 1) // An empty array makes no choice.
				some.AnyOf = append(some.AnyOf, &schema{Required: []string{p.name}})
			}
		}
		report("Give at least one of: "+strings.Join(members, ", ")+".", some)
	})
	if len(choices) == 1 {
		s.OneOf, s.AnyOf = choices[0].OneOf, choices[0].AnyOf
	} else {
		s.AllOf = choices
	}
	if rule, exact := o.pair(t.Content); exact != nil {
		s.AllOf, s.Description = append(s.AllOf, exact), sentences(rule, s.Description)
	}
	return s
}

func emptiable(p *xsd.Particle) bool { return !needs(p, func(*xsd.Particle) bool { return true }) }

func isWildcard(p *xsd.Particle) bool { return p.Wildcard != nil }

// needs reports that all content which fits p has a leaf of some kind.
func needs(p *xsd.Particle, kind func(leaf *xsd.Particle) bool) bool {
	switch {
	case p.Min == 0:
		return false
	case p.Children == nil:
		return kind(p)
	case p.Choice:
		return !slices.ContainsFunc(p.Children, func(child *xsd.Particle) bool { return !needs(child, kind) })
	}
	return slices.ContainsFunc(p.Children, func(child *xsd.Particle) bool { return needs(child, kind) })
}

func (ts *types) memberSchema(m *member) *schema {
	item := ts.elementSchema(m.element)
	if !m.repeated() {
		return item
	}
	array := &schema{Type: "array", Description: item.Description, Items: item, MinItems: m.least}
	item.Description = ""
	if m.most < many {
		array.MaxItems = &m.most
	}
	return array
}

func (ts *types) elementSchema(e *xsd.Element) *schema {
	t := elementType(e)
	s := ts.use(t)
	// An element's default is for when it is empty, not for when it is absent.
	if e.Value != nil && e.Value.Fixed {
		ts.setValue(s, t, e.Value)
	}
	if e.Nillable && !t.Any {
		s = s.orNull()
		if withAttributes := ts.nilSchema(t); withAttributes != nil {
			s.AnyOf = append(s.AnyOf, withAttributes)
		}
	}
	return ts.documented(e.Doc, s)
}

func (ts *types) attributeSchema(a *xsd.Attribute) *schema {
	s := ts.use(a.Type)
	if a.Value != nil {
		ts.setValue(s, a.Type, a.Value)
	}
	return ts.documented(a.Doc, s)
}

// documented counts documentation before it is copied, as one text can be used many times.
func (ts *types) documented(doc string, s *schema) *schema {
	if ts.spent += len(doc); ts.err() != nil {
		return s
	}
	return documented(doc, s)
}

func (ts *types) setValue(s *schema, t *xsd.Type, v *xsd.Value) {
	// A QName's prefix means nothing outside the schema.
	if ts.spent += len(v.Text); ts.err() != nil || t.Simple == nil || ts.isObject(t) || kindOf(t.Simple) == soap.QName {
		return
	}
	if v.Fixed {
		s.Const = literal(t.Simple, v.Text)
	} else {
		s.Default = literal(t.Simple, v.Text)
	}
}
