// Package xsd reads XML Schema 1.0 into types whose inheritance, groups and
// substitution groups are folded in. A declaration is read when it is first
// needed, so a fault in one costs only those that use it.
package xsd

import "encoding/xml"

// Namespace is that of XML Schema and its built-in types.
const Namespace = "http://www.w3.org/2001/XMLSchema"

// Unbounded is the Max of a particle with maxOccurs="unbounded".
const Unbounded = -1

// A Type is a simple or a complex type. Types are read-only, and each
// declaration has one.
type Type struct {
	// Name is zero for an anonymous type. Label is its local name, or that of the
	// element that it stands in.
	Name  xml.Name
	Label string
	Doc   string
	// Any marks xs:anyType.
	Any bool
	// Simple describes the text of a simple type, or of simple content.
	Simple *Simple

	Complex, Abstract, Mixed bool
	// Inherits reports that the type's base is a complex type.
	Inherits   bool
	Attributes []Attribute
	Content    *Particle

	// Dimensions is set for a SOAP array, whose Content is the element of its items.
	Dimensions int
	// Map marks Apache's map, and Encoded the types of [Set.Encoded].
	Map, Encoded bool

	source declaration
}

// A Simple is a built-in type, a list or a union, with the facets that restrict it.
type Simple struct {
	// Exactly one of Builtin, Item and Members is set.
	Builtin string
	Item    *Simple
	Members []*Simple

	// Enumeration has any QName as "{namespace}local".
	Enumeration []string
	// Patterns must all match.
	Patterns []string
	// Facets are the others, such as maxLength, by name.
	Facets map[string]string

	// size counts the types that a union or a list is made of.
	size int
}

// A Value is what a declaration of an element or attribute says about its text.
type Value struct {
	Text string
	// Name is Text as "{namespace}local", in case it is a QName.
	Name string
	// Fixed makes Text the only value. Otherwise it is the default.
	Fixed bool
}

// An Attribute is an xs:attribute that a type allows.
type Attribute struct {
	Name     xml.Name
	Doc      string
	Type     *Type
	Required bool
	Value    *Value

	prohibited bool
}

// An Element is an xs:element declaration.
type Element struct {
	Name               xml.Name
	Doc                string
	Nillable, Abstract bool
	Value              *Value
	// Type reads the element's type, which may in turn hold the element.
	Type func() (*Type, error)
}

// A Wildcard is xs:any.
type Wildcard struct {
	// Namespace is one that it allows, or "" if it allows names that have none.
	Namespace string
	// Foreign reports that it allows only names of other schemas' namespaces.
	Foreign bool
}

// A Particle is an element, a wildcard or a group, with how often it occurs.
type Particle struct {
	Min, Max int
	Element  *Element
	Wildcard *Wildcard
	// Children are a sequence, or the alternatives of a Choice.
	Children []*Particle
	Choice   bool

	// below counts the particles under this one, and height their levels.
	below, height int
}

// Walk visits p and the particles below it, in the schema's order.
func (p *Particle) Walk(visit func(*Particle)) {
	if p == nil {
		return
	}
	visit(p)
	for _, child := range p.Children {
		child.Walk(visit)
	}
}

// Once returns the particle of an element that occurs exactly once.
func Once(e *Element) *Particle { return &Particle{Min: 1, Max: 1, Element: e} }

// Local returns an element of a known type.
func Local(name xml.Name, t *Type) *Element {
	return &Element{Name: name, Type: func() (*Type, error) { return t, nil }}
}
