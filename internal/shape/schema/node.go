// Package schema reads JSON Schemas (2020-12) into a graph that can be walked.
//
// A reference becomes an allOf edge to the definition's one node, so the graph
// has cycles, and every cycle passes through a node that has a Name. Keywords
// that 2020-12 does not define are left out. Nodes are read-only once made.
package schema

import (
	"encoding/json"
	"iter"
	"slices"
)

// A Node is one schema. The zero Node accepts everything.
type Node struct {
	// Name is set on the root of a definition.
	Name        string
	Description string
	Required    []string
	Dependents  []Dependent
	Subs        []Sub
	// Values are the remaining keywords, whose values are data.
	Values []Value
	// Refused are names that even an open object does not accept.
	Refused []string
	// XMLType is set on a schema that stands for an XML type.
	XMLType *XMLType
	// Types is zero if the schema has no type keyword.
	Types Types
	// Never marks the schema false.
	Never bool
	// Closed marks an object that accepts only the names which it, or a schema
	// applied with it, declares, unless one of those allows more.
	Closed bool
	// Reworded marks a property whose Description is a rule's, and replaces those of the schemas within it.
	Reworded bool
	// Shared marks a definition that is the same for every endpoint.
	Shared                        bool
	ReadOnly, WriteOnly, Password bool

	// recursive is set on a definition that has been parsed.
	recursive func() bool
}

// An XMLType is what XML Schema says of a type, and JSON Schema cannot.
type XMLType struct {
	// Types names the definitions of the type and of all that it derives from.
	Types []string
	// Substitutes holds, for some properties, those that each stands in for, nearest first.
	Substitutes map[string][]string
}

// Is reports whether n is a definition, or stands for that type or a subtype of it.
func (n *Node) Is(def *Node) bool {
	return n == def || n.XMLType != nil && def.XMLType != nil && slices.Contains(n.XMLType.Types, def.XMLType.Types[0])
}

// A Dependent is one entry of dependentRequired.
type Dependent struct {
	Name  string
	Needs []string
}

// A Value is a keyword with its compact JSON value.
type Value struct {
	Keyword string
	JSON    json.RawMessage
}

// A Sub is a subschema. Key is its name under a keyword that holds a map.
type Sub struct {
	Keyword Keyword
	Key     string
	Node    *Node
}

// A Keyword is one that holds subschemas.
type Keyword string

// The keywords that hold subschemas.
const (
	Properties            Keyword = "properties"
	PatternProperties     Keyword = "patternProperties"
	AdditionalProperties  Keyword = "additionalProperties"
	UnevaluatedProperties Keyword = "unevaluatedProperties"
	PropertyNames         Keyword = "propertyNames"
	PrefixItems           Keyword = "prefixItems"
	Items                 Keyword = "items"
	UnevaluatedItems      Keyword = "unevaluatedItems"
	Contains              Keyword = "contains"
	AllOf                 Keyword = "allOf"
	AnyOf                 Keyword = "anyOf"
	OneOf                 Keyword = "oneOf"
	Not                   Keyword = "not"
	If                    Keyword = "if"
	Then                  Keyword = "then"
	Else                  Keyword = "else"
	DependentSchemas      Keyword = "dependentSchemas"
)

// IsMap reports whether the keyword holds named subschemas.
func (k Keyword) IsMap() bool {
	return k == Properties || k == PatternProperties || k == DependentSchemas
}

// IsList reports whether the keyword holds a list of subschemas.
func (k Keyword) IsList() bool { return k == AllOf || k == PrefixItems || k.IsUnion() }

// IsUnion reports whether the keyword offers alternatives.
func (k Keyword) IsUnion() bool { return k == AnyOf || k == OneOf }

// IsConditional reports whether the keyword applies to some values only.
func (k Keyword) IsConditional() bool {
	return k == If || k == Then || k == Else || k == DependentSchemas
}

// InPlace reports whether the keyword applies to the same value as its schema.
func (k Keyword) InPlace() bool { return k == AllOf || k == Not || k.IsUnion() || k.IsConditional() }

// OnItems reports whether the keyword applies to the items of an array.
func (k Keyword) OnItems() bool {
	return k == Items || k == PrefixItems || k == UnevaluatedItems || k == Contains
}

// OnRest reports whether the keyword applies to members that are not declared by name.
func (k Keyword) OnRest() bool {
	return k == AdditionalProperties || k == PatternProperties || k == UnevaluatedProperties
}

// Each yields the keys and subschemas under a keyword.
func (n *Node) Each(k Keyword) iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		for _, sub := range n.Subs {
			if sub.Keyword == k && !yield(sub.Key, sub.Node) {
				return
			}
		}
	}
}

// Sub returns the first subschema under a keyword, or nil.
func (n *Node) Sub(k Keyword) *Node {
	for _, sub := range n.Each(k) {
		return sub
	}
	return nil
}

// Value returns the value of a data keyword, or nil.
func (n *Node) Value(keyword string) json.RawMessage {
	for _, v := range n.Values {
		if v.Keyword == keyword {
			return v.JSON
		}
	}
	return nil
}

// Choices returns the values that const or enum allows, or nil if there is neither.
func (n *Node) Choices() []json.RawMessage {
	if only := n.Value("const"); only != nil {
		return []json.RawMessage{only}
	}
	var choices []json.RawMessage
	if enum := n.Value("enum"); enum == nil || json.Unmarshal(enum, &choices) != nil {
		return nil
	}
	return choices
}

// Walk yields n and every node below it, each once.
func (n *Node) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		seen := map[*Node]bool{n: true}
		for stack := []*Node{n}; len(stack) > 0; {
			next := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if !yield(next) {
				return
			}
			for _, sub := range next.Subs {
				if sub.Node.Name != "" {
					if seen[sub.Node] {
						continue
					}
					seen[sub.Node] = true
				}
				stack = append(stack, sub.Node)
			}
		}
	}
}

// Recursive reports whether n is a definition that refers to itself, however
// indirectly, or has a subtype of its own somewhere inside.
func (n *Node) Recursive() bool { return n.recursive != nil && n.recursive() }

func (n *Node) recurs() bool {
	for below := range n.Walk() {
		if slices.ContainsFunc(below.Subs, func(s Sub) bool { return s.Node == n }) {
			return true
		}
	}
	if n.XMLType == nil {
		return false
	}
	// A type lists its subtypes as alternatives, which is no recurrence.
	inside := &Node{}
	for _, part := range At(n) {
		for _, property := range part.Each(Properties) {
			inside.Subs = append(inside.Subs, Sub{Node: property})
		}
	}
	for below := range inside.Walk() {
		if below.Is(n) {
			return true
		}
	}
	return false
}
