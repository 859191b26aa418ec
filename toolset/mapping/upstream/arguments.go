package upstream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
)

// visitCost is what following a branch counts towards maxSchema, even if the branch is empty.
const visitCost = 256

// arguments are what a schema says about the members of an object, however it is composed.
type arguments struct {
	properties *node
	required   map[string]bool
	// additional is nil unless further arguments are expressly accepted.
	additional *node
	// described reports that the schema lists its properties, if none, or expressly accepts no others.
	described bool
	// conditional reports that the schema says more than this can.
	conditional bool
}

var errNoObject = errors.New("it must describe an object")

// arguments flattens a converted schema. The result accepts at least what the
// schema does of the arguments that it names.
func (c *converter) arguments(n *node, depth int) (*arguments, error) {
	if depth > jsontree.MaxDocumentDepth {
		return nil, fmt.Errorf("its references go more than %d deep", jsontree.MaxDocumentDepth)
	}
	if err := c.spend(visitCost + len(n.JSON())); err != nil {
		return nil, err
	}
	if !admitsObject(n) {
		return nil, errNoObject
	}
	a := ownArguments(n)
	parts := n.Get("allOf").Items()
	if name, ok := strings.CutPrefix(n.Get("$ref").Str(), definitionPrefix); ok {
		parts = append(slices.Clip(parts), c.definitions[name])
	}
	for _, part := range parts {
		more, err := c.arguments(part, depth+1)
		if err != nil {
			return nil, err
		}
		c.merge(a, more)
	}
	for _, branches := range alternatives(n) {
		more, err := c.union(branches, depth+1)
		if err != nil {
			return nil, err
		}
		c.merge(a, more)
	}
	return a, nil
}

func admitsObject(n *node) bool {
	types := n.Get("type")
	isObject := func(name *node) bool { return name.Str() == "object" }
	return !n.IsBool(false) && (types == nil || isObject(types) || slices.ContainsFunc(types.Items(), isObject))
}

func newArguments() *arguments {
	return &arguments{properties: jsontree.NewObject(), required: make(map[string]bool)}
}

func ownArguments(n *node) *arguments {
	a := newArguments()
	for name, property := range n.Get("properties").Members {
		a.properties.Set(name, property)
	}
	for _, name := range n.Get("required").Items() {
		a.required[name.Str()] = true
	}
	rest := cmp.Or(n.Get("additionalProperties"), n.Get("unevaluatedProperties"))
	if a.described = n.Has("properties") || rest != nil; !rest.IsBool(false) {
		a.additional = rest
	}
	if n.Get("patternProperties") != nil {
		a.additional = jsontree.NewObject()
	}
	a.conditional = slices.ContainsFunc([]string{"not", "dependentRequired", "patternProperties", "minProperties", "maxProperties"},
		func(key string) bool { return n.Get(key) != nil })
	return a
}

// alternatives returns the sets of schemas of which one must hold.
func alternatives(n *node) [][]*node {
	sets := [][]*node{n.Get("anyOf").Items(), n.Get("oneOf").Items()}
	if n.Get("if") != nil {
		sets = append(sets, []*node{cmp.Or(n.Get("then"), jsontree.NewObject()), cmp.Or(n.Get("else"), jsontree.NewObject())})
	}
	for _, dependent := range n.Get("dependentSchemas").Members {
		sets = append(sets, []*node{dependent, jsontree.NewObject()})
	}
	return slices.DeleteFunc(sets, func(set []*node) bool { return len(set) == 0 })
}

// union accepts the arguments of every branch, and requires those that all do.
func (c *converter) union(branches []*node, depth int) (*arguments, error) {
	var a *arguments
	for _, branch := range branches {
		b, err := c.arguments(branch, depth)
		switch {
		case errors.Is(err, errNoObject):
			continue
		case err != nil:
			return nil, err
		case a == nil:
			a = b
			continue
		}
		for name, property := range b.properties.Members {
			a.properties.Set(name, c.combine("anyOf", a.properties.Get(name), property))
		}
		maps.DeleteFunc(a.required, func(name string, _ bool) bool { return !b.required[name] })
		a.additional, a.conditional = c.combine("anyOf", a.additional, b.additional), true
		a.described = a.described || b.described
	}
	if a == nil {
		return nil, errNoObject
	}
	return a, nil
}

// merge adds to a what b says of the same object.
func (c *converter) merge(a, b *arguments) {
	for name, property := range b.properties.Members {
		a.properties.Set(name, c.combine("allOf", a.properties.Get(name), property))
	}
	maps.Copy(a.required, b.required)
	a.additional, a.conditional = c.combine("allOf", a.additional, b.additional), a.conditional || b.conditional
	a.described = a.described || b.described
}

// combine joins two schemas, either of which may be nil.
func (c *converter) combine(keyword string, a, b *node) *node {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	first, second := a.JSON(), b.JSON()
	_ = c.spend(len(first) + len(second)) // The next branch, if there is one, fails.
	if bytes.Equal(first, second) {
		return a
	}
	if joined := a.Get(keyword); joined != nil && len(a.Keys) == 1 {
		return jsontree.NewObject().Set(keyword, jsontree.NewArray(append(slices.Clip(joined.Children), b)...))
	}
	return jsontree.NewObject().Set(keyword, jsontree.NewArray(a, b))
}

// input writes the arguments as an endpoint's Input and Aliases.
func (a *arguments) input() (json.RawMessage, map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(a.required)) {
		a.properties.Set(name, cmp.Or(a.properties.Get(name), jsontree.NewObject()))
	}
	claims := make([]alias.Claim, len(a.properties.Keys))
	assigned := make([]string, len(claims))
	for i, original := range a.properties.Keys {
		claims[i] = alias.Claim{Wire: original, Place: "argument", Name: &assigned[i]}
	}
	slices.SortFunc(claims, func(a, b alias.Claim) int { return cmp.Compare(a.Wire, b.Wire) })
	aliases := alias.Assign(claims, make(map[string]bool))

	properties, required := jsontree.NewObject(), jsontree.NewArray()
	for i, original := range a.properties.Keys {
		name := assigned[i]
		properties.Set(name, a.properties.Get(original))
		if a.required[original] {
			required.Children = append(required.Children, jsontree.NewString(name))
		}
	}
	root := jsontree.NewObject().Set("type", jsontree.NewString("object")).Set("properties", properties)
	if len(required.Children) > 0 {
		root.Set("required", required)
	}
	if a.additional != nil {
		root.Set("additionalProperties", a.additional)
	}
	return root.JSON(), aliases
}
