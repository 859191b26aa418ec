package soap

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

const whiteSpace = " \t\r\n"

// A node is an element of a response.
type node struct {
	xml.StartElement
	parent   *node
	children []*node
	text     []byte
}

// decodedCopies is how many times over the text of a response is held.
const decodedCopies = 5

// decodeBytes returns how much memory a response takes with its nodes, their text and the JSON made of them.
func decodeBytes(body []byte) int64 {
	const perElement, perAttribute = 160, 80
	elements := bytes.Count(body, []byte("<")) - bytes.Count(body, []byte("</"))
	return decodedCopies*int64(len(body)) + perElement*int64(elements) + perAttribute*int64(bytes.Count(body, []byte("=")))
}

// parse returns the root of a document that [documentText] has returned. Its errors
// quote nothing of it.
func parse(text []byte) (*node, error) {
	dec := xml.NewDecoder(bytes.NewReader(text))
	var open *node
	for depth := 0; ; {
		token, err := dec.Token()
		if err != nil {
			line, column := dec.InputPos()
			return nil, fmt.Errorf("the response is not well-formed XML, at line %d, column %d", line, column)
		}
		switch token := token.(type) {
		case xml.Directive:
			return nil, errors.New("the response has a DOCTYPE, which SOAP forbids")
		case xml.StartElement:
			if depth++; depth > jsontree.MaxDocumentDepth {
				return nil, fmt.Errorf("the response is nested more than %d deep", jsontree.MaxDocumentDepth)
			}
			child := &node{StartElement: token, parent: open}
			if open != nil {
				open.children = append(open.children, child)
			}
			open = child
		case xml.EndElement:
			if depth--; depth == 0 {
				return open, nil
			}
			open = open.parent
		case xml.CharData:
			if open != nil {
				open.text = append(open.text, token...)
			}
		}
	}
}

// child returns the first child with a local name, or nil. So does a nil node.
func (n *node) child(local string) *node {
	if n != nil {
		for _, child := range n.children {
			if child.Name.Local == local {
				return child
			}
		}
	}
	return nil
}

// walk visits n and all below it, in the document's order.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// trimmed returns the text without the space around it. A nil node has none.
func (n *node) trimmed() string {
	if n == nil {
		return ""
	}
	return strings.Trim(string(n.text), whiteSpace)
}

// instance returns an xsi attribute.
func (n *node) instance(local string) string {
	for _, a := range n.Attr {
		if a.Name.Local == local && (a.Name.Space == instanceNS || a.Name.Space == draftInstanceNS || a.Name.Space == undeclaredInstance) {
			return strings.Trim(a.Value, whiteSpace)
		}
	}
	return ""
}

// draftInstanceNS is what the first toolkits for SOAP write.
const draftInstanceNS = "http://www.w3.org/1999/XMLSchema-instance"

// undeclaredInstance is the namespace that the decoder gives to the prefix xsi where
// a server, such as npm's soap, uses it without declaring it.
const undeclaredInstance = "xsi"

// resolve reads a QName by the prefixes in scope.
func (n *node) resolve(qname string) xml.Name {
	declaration := xml.Name{Local: "xmlns"}
	prefix, local, found := strings.Cut(qname, ":")
	if found {
		declaration = xml.Name{Space: "xmlns", Local: prefix}
	} else {
		local = qname
	}
	for ; n != nil; n = n.parent {
		for _, a := range n.Attr {
			if a.Name == declaration {
				return xml.Name{Space: a.Value, Local: local}
			}
		}
	}
	return xml.Name{Local: local}
}

// data returns the attributes that are not the machinery of XML or SOAP, nor that of
// .NET unless the type declares it.
func (n *node) data(t *Type) (attributes []xml.Attr) {
	for _, a := range n.Attr {
		switch a.Name.Space {
		case "xmlns", instanceNS, draftInstanceNS, undeclaredInstance, envelope11, envelope12, encoding11, encoding12:
		case serializationNS:
			if slices.ContainsFunc(t.Attributes, func(declared Attribute) bool { return declared.Name.split() == a.Name }) {
				attributes = append(attributes, a)
			}
		default:
			if a.Name != (xml.Name{Local: "xmlns"}) {
				attributes = append(attributes, a)
			}
		}
	}
	return attributes
}

// IsData reports whether an attribute that a type declares says something of its
// element's value, unlike those by which .NET refers to it.
func IsData(attribute xml.Name) bool { return attribute.Space != serializationNS }
