package xsd

import (
	"encoding/xml"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

const atomicTypes = `anySimpleType string normalizedString token language Name NCName NMTOKEN ID IDREF ENTITY
	anyURI QName NOTATION boolean base64Binary hexBinary float double decimal
	integer nonPositiveInteger negativeInteger nonNegativeInteger positiveInteger long int short byte
	unsignedLong unsignedInt unsignedShort unsignedByte
	duration dateTime date time gYearMonth gYear gMonthDay gDay gMonth`

// SwaRef is WS-I's type for the URI of an attachment. It needs no schema, and is its own
// [Simple.Builtin].
var SwaRef = xml.Name{Space: "http://ws-i.org/profiles/basic/1.1/xsd", Local: "swaRef"}

// builtin returns a type of XML Schema's own, or nil.
func (s *Set) builtin(name string) *Type {
	if t := s.builtins[name]; t != nil {
		return t
	}
	t := &Type{Name: xml.Name{Space: Namespace, Local: name}, Label: name, Encoded: s.isEncoded()}
	switch {
	case name == "anyType":
		t.Any = true
	case name == "NMTOKENS" || name == "IDREFS" || name == "ENTITIES":
		t.Simple = &Simple{Item: &Simple{Builtin: "NMTOKEN"}, Facets: map[string]string{"minLength": "1"}}
	case slices.Contains(strings.Fields(atomicTypes), name):
		t.Simple = &Simple{Builtin: name}
	default:
		return nil
	}
	s.builtins[name] = t
	return t
}

func (s *Set) simple(d declaration) (*Simple, error) {
	method := d.child("restriction", "list", "union")
	if method.Node == nil {
		return nil, d.Errorf("a simple type needs a restriction, a list or a union")
	}
	if method.Name.Local == "union" {
		return s.union(method)
	}
	attribute := "base"
	if method.Name.Local == "list" {
		attribute = "itemType"
	}
	base, err := method.needSimple(s.typeOf(method, attribute))
	switch {
	case err != nil:
		return nil, err
	case method.Name.Local == "restriction":
		return s.restrict(base, method)
	case base.Item != nil:
		return nil, method.Errorf("the items of a list cannot be lists")
	}
	return &Simple{Item: base, size: base.size + 1}, nil
}

func (d declaration) needSimple(t *Type, err error) (*Simple, error) {
	if err != nil {
		return nil, err
	}
	if t == nil || t.Simple == nil {
		return nil, d.Errorf("the %s needs a simple type", d.Name.Local)
	}
	return t.Simple, nil
}

func (s *Set) union(d declaration) (*Simple, error) {
	union := &Simple{}
	add := func(t *Type, err error) error {
		member, err := d.needSimple(t, err)
		if err != nil {
			return err
		}
		union.Members = append(union.Members, member)
		if union.size += 1 + member.size + len(member.Enumeration); union.size > maxParts {
			return d.tooLarge()
		}
		return nil
	}
	for name := range strings.FieldsSeq(d.Get("memberTypes")) {
		if err := add(s.namedType(d, name)); err != nil {
			return nil, err
		}
	}
	for inline := range d.All(Namespace, "simpleType") {
		if err := add(s.define(declaration{inline, d.schema}, "")); err != nil {
			return nil, err
		}
	}
	if union.Members == nil {
		return nil, d.Errorf("the union has no member types")
	}
	return union, s.spend(union.size)
}

// restrict returns base with the facets that d holds.
func (s *Set) restrict(base *Simple, d declaration) (*Simple, error) {
	restricted := *base
	restricted.Facets = map[string]string{}
	maps.Copy(restricted.Facets, base.Facets)
	var enumeration, patterns []string
	for facet := range d.children {
		value, _ := facet.Lookup("value")
		switch facet.Name.Local {
		case "enumeration":
			value, err := facet.literal(base, value)
			if err != nil {
				return nil, err
			}
			enumeration = append(enumeration, value)
		case "pattern":
			patterns = append(patterns, value)
		case "length", "minLength", "maxLength", "totalDigits", "fractionDigits", "whiteSpace",
			"minInclusive", "maxInclusive", "minExclusive", "maxExclusive":
			restricted.Facets[facet.Name.Local] = strings.TrimSpace(value)
		}
	}
	if enumeration != nil {
		restricted.Enumeration = enumeration
	}
	if patterns != nil {
		restricted.Patterns = append(slices.Clip(base.Patterns), strings.Join(patterns, "|"))
	}
	return &restricted, s.spend(len(restricted.Patterns))
}

// literal returns a value that d gives for a type, without any prefix in it.
func (d declaration) literal(of *Simple, value string) (string, error) {
	if of.Builtin != "QName" {
		return value, nil
	}
	name, err := d.Resolve(strings.TrimSpace(value))
	return dom.Expanded(name), err
}
