package jsontree

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Kind is one of JSON's types.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Boolean
	Number
	String
	Array
	Object
)

// A Node is a JSON value. A nil Node is an absent value, in which every method that
// looks for something finds nothing.
type Node struct {
	Kind Kind
	// Unquoted reports that a scalar was written in YAML, and neither in quotes nor as a block.
	Unquoted bool
	// Text is a string's characters, or another scalar as it was written. If that was in
	// YAML, it may not be valid JSON.
	Text string
	// Children are an array's items, or an object's values in the order of Keys. Change
	// an object only through its methods.
	Children []*Node
	Keys     []string
	index    map[string]int

	// These say where a parsed value was written, wherever else it is Set.
	Parent      *Node
	Key         string
	Index, Line int
}

// indexFrom is the size from which an object's keys are looked up in a map.
const indexFrom = 12

// NewString returns a string.
func NewString(text string) *Node { return &Node{Kind: String, Text: text} }

// NewArray returns an array of the items.
func NewArray(items ...*Node) *Node { return &Node{Kind: Array, Children: items} }

// NewObject returns an empty object.
func NewObject() *Node { return &Node{Kind: Object} }

// Is reports whether n is there, and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsBool reports whether n is that boolean.
func (n *Node) IsBool(b bool) bool { return n.Is(Boolean) && strings.EqualFold(n.Text, "true") == b }

// Empty reports whether n is absent or null.
func (n *Node) Empty() bool { return n == nil || n.Kind == Null }

// Str returns the characters of a string, and otherwise "".
func (n *Node) Str() string {
	if !n.Is(String) {
		return ""
	}
	return n.Text
}

// Scalar returns the Text of a string, a number or a boolean, and otherwise "".
func (n *Node) Scalar() string {
	if n.Empty() {
		return ""
	}
	return n.Text
}

// Items returns the items of an array.
func (n *Node) Items() []*Node {
	if !n.Is(Array) {
		return nil
	}
	return n.Children
}

// Members yields the members of an object, in order.
func (n *Node) Members(yield func(key string, value *Node) bool) {
	if n == nil {
		return
	}
	for i, key := range n.Keys {
		if !yield(key, n.Children[i]) {
			return
		}
	}
}

func (n *Node) find(key string) int {
	switch {
	case n == nil:
		return -1
	case n.index == nil:
		return slices.Index(n.Keys, key)
	}
	return n.index[key] - 1
}

// Get returns the first member with the key, or nil.
func (n *Node) Get(key string) *Node {
	if i := n.find(key); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// Has reports whether a member is there, and is not null.
func (n *Node) Has(key string) bool { return !n.Get(key).Empty() }

// At follows a JSON Pointer.
func (n *Node) At(pointer string) *Node {
	for token := range jsontext.Pointer(pointer).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(n.Items()) {
			n = n.Children[i]
		} else {
			n = n.Get(token)
		}
	}
	return n
}

// Set replaces a member, or adds it at the end. It returns n.
func (n *Node) Set(key string, value *Node) *Node {
	if i := n.find(key); i >= 0 {
		n.Children[i] = value
	} else {
		n.push(key, value)
	}
	return n
}

// Take removes a member and returns it, or nil if there is none.
func (n *Node) Take(key string) *Node {
	i := n.find(key)
	if i < 0 {
		return nil
	}
	value := n.Children[i]
	n.Children, n.Keys, n.index = slices.Delete(n.Children, i, i+1), slices.Delete(n.Keys, i, i+1), nil
	return value
}

// Add is for parsers. It makes n the Parent of a further item or member, whose key may be a repeat.
func (n *Node) Add(key string, child *Node) {
	child.Parent, child.Key, child.Index = n, key, len(n.Children)
	n.push(key, child)
}

func (n *Node) push(key string, child *Node) {
	if n.Children = append(n.Children, child); n.Kind != Object {
		return
	}
	n.Keys = append(n.Keys, key)
	from := len(n.Keys) - 1
	if n.index == nil && len(n.Keys) >= indexFrom {
		n.index, from = map[string]int{}, 0
	}
	for i := from; n.index != nil && i < len(n.Keys); i++ {
		n.index[n.Keys[i]] = cmp.Or(n.index[n.Keys[i]], i+1) // From 1, so that 0 is none.
	}
}

// Without returns a copy of an object that lacks the keys, and has no key twice.
func (n *Node) Without(keys ...string) *Node {
	out := &Node{Kind: Object, Parent: n.Parent, Key: n.Key, Index: n.Index, Line: n.Line}
	for key, value := range n.Members {
		if !slices.Contains(keys, key) {
			out.Set(key, value)
		}
	}
	return out
}

// JSON returns n as compact JSON.
func (n *Node) JSON() []byte { return n.appendJSON(nil) }

func (n *Node) appendJSON(out []byte) []byte {
	switch n.Kind {
	case Null:
		return append(out, "null"...)
	case Boolean:
		return strconv.AppendBool(out, n.IsBool(true))
	case Number:
		digits, _ := JSONNumber(n.Text)
		return append(out, digits...)
	case String:
		return AppendString(out, n.Text)
	case Array:
		out = append(out, '[')
		for _, item := range n.Children {
			out = append(item.appendJSON(out), ',')
		}
		return AppendClose(out, ']')
	}
	out = append(out, '{')
	for i, key := range n.Keys {
		out = append(n.Children[i].appendJSON(append(AppendString(out, key), ':')), ',')
	}
	return AppendClose(out, '}')
}

var yamlDecimal = regexp.MustCompile(`^(?:\+|(-))?0*([0-9]*)(?:(\.[0-9]+)|\.)?([eE][-+]?[0-9]+)?$`)

// JSONNumber respells a YAML number, such as +1, .5 or 0x1F, without rounding it.
func JSONNumber(s string) (string, bool) {
	s = strings.ReplaceAll(s, "_", "")
	mantissa, _, _ := strings.Cut(strings.ToLower(s), "e")
	if m := yamlDecimal.FindStringSubmatch(s); m != nil && strings.ContainsAny(mantissa, "0123456789") {
		return m[1] + cmp.Or(m[2], "0") + m[3] + m[4], true
	}
	if i, ok := new(big.Int).SetString(s, 0); ok {
		return i.String(), true
	}
	return "", false
}
