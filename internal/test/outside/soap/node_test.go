package soap_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"strings"
)

// A node is an XML element that remembers how it was written.
type node struct {
	xml.StartElement
	children []*node
	text     string
	source   string
	// inherited and scope map prefixes to namespaces, around the element and within it.
	inherited, scope map[string]string
}

func parse(data []byte) (*node, error) {
	dec := xml.NewDecoder(bytes.NewReader(data))
	open, starts := []*node{{scope: map[string]string{}}}, []int64{0}
	for {
		offset, top := dec.InputOffset(), len(open)-1
		token, err := dec.Token()
		if errors.Is(err, io.EOF) && len(open[0].children) == 1 {
			return open[0].children[0], nil
		} else if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			n := &node{StartElement: token.Copy(), inherited: maps.Clone(open[top].scope), scope: maps.Clone(open[top].scope)}
			for _, a := range token.Attr {
				if a.Name.Space == "xmlns" || a.Name == (xml.Name{Local: "xmlns"}) {
					prefix := strings.TrimPrefix(a.Name.Local, "xmlns")
					n.scope[prefix] = a.Value
					delete(n.inherited, prefix)
				}
			}
			open[top].children = append(open[top].children, n)
			open, starts = append(open, n), append(starts, offset)
		case xml.CharData:
			open[top].text += string(token)
		case xml.EndElement:
			open[top].source = string(data[starts[top]:dec.InputOffset()])
			open, starts = open[:top], starts[:top]
		}
	}
}

func (n *node) attr(name string) string {
	for _, a := range n.Attr {
		if a.Name == (xml.Name{Local: name}) {
			return a.Value
		}
	}
	return ""
}

// ref reads an attribute that holds a qualified name.
func (n *node) ref(attr string) xml.Name {
	prefix, local, ok := strings.Cut(n.attr(attr), ":")
	if !ok {
		prefix, local = "", prefix
	}
	return xml.Name{Space: n.scope[prefix], Local: local}
}

// all returns the children that have a local name.
func (n *node) all(local string) []*node {
	return slices.DeleteFunc(slices.Clone(n.children), func(c *node) bool { return c.Name.Local != local })
}

// first is like all, but returns one child, which is empty if there is none.
func (n *node) first(local string) *node { return append(n.all(local), &node{})[0] }

// named is like first, for the child with a name attribute.
func (n *node) named(local, name string) *node {
	for _, c := range n.all(local) {
		if c.attr("name") == name {
			return c
		}
	}
	return &node{}
}

// standalone returns the element as a document, with the namespaces that it inherits.
func (n *node) standalone() string {
	var declarations strings.Builder
	for prefix, space := range n.inherited {
		fmt.Fprintf(&declarations, ` %s="%s"`, strings.TrimSuffix("xmlns:"+prefix, ":"), html.EscapeString(space))
	}
	end := strings.IndexAny(n.source, " \t\r\n/>")
	return n.source[:end] + declarations.String() + n.source[end:]
}

// values returns the text and the attribute values of the element and all within it.
func (n *node) values() []string {
	values := []string{n.text}
	for _, a := range n.Attr {
		values = append(values, a.Value)
	}
	for _, c := range n.children {
		values = append(values, c.values()...)
	}
	return values
}
