package schema

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// Types is a set of JSON types.
type Types uint8

// The JSON types.
const (
	Object Types = 1 << iota
	Array
	String
	Integer
	Number
	Boolean
	Null
	AnyType = Null<<1 - 1
)

var typeNames = [...]string{"object", "array", "string", "integer", "number", "boolean", "null"}

func typeNamed(name string) Types {
	if i := slices.Index(typeNames[:], name); i >= 0 {
		return 1 << i
	}
	return 0
}

// TypesOf returns the types that a value of a kind may have.
func TypesOf(kind jsontree.Kind) Types {
	return [...]Types{
		jsontree.Null: Null, jsontree.Boolean: Boolean, jsontree.Number: Integer | Number,
		jsontree.String: String, jsontree.Array: Array, jsontree.Object: Object,
	}[kind]
}

// Names returns the types as the type keyword spells them.
func (t Types) Names() []string {
	if t&Number != 0 {
		t &^= Integer
	}
	var names []string
	for i, name := range typeNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Typing works out which types a schema admits, and remembers its answers.
type Typing map[*Node]Types

// Of returns the types that n admits, given its allOf, anyOf and oneOf too.
func (known Typing) Of(n *Node) Types {
	if n.Never {
		return 0
	}
	types := n.Types
	if types == 0 {
		types = AnyType
	} else if types&Number != 0 {
		types |= Integer
	}
	if n.Name != "" {
		if t, ok := known[n]; ok {
			return t
		}
		known[n] = types // A reference back to n gets this answer.
	}
	for _, part := range n.Each(AllOf) {
		types &= known.Of(part)
	}
	for _, union := range [...]Keyword{AnyOf, OneOf} {
		if n.Sub(union) == nil {
			continue
		}
		var either Types
		for _, branch := range n.Each(union) {
			either |= known.Of(branch)
		}
		types &= either
	}
	if n.Name != "" {
		known[n] = types
	}
	return types
}

// MaxDigits bounds both the length and the exponent of a number. Numbers are
// compared exactly, which takes time and memory in proportion to either.
const MaxDigits = 400

// SaneNumber reports whether a JSON number is within MaxDigits.
func SaneNumber(number []byte) bool {
	if len(number) > MaxDigits {
		return false
	}
	e := bytes.IndexAny(number, "eE")
	if e < 0 {
		return true
	}
	exponent, err := strconv.Atoi(string(number[e+1:]))
	return err == nil && -MaxDigits <= exponent && exponent <= MaxDigits
}
