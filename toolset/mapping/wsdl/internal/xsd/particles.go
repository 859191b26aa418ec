package xsd

import (
	"cmp"
	"encoding/xml"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// MaxOccurs is the largest count of occurrences. A higher limit is as good as none.
const MaxOccurs = 1<<31 - 2

// CheckName refuses a name that no element or attribute can have.
func CheckName(at *dom.Node, local string) error {
	if !soap.IsLocalName(local) {
		return at.Errorf("%.100q is not an XML name", local)
	}
	return nil
}

// particle reads a part of a content model. It returns nil for one that can hold nothing.
func (s *Set) particle(d declaration) (*Particle, error) {
	least, most, err := d.occurs()
	if err != nil || most == 0 {
		return nil, err
	}
	p, err := s.term(d)
	if err != nil || p == nil || least == 1 && most == 1 {
		return p, err
	}
	if p.Min != 1 || p.Max != 1 {
		return &Particle{Min: least, Max: most, Children: []*Particle{p}, below: p.below + 1, height: p.height + 1}, nil
	}
	counted := *p
	counted.Min, counted.Max = least, most
	return &counted, nil
}

func (d declaration) occurs() (least, most int, err error) {
	least, err = strconv.Atoi(cmp.Or(d.Get("minOccurs"), "1"))
	if err != nil || least < 0 || least > MaxOccurs {
		return 0, 0, d.Errorf("minOccurs is %.40q, which is not a count", d.Get("minOccurs"))
	}
	most, err = strconv.Atoi(cmp.Or(d.Get("maxOccurs"), "1"))
	switch {
	case d.Get("maxOccurs") == "unbounded" || most > MaxOccurs:
		return least, Unbounded, nil
	case errors.Is(err, strconv.ErrSyntax) || most < 0:
		return 0, 0, d.Errorf(`maxOccurs is %.40q, which is neither a count nor "unbounded"`, d.Get("maxOccurs"))
	case most > 0 && most < least:
		return 0, 0, d.Errorf("minOccurs is greater than maxOccurs")
	}
	return least, most, nil
}

// term reads a particle without regard to how often d says that it occurs.
func (s *Set) term(d declaration) (*Particle, error) {
	switch d.Name.Local {
	case "any":
		return &Particle{Min: 1, Max: 1, Wildcard: d.wildcard()}, nil
	case "element":
		if d.Get("ref") != "" {
			name, err := d.resolve(d.Get("ref"))
			if err != nil {
				return nil, err
			}
			return s.Reference(d.Node, name)
		}
		name, err := d.localName()
		return Once(s.element(d, name)), err
	case "group":
		group, err := s.target(d)
		if err != nil {
			return nil, err
		}
		return s.groups.read(s, group, s.model)
	}
	return s.model(d)
}

// model reads the children of a sequence, a choice, xs:all or a named group.
func (s *Set) model(d declaration) (*Particle, error) {
	var children []*Particle
	for child := range d.children {
		if child.Name.Local == "annotation" || child.Get("maxOccurs") == "0" {
			continue
		}
		p, err := s.particle(child)
		if err != nil {
			return nil, err
		}
		children = append(children, p)
	}
	return s.group(d, d.Name.Local == "choice", children)
}

// group joins particles, and dissolves those that are groups of the same sort.
func (s *Set) group(at declaration, choice bool, children []*Particle) (*Particle, error) {
	g := &Particle{Min: 1, Max: 1, Choice: choice}
	for _, child := range children {
		switch {
		case child == nil && choice:
			g.Min = 0
		case child == nil:
		case child.Children != nil && child.Choice == choice && child.Min == 1 && child.Max == 1:
			g.Children = append(g.Children, child.Children...)
			g.below, g.height = g.below+child.below, max(g.height, child.height)
		default:
			g.Children = append(g.Children, child)
			g.below, g.height = g.below+child.below+1, max(g.height, child.height+1)
		}
		if g.below > maxParts {
			return nil, at.tooLarge()
		}
	}
	switch {
	case g.height > jsontree.MaxDocumentDepth:
		return nil, at.tooDeep()
	case g.Children == nil:
		return nil, nil
	case len(g.Children) == 1 && g.Min == 1:
		return g.Children[0], nil
	}
	return g, s.spend(len(g.Children))
}

func (d declaration) wildcard() *Wildcard {
	allowed := strings.Fields(d.Get("namespace"))
	switch {
	case len(allowed) == 0 || allowed[0] == "##any" || slices.Contains(allowed, "##local"):
		return &Wildcard{}
	case allowed[0] == "##other":
		return &Wildcard{Foreign: true}
	case slices.Contains(allowed, "##targetNamespace"):
		return &Wildcard{Namespace: d.schema.namespace}
	}
	return &Wildcard{Namespace: allowed[0]}
}

// Element returns the global element that at refers to.
func (s *Set) Element(at *dom.Node, name xml.Name) (*Element, error) {
	if name == (xml.Name{Space: Namespace, Local: "schema"}) {
		// A .NET DataSet travels as its schema and then its rows.
		return Local(name, s.builtin("anyType")), nil
	}
	if t := s.knownType("element", name); t != nil {
		return Local(name, t), nil
	}
	d, err := s.find(at, "element", name)
	if err != nil {
		return nil, err
	}
	return s.elements.read(s, d, func(d declaration) (*Element, error) {
		return s.element(d, name), CheckName(d.Node, name.Local)
	})
}

func (s *Set) element(d declaration, name xml.Name) *Element {
	return &Element{
		Name: name, Doc: d.doc(), Nillable: d.Is("nillable"), Abstract: d.Is("abstract"), Value: d.value(),
		Type: func() (*Type, error) { return s.elementType(d) },
	}
}

// elementType returns an element's own type, or else that of the element it substitutes for.
func (s *Set) elementType(d declaration) (*Type, error) {
	if t, err := s.typeOf(d, "type"); t != nil || err != nil {
		return t, err
	}
	if d.Get("substitutionGroup") == "" {
		return s.builtin("anyType"), nil
	}
	return s.types.read(s, d, func(d declaration) (*Type, error) {
		name, err := d.resolve(d.Get("substitutionGroup"))
		if err != nil {
			return nil, err
		}
		head, err := s.find(d.Node, "element", name)
		if err != nil {
			return nil, err
		}
		return s.elementType(head)
	})
}
