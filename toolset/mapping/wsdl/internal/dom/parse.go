package dom

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

const isHTML = "this is an HTML page: save the XML itself, which many services give at their address with ?wsdl added"

func (s *Files) parse(f *File, text string) (*Node, error) {
	// Both are counted before they are read, since each then takes hundreds of bytes.
	s.elements += strings.Count(text, "<") - strings.Count(text, "</")
	if s.attributes += strings.Count(text, "="); s.elements > maxElements || s.attributes > maxAttributes {
		return nil, fmt.Errorf("the description has more than %d elements or %d attributes", maxElements, maxAttributes)
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, by whatever label.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	document := &Node{File: f}
	open, depth := document, 0
	for {
		line, _ := decoder.InputPos()
		here := Node{File: f, line: line}
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			here.line, err = syntax.Line, errors.New(syntax.Msg)
		}
		if err != nil {
			return nil, here.Errorf("the XML is not well formed: %.200s", err)
		}
		switch token := token.(type) {
		case xml.Directive:
			if strings.HasPrefix(strings.ToLower(string(token)), "doctype html") {
				return nil, here.Errorf(isHTML)
			}
			return nil, here.Errorf("the XML is not well formed: only one DOCTYPE may stand before the root element, and no other declaration")
		case xml.StartElement:
			depth++
			switch {
			case depth == 1 && strings.EqualFold(token.Name.Local, "html"):
				return nil, here.Errorf(isHTML)
			case depth == 1 && len(document.Children) > 0:
				return nil, here.Errorf("a second root element follows the first: keep each document in a file of its own")
			case depth > jsontree.MaxDocumentDepth:
				return nil, here.Errorf("the description nests more than %d deep", jsontree.MaxDocumentDepth)
			}
			open = open.add(token, line)
		case xml.EndElement:
			open, depth = open.parent, depth-1
		case xml.CharData:
			if last := len(open.Children) - 1; last >= 0 {
				open.Children[last].tail = append(open.Children[last].tail, token...)
			} else {
				open.text = append(open.text, token...)
			}
		}
	}
	if len(document.Children) == 0 {
		return nil, fmt.Errorf("%s is not XML: it holds no element", f.title())
	}
	return document.Children[0], nil
}

func (n *Node) add(start xml.StartElement, line int) *Node {
	child := &Node{Name: start.Name, File: n.File, parent: n, line: line}
	for _, a := range start.Attr {
		switch {
		case a.Name.Space == "xmlns":
			put(&child.prefixes, a.Name.Local, a.Value)
		case a.Name == xml.Name{Local: "xmlns"}:
			put(&child.prefixes, "", a.Value)
		default:
			put(&child.attributes, Expanded(a.Name), a.Value)
		}
	}
	n.Children = append(n.Children, child)
	return child
}

func put(m *map[string]string, key, value string) {
	if *m == nil {
		*m = make(map[string]string)
	}
	(*m)[key] = value
}
