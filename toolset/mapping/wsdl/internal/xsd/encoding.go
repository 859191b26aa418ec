package xsd

import (
	"cmp"
	"encoding/xml"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/internal/source/soap"
)

// wsdl starts the names of the attributes by which WSDL describes an array.
const wsdl = "{http://schemas.xmlsoap.org/wsdl/}"

// Encoded returns the same schemas as the SOAP encoding reads them. All must have been added.
//
// It is another set because a description may hold its own definitions of the encoding's
// types. A literal message goes by those, and an encoded one by the encoding's rules.
func (s *Set) Encoded() *Set {
	if s.encoded == nil {
		e := NewSet(s.files)
		e.globals, e.order, e.unread = s.globals, s.order, s.unread
		s.encoded, e.encoded = e, e
	}
	return s.encoded
}

func (s *Set) isEncoded() bool { return s.encoded == s }

// isKnown reports that a name stands for what the SOAP encoding or Apache's toolkits
// mean by it, which needs no schema.
func (s *Set) isKnown(kind string, name xml.Name) bool {
	if _, defined := s.globals[symbol{kind, name}]; defined && !s.isEncoded() {
		return false
	}
	expanded := soap.Name("{" + name.Space + "}" + name.Local)
	return soap.IsEncoding(name.Space) || expanded == soap.ApacheMap || expanded == soap.ApacheVector
}

// knownType returns the type that a known name stands for, as a type's or an element's, or nil.
func (s *Set) knownType(kind string, name xml.Name) *Type {
	if !s.isKnown(kind, name) {
		return nil
	}
	key := "{" + name.Space + "}" + name.Local
	if t := s.builtins[key]; t != nil {
		return t
	}
	t := &Type{Name: name, Label: name.Local, Encoded: s.isEncoded()}
	switch name.Local {
	case "Array", "Vector":
		t = s.arrayOf(s.builtin("anyType"), 1)
		t.Name = name
	case "Map":
		t.Complex, t.Map = true, true
	case "Struct", "anyType":
		return s.builtin("anyType")
	case "base64":
		t.Simple = s.builtin("base64Binary").Simple
	default:
		simple := s.builtin(name.Local)
		if simple == nil {
			return nil
		}
		t.Simple = simple.Simple
	}
	s.builtins[key] = t
	return t
}

func (s *Set) arrayOf(item *Type, dimensions int) *Type {
	return &Type{
		Label: "Array", Complex: true, Encoded: s.isEncoded(),
		Dimensions: dimensions, Content: itemsOf(*Local(xml.Name{Local: "item"}, item)),
	}
}

func itemsOf(item Element) *Particle {
	item.Nillable = true
	return &Particle{Max: Unbounded, Element: &item}
}

// array reads a type that d derives from an array. Toolkits state its items as an
// element, or in attributes, or both.
func (s *Set) array(t *Type, d declaration, base *Type) (err error) {
	item := *base.Content.Element
	if model := d.child("sequence", "all", "choice"); model.Node != nil {
		own, err := s.particle(model)
		if err != nil {
			return err
		}
		if own != nil && len(own.Children) == 1 {
			own = own.Children[0]
		}
		if own != nil && own.Element != nil {
			item = *own.Element
		}
	}
	t.Dimensions = base.Dimensions
	for attribute := range d.children {
		if stated := cmp.Or(attribute.Get(wsdl+"arrayType"), attribute.Get(wsdl+"itemType"), attribute.Get("arrayType")); stated != "" {
			if item.Type, t.Dimensions, err = s.arrayType(attribute, stated, t.Dimensions); err != nil {
				return err
			}
		}
		t.Dimensions = cmp.Or(len(strings.Fields(attribute.Get(wsdl+"arraySize"))), t.Dimensions)
	}
	if t.Dimensions > soap.MaxDimensions {
		return d.Errorf("the array has more than %d dimensions", soap.MaxDimensions)
	}
	t.Content = itemsOf(item)
	return nil
}

var arrayTypeSyntax = regexp.MustCompile(`^([^\[\]\s]+)\s*((?:\[[\d\s,]*\])*)$`)

// arrayType reads a text such as "xsd:int[][,]": two dimensions of arrays of integers.
// Without brackets, it names only the items' type.
func (s *Set) arrayType(d declaration, stated string, dimensions int) (item func() (*Type, error), _ int, _ error) {
	match := arrayTypeSyntax.FindStringSubmatch(stated)
	if match == nil || strings.Count(stated, "[")+strings.Count(stated, ",") > soap.MaxDimensions {
		return nil, 0, d.Errorf(`the arrayType %.100q is not a type with up to %d dimensions, such as "xsd:string[]"`, stated, soap.MaxDimensions)
	}
	var inner []int
	for rank := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == ']' }) {
		inner = append(inner, strings.Count(rank, ",")+1)
	}
	if last := len(inner) - 1; last >= 0 {
		inner, dimensions = inner[:last], inner[last]
	}
	// The items may in turn hold the array, so their type is read later.
	return sync.OnceValues(func() (*Type, error) {
		t, err := s.namedType(d, strings.Replace(match[1], "ur-type", "anyType", 1))
		if err != nil {
			return nil, err
		}
		for _, dimensions := range inner {
			t = s.arrayOf(t, dimensions)
		}
		return t, nil
	}), dimensions, nil
}
