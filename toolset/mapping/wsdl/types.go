package wsdl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// types turns the checked XML Schema types that endpoints reach into the two things
// that an API stores for each: a JSON Schema, and a model for the codec.
type types struct {
	schemas     *xsd.Set
	definitions map[string]json.RawMessage
	models      soap.Types

	ids      map[*xsd.Type]string
	stems    map[string]int
	objects  map[*xsd.Type]*object
	subtypes map[*xsd.Type][]*xsd.Type
	// pending is a queue, since a chain of types can be far longer than any is deep.
	pending []func()
	// spent counts roughly the bytes that have been produced.
	spent int
}

func newTypes(schemas *xsd.Set) *types {
	ts := &types{
		schemas: schemas, definitions: map[string]json.RawMessage{}, models: soap.Types{},
		ids: map[*xsd.Type]string{}, stems: map[string]int{}, objects: map[*xsd.Type]*object{}, subtypes: map[*xsd.Type][]*xsd.Type{},
	}
	for _, kind := range soap.Kinds() {
		ts.stems[string(kind)] = 1
	}
	return ts
}

func (ts *types) err() error {
	if ts.spent > maxExpanded {
		return fmt.Errorf("the types expand to more than %d MiB", maxExpanded>>20)
	}
	return nil
}

// finish converts all the types that have been referred to.
func (ts *types) finish() {
	for len(ts.pending) > 0 && cmp.Or(ts.err(), ts.schemas.Err()) == nil {
		next := ts.pending[0]
		ts.pending = ts.pending[1:]
		next()
	}
}

func (ts *types) encode(v any) json.RawMessage {
	encoded, _ := json.Marshal(v) // Schemas and models hold only strings and checked numbers.
	ts.spent += len(encoded)
	return encoded
}

// id returns a type's own name, which needs no escaping in a reference. A dot
// stands only before a number, so other suffixes are free for its variants.
func (ts *types) id(t *xsd.Type) string {
	if ts.ids[t] == "" {
		stem := cmp.Or(alias.Legalize(t.Label[:min(len(t.Label), 2*names.MaxLength)], ""), "type")
		ts.ids[t] = stem
		if ts.stems[stem]++; ts.stems[stem] > 1 {
			ts.ids[t] += "." + strconv.Itoa(ts.stems[stem])
		}
	}
	return ts.ids[t]
}

func (ts *types) derived(t *xsd.Type) []*xsd.Type {
	subtypes, ok := ts.subtypes[t]
	if !ok {
		subtypes = ts.schemas.Derived(t)
		ts.subtypes[t] = subtypes
	}
	return subtypes
}

// isObject reports whether a type's JSON form is an object of its members, and not a bare value or a collection.
func (ts *types) isObject(t *xsd.Type) bool {
	return t.Complex && !isCollection(t) && (t.Simple == nil || len(t.Attributes) > 0 || t.Inherits || len(ts.derived(t)) > 0)
}

func (ts *types) object(t *xsd.Type) *object {
	if ts.objects[t] == nil {
		ts.objects[t] = newObject(t)
	}
	return ts.objects[t]
}

// elementType returns the type of an element that [xsd.Set.Check] has passed.
func elementType(e *xsd.Element) *xsd.Type {
	t, _ := e.Type()
	return t
}

// modelID returns the ID under which the codec finds a type.
func (ts *types) modelID(t *xsd.Type) string {
	if isCollection(t) || t.Encoded && !ts.isObject(t) {
		return ts.encodedID(t)
	}
	if t.Any {
		return string(soap.Any)
	}
	if !ts.isObject(t) {
		if t.Simple.Item == nil {
			return ts.textModelID(t.Simple)
		}
		kind := kindOf(t.Simple)
		id := string(kind) + ".list"
		ts.models[id] = &soap.Type{Value: kind, List: true}
		return id
	}
	id := ts.id(t)
	if ts.models[id] == nil {
		model := &soap.Type{Encoded: t.Encoded}
		ts.models[id] = model
		ts.pending = append(ts.pending, func() { ts.fillModel(model, t) })
	}
	return id
}

func (ts *types) fillModel(model *soap.Type, t *xsd.Type) {
	o := ts.object(t)
	model.Name = ts.xmlName(dom.Expanded(t.Name))
	if t.Content != nil {
		model.Content = new(ts.particleModel(t.Content, o))
	}
	for _, m := range o.members {
		switch {
		case m.attribute != nil:
			model.Attributes = append(model.Attributes, soap.Attribute{
				Member: m.name, Name: ts.xmlName(dom.Expanded(m.wire)), Type: ts.modelID(m.attribute.Type),
				Default: ts.defaultOf(m.attribute.Type, m.attribute.Value),
			})
		case m.role == asText && t.Simple != nil:
			model.Text, model.Value, model.List = m.name, textKind(t.Simple), t.Simple.Item != nil
		case m.role == asText:
			model.Text, model.Value = m.name, soap.String
		}
	}
	if subtypes := ts.derived(t); len(subtypes) > 0 {
		model.Derived = make(map[string]string)
		for _, subtype := range subtypes {
			model.Derived[string(ts.xmlName(ts.schemas.Selector(subtype)))] = ts.modelID(subtype)
		}
	}
}

// xmlName counts a name, with what surrounds it, towards the size of the models.
// Once they are too large it returns none, as the import is about to fail.
func (ts *types) xmlName(name string) soap.Name {
	const overhead = 100
	if ts.spent += len(name) + overhead; ts.spent > maxExpanded {
		return ""
	}
	return soap.Name(name)
}

func (ts *types) particleModel(p *xsd.Particle, o *object) soap.Particle {
	model := soap.Particle{Min: p.Min, Max: p.Max}
	if p.Max == xsd.Unbounded {
		model.Max = soap.Unbounded
	}
	var children []soap.Particle
	for _, child := range p.Children {
		children = append(children, ts.particleModel(child, o))
	}
	switch {
	case p.Element != nil:
		model.Element = ts.elementModel(o.elements[p.Element.Name])
	case p.Wildcard != nil:
		model.Wildcard = &soap.Wildcard{Namespace: string(ts.xmlName(p.Wildcard.Namespace))}
	case p.Choice:
		model.Choice = children
	default:
		model.Sequence = children
	}
	return model
}

func (ts *types) elementModel(m *member) *soap.Element {
	return &soap.Element{
		Member: m.name, Name: ts.xmlName(dom.Expanded(m.wire)), Type: ts.modelID(elementType(m.element)),
		Nillable: m.element.Nillable, Repeated: m.repeated(), Default: ts.defaultOf(elementType(m.element), m.element.Value),
	}
}
