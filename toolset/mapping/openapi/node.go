package openapi

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/fileset"
)

type kind = document.Kind

const (
	null    = document.Null
	boolean = document.Boolean
	number  = document.Number
	text    = document.Text
	array   = document.Array
	object  = document.Object
)

// A node is a JSON value that remembers its order, its digits and its place in
// a file. A nil node is an absent value, and every reading method accepts it.
type node struct {
	kind kind
	// text is a scalar as it was written. A YAML number may not be valid JSON.
	text string
	// values are an array's items, or an object's values in the order of keys.
	keys   []string
	values []*node
	index  map[string]int

	// key is the name under which the node stands in its parent.
	key    string
	parent *node
	file   *file
	line   int
}

// indexFrom is the size from which an object's keys are looked up in a map.
const indexFrom = 12

func newText(s string) *node         { return &node{kind: text, text: s} }
func newBool(b bool) *node           { return &node{kind: boolean, text: strconv.FormatBool(b)} }
func newArray(items ...*node) *node  { return &node{kind: array, values: items} }
func newObject() *node               { return &node{kind: object} }
func newTyped(typeName string) *node { return newObject().set("type", newText(typeName)) }

func newTexts(texts []string) *node {
	list := newArray()
	for _, s := range texts {
		list.values = append(list.values, newText(s))
	}
	return list
}

func (n *node) is(k kind) bool { return n != nil && n.kind == k }

// empty reports whether a value is absent or null, as "key:" is in YAML.
func (n *node) empty() bool { return n == nil || n.kind == null }

// str returns a scalar as it was written, so an unquoted 1.10 stays "1.10".
func (n *node) str() string {
	if n.empty() {
		return ""
	}
	return n.text
}

// isTrue accepts what people write for true, quoted or in YAML 1.1.
func (n *node) isTrue() bool {
	return strings.EqualFold(n.str(), "true") || strings.EqualFold(n.str(), "yes")
}

func (n *node) find(key string) int {
	if n.index == nil {
		return slices.Index(n.keys, key)
	}
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	if i := n.find(key); i >= 0 {
		return n.values[i]
	}
	return nil
}

func (n *node) has(key string) bool { return !n.get(key).empty() }

func (n *node) set(key string, value *node) *node {
	if i := n.find(key); i >= 0 {
		n.values[i] = value
		return n
	}
	n.keys, n.values = append(n.keys, key), append(n.values, value)
	if n.index != nil {
		n.index[key] = len(n.keys) - 1
	} else if len(n.keys) == indexFrom {
		n.index = make(map[string]int)
		for i, k := range n.keys {
			n.index[k] = i
		}
	}
	return n
}

// without returns a copy of an object that lacks the given keys.
func (n *node) without(keys ...string) *node {
	out := &node{kind: object, key: n.key, parent: n.parent, file: n.file, line: n.line}
	for key, value := range n.members() {
		if !slices.Contains(keys, key) {
			out.set(key, value)
		}
	}
	return out
}

func (n *node) members() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		if n == nil {
			return
		}
		for i, key := range n.keys {
			if !yield(key, n.values[i]) {
				return
			}
		}
	}
}

func (n *node) items() []*node {
	if !n.is(array) {
		return nil
	}
	return n.values
}

// strs returns the scalars of an array, or a lone scalar as a list of one.
func (n *node) strs() []string {
	if n.is(text) {
		return []string{n.text}
	}
	var texts []string
	for _, item := range n.items() {
		texts = append(texts, item.text)
	}
	return texts
}

func (n *node) position() string {
	return fileset.Position(cmp.Or(n.file, &file{}).name, n.line)
}

func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", n.position(), fmt.Errorf(format, args...))
}

func (n *node) json() string { return string(n.appendJSON(nil)) }

func (n *node) appendJSON(out []byte) []byte {
	switch n.kind {
	case null:
		return append(out, "null"...)
	case boolean:
		return strconv.AppendBool(out, n.isTrue())
	case number:
		digits, _ := document.JSONNumber(n.text)
		return append(out, digits...)
	case text:
		return appendQuoted(out, n.text)
	}
	brackets := "[]"
	if n.kind == object {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, value := range n.values {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == object {
			out = append(appendQuoted(out, n.keys[i]), ':')
		}
		out = value.appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // It fails only on invalid UTF-8, which it replaces.
	return out
}
