package wsdl

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// textKind is kindOf with the strings told apart by how they are read.
func textKind(t *xsd.Simple) soap.Kind {
	kind := kindOf(t)
	if kind != soap.String || t.Builtin == "" {
		return kind
	}
	switch space := t.Facets["whiteSpace"]; {
	case t.Builtin == "base64Binary":
		return soap.Base64
	case t.Builtin == "hexBinary":
		return soap.Hex
	case t.Builtin == xsd.SwaRef.Local:
		return soap.SwaRef
	case space == "collapse" || !slices.Contains([]string{"string", "normalizedString", "anySimpleType"}, t.Builtin):
		return soap.Token
	case space == "replace" || t.Builtin == "normalizedString":
		return soap.Line
	}
	return kind
}

// textModelID returns the ID of the model for text that is no list.
func (ts *types) textModelID(t *xsd.Simple) string {
	kind := textKind(t)
	if slices.Contains(soap.Kinds(), kind) {
		return string(kind)
	}
	id := string(soap.String) + "." + string(kind)
	ts.models[id] = &soap.Type{Value: kind}
	return id
}

// defaultOf returns the text that stands for none, or nil.
func (ts *types) defaultOf(t *xsd.Type, v *xsd.Value) *string {
	if v == nil {
		return nil
	}
	text := v.Text
	if t.Simple != nil && kindOf(t.Simple) == soap.QName {
		text = cmp.Or(v.Name, text)
	}
	return new(string(ts.xmlName(text)))
}

// nilSchema describes an element of a type that is nil and has attributes. It returns
// nil if the type has none.
func (ts *types) nilSchema(t *xsd.Type) *schema {
	if !ts.isObject(t) || !slices.ContainsFunc(t.Attributes, func(a xsd.Attribute) bool { return soap.IsData(a.Name) }) {
		return nil
	}
	return ts.define(ts.id(t)+".nil", func() *schema {
		s := &schema{Type: "object", Description: "Nil, with attributes.", Properties: &properties{}}
		marker := property{soap.NilMember, &schema{Type: "boolean", Const: json.RawMessage("true")}}
		for _, m := range ts.object(t).members {
			if m.attribute != nil {
				s.add(m.name, ts.attributeSchema(m.attribute), m.attribute.Required)
			} else if m.role == asText && t.Content == nil {
				marker = property{m.name, &schema{Type: "null"}}
			}
		}
		s.add(marker.name, marker.schema, true)
		return s
	})
}
