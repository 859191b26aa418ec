// Package dom reads the XML files of a description into trees that remember
// their positions and namespace prefixes. It fetches nothing.
package dom

import (
	"encoding/xml"
	"fmt"
	"iter"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping/internal/fileset"
)

// XMLNamespace is the namespace of the prefix xml, which needs no declaration.
const XMLNamespace = "http://www.w3.org/XML/1998/namespace"

// A Node is an element. A nil Node has no attributes, children or text.
type Node struct {
	Name     xml.Name
	Children []*Node
	File     *File

	parent     *Node
	line       int
	attributes map[string]string
	prefixes   map[string]string
	// text is the character data before the first child, and tail that after the end tag.
	text, tail []byte
}

// Lookup returns an attribute as it is written, by its [Expanded] name.
func (n *Node) Lookup(attribute string) (value string, ok bool) {
	if n != nil {
		value, ok = n.attributes[attribute]
	}
	return value, ok
}

// Get returns an attribute without the space around it, or "".
func (n *Node) Get(attribute string) string {
	value, _ := n.Lookup(attribute)
	return strings.TrimSpace(value)
}

// Is reports whether a boolean attribute is true.
func (n *Node) Is(attribute string) bool {
	return n.Get(attribute) == "true" || n.Get(attribute) == "1"
}

// All yields the children that have a name.
func (n *Node) All(space, local string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n == nil {
			return
		}
		for _, child := range n.Children {
			if child.Name == (xml.Name{Space: space, Local: local}) && !yield(child) {
				return
			}
		}
	}
}

// First returns the first child that has a name, or nil.
func (n *Node) First(space, local string) *Node {
	for child := range n.All(space, local) {
		return child
	}
	return nil
}

// Text returns all the text within n, with single spaces between its words.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return strings.Join(strings.Fields(string(n.appendText(nil))), " ")
}

func (n *Node) appendText(out []byte) []byte {
	out = append(out, n.text...)
	for _, child := range n.Children {
		out = append(child.appendText(out), child.tail...)
	}
	return out
}

// Resolve expands a name such as "tns:Order" by the prefixes in scope at n.
func (n *Node) Resolve(qualified string) (xml.Name, error) {
	prefix, local, prefixed := strings.Cut(qualified, ":")
	if !prefixed {
		prefix, local = "", qualified
	}
	if prefix == "xml" {
		return xml.Name{Space: XMLNamespace, Local: local}, nil
	}
	for at := n; at != nil; at = at.parent {
		if space, ok := at.prefixes[prefix]; ok {
			return xml.Name{Space: space, Local: local}, nil
		}
	}
	if prefixed {
		return xml.Name{}, n.Errorf("the prefix of %.100q is not declared", qualified)
	}
	return xml.Name{Local: local}, nil
}

// Position says where n starts, as "line 12" or "types.xsd, line 12".
func (n *Node) Position() string { return fileset.Position(n.File.Name, n.line) }

// Errorf returns an error that starts with n's position.
func (n *Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", n.Position(), fmt.Errorf(format, args...))
}

// Expanded writes a name as "{namespace}local", or "local" if it has no namespace.
func Expanded(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return "{" + name.Space + "}" + name.Local
}
