package wsdl

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

func isEncoded(extension *dom.Node) bool { return extension.Get("use") == "encoded" }

// using returns the reader for what a soap:body, soap:header or soap:fault binds.
func (r callReader) using(extension *dom.Node) callReader {
	if isEncoded(extension) {
		r.schemas = r.schemas.Encoded()
	}
	return r
}

// encoding returns the one by which any of an operation's messages is encoded, or "".
func (r callReader) encoding(concrete *dom.Node) (soap.Encoding, error) {
	for _, message := range concrete.Children {
		for _, extension := range envelopeOf(message).Children {
			if !isEncoded(extension) {
				continue
			}
			styles := extension.Get("encodingStyle")
			switch {
			case strings.Contains(styles, strings.TrimSuffix(string(soap.Encoding11), "/")):
				return soap.Encoding11, nil
			case strings.Contains(styles, "/soap-encoding"), styles == "" && r.soap == soap12Namespace:
				return soap.Encoding12, nil
			case styles == "":
				return soap.Encoding11, nil
			}
			return "", extension.Errorf("the encodingStyle %.200q is not SOAP's own", styles)
		}
	}
	return "", nil
}

// inParameterOrder sorts a request's parts as the procedure takes them, since some services go by position.
func inParameterOrder(parts []*dom.Node, order string) {
	places := map[string]int{}
	for i, name := range slices.Backward(strings.Fields(order)) {
		places[name] = i - len(order) // Before those that are not listed.
	}
	slices.SortStableFunc(parts, func(a, b *dom.Node) int { return cmp.Compare(places[a.Get("name")], places[b.Get("name")]) })
}

// takesNull reports whether an encoded request's part may be null, which WSDL has no way
// to say. Toolkits give a simple part one of the encoding's types if it may.
func takesNull(t *xsd.Type) bool {
	return t.Dimensions == 0 && (t.Simple == nil || soap.IsEncoding(t.Name.Space))
}

func isCollection(t *xsd.Type) bool { return t.Dimensions > 0 || t.Map }

// encodedID is modelID for an array, a map, or a bare value whose type is named in XML.
func (ts *types) encodedID(t *xsd.Type) string {
	id := ts.id(t)
	if ts.models[id] != nil {
		return id
	}
	model := &soap.Type{Name: ts.xmlName(dom.Expanded(t.Name)), Encoded: t.Encoded, Dimensions: t.Dimensions, Map: t.Map}
	ts.models[id] = model
	switch {
	case t.Any:
		model.Value = soap.Any
	case t.Dimensions > 0:
		ts.pending = append(ts.pending, func() {
			model.Content = new(ts.particleModel(t.Content, ts.object(t)))
			if item := elementType(t.Content.Element); !ts.isObject(item) { // Even a literal array names its items' type.
				model.Content.Element.Type = ts.encodedID(item)
			}
		})
	case !t.Map:
		model.Value, model.List = textKind(t.Simple), t.Simple.Item != nil
		model.Name = cmp.Or(model.Name, ts.xmlName(dom.Expanded(xml.Name{Space: xsd.Namespace, Local: cmp.Or(t.Simple.Builtin, "string")})))
	}
	return id
}

// collectionSchema describes an array or a map.
func (ts *types) collectionSchema(t *xsd.Type) *schema {
	if t.Map {
		return &schema{Type: "object", Description: "Any keys, with any values.", Additional: new(true)}
	}
	s := ts.elementSchema(t.Content.Element)
	for range t.Dimensions {
		s = &schema{Type: "array", Items: s}
	}
	if t.Dimensions > 1 {
		s.describe("The arrays at each level have one length.")
	}
	return documented(t.Doc, s)
}
