package upstream

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// A node is a JSON value that keeps its digits and the order of its members.
// Reading from a nil node finds nothing.
type node struct {
	kind    jsontext.Kind
	scalar  string // a string's text, or the literal of any other scalar
	items   []*node
	names   []string
	members map[string]*node
}

func newObject() *node             { return &node{kind: '{'} }
func newList(items ...*node) *node { return &node{kind: '[', items: items} }
func newText(text string) *node    { return &node{kind: '"', scalar: text} }

func (n *node) is(kind jsontext.Kind) bool { return n != nil && n.kind == kind }

func (n *node) text() string {
	if !n.is('"') {
		return ""
	}
	return n.scalar
}

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

func (n *node) get(name string) *node {
	if n == nil {
		return nil
	}
	return n.members[name]
}

// all yields an object's members in order.
func (n *node) all(yield func(string, *node) bool) {
	if n == nil {
		return
	}
	for _, name := range n.names {
		if !yield(name, n.members[name]) {
			return
		}
	}
}

func (n *node) set(name string, value *node) *node {
	if n.members == nil {
		n.members = make(map[string]*node)
	}
	if n.members[name] == nil {
		n.names = append(n.names, name)
	}
	n.members[name] = value
	return n
}

func (n *node) json() json.RawMessage { return n.appendTo(nil) }

func (n *node) appendTo(out []byte) []byte {
	switch n.kind {
	case '"':
		out, _ = jsontext.AppendQuote(out, n.scalar) // The decoder has made it valid UTF-8.
		return out
	case '[':
		out = append(out, '[')
		for _, item := range n.items {
			out = append(item.appendTo(out), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case '{':
		out = append(out, '{')
		for name, value := range n.all {
			out = append(value.appendTo(append(newText(name).appendTo(out), ':')), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	}
	return append(out, n.scalar...)
}
