package wsdl

import (
	"cmp"
	"encoding/xml"
	"slices"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// An object is a complex type seen as the members of a JSON object.
type object struct {
	members  []*member
	elements map[xml.Name]*member
	taken    map[string]bool
	wildcard *xsd.Wildcard
}

// A member stands for the child elements of one name, an attribute, or the text.
type member struct {
	name string
	role role
	wire xml.Name

	attribute *xsd.Attribute
	element   *xsd.Element
	occurs
	// places counts the particles that declare the element.
	places int
}

// A role is what a member is in XML. It starts the alias of one whose name is taken.
type role string

const (
	asElement    role = "element"
	asAttribute  role = "attribute"
	asText       role = "content"
	asHeader     role = "header"
	asAttachment role = "attachment"
)

func newObject(t *xsd.Type) *object {
	o := &object{elements: map[xml.Name]*member{}, taken: map[string]bool{}}
	counts := count(t.Content)
	t.Content.Walk(func(p *xsd.Particle) {
		o.wildcard = cmp.Or(o.wildcard, p.Wildcard)
		if p.Element == nil {
			return
		}
		m := o.elements[p.Element.Name]
		if m == nil {
			m = &member{role: asElement, wire: p.Element.Name, element: p.Element, occurs: counts[p.Element.Name]}
			o.elements[m.wire], o.members = m, append(o.members, m)
		} else {
			// The places agree on the type. On the rest, the member allows what any does.
			merged := *m.element
			merged.Nillable = merged.Nillable || p.Element.Nillable
			if merged.Value != nil && (p.Element.Value == nil || *p.Element.Value != *merged.Value) {
				merged.Value = nil
			}
			m.element = &merged
		}
		m.places++
	})
	for i, a := range t.Attributes {
		o.members = append(o.members, &member{role: asAttribute, wire: a.Name, attribute: &t.Attributes[i]})
	}
	if t.Simple != nil {
		o.members = append(o.members, &member{role: asText, wire: xml.Name{Local: "value"}})
	} else if t.Mixed {
		o.members = append(o.members, &member{role: asText, wire: xml.Name{Local: "text"}})
	}
	nameMembers(o.members, o.taken)
	return o
}

// occurs bounds how often an element stands in a content model. Counts stop at many.
type occurs struct{ least, most int64 }

const many = xsd.MaxOccurs + 1

func (o occurs) repeated() bool { return o.most > 1 }

func count(p *xsd.Particle) map[xml.Name]occurs {
	counts := map[xml.Name]occurs{}
	if p == nil {
		return counts
	}
	if p.Element != nil {
		counts[p.Element.Name] = occurs{1, 1}
	}
	branches := map[xml.Name]int{}
	for _, child := range p.Children {
		for name, c := range count(child) {
			switch sum, seen := counts[name]; {
			case seen && p.Choice:
				c = occurs{min(sum.least, c.least), max(sum.most, c.most)}
			case seen:
				c = occurs{min(sum.least+c.least, many), min(sum.most+c.most, many)}
			}
			counts[name] = c
			branches[name]++
		}
	}
	times := occurs{int64(p.Min), int64(p.Max)}
	if p.Max == xsd.Unbounded {
		times.most = many
	}
	for name, c := range counts {
		if p.Choice && branches[name] < len(p.Children) {
			c.least = 0
		}
		counts[name] = occurs{min(c.least*times.least, many), min(c.most*times.most, many)}
	}
	return counts
}

// nameMembers gives each member a legal name that is not taken, and takes it.
// The result does not depend on the order in which the schema declares them.
func nameMembers(members []*member, taken map[string]bool) {
	taken[soap.TypeMember], taken[soap.NilMember] = true, true
	precedence := []role{asElement, asAttribute, asText, asHeader, asAttachment}
	var claims []alias.Claim
	for _, m := range slices.SortedFunc(slices.Values(members), func(a, b *member) int {
		return cmp.Or(slices.Index(precedence, a.role)-slices.Index(precedence, b.role),
			cmp.Compare(a.wire.Space, b.wire.Space), cmp.Compare(a.wire.Local, b.wire.Local))
	}) {
		claims = append(claims, alias.Claim{Wire: m.wire.Local, Place: string(m.role), Qualified: dom.Expanded(m.wire), Name: &m.name})
	}
	alias.Assign(claims, taken)
}
