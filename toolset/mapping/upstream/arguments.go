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

	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
)

// visitCost is the size that following even an empty branch counts for.
const visitCost = 256

// arguments are what a schema says about the members of an object, however it is composed.
type arguments struct {
	properties *node
	required   map[string]bool
	// additional is nil unless further arguments are expressly accepted.
	additional *node
	// conditional reports that the schema says more than this can.
	conditional bool
}

var errNoObject = errors.New("it must describe an object")

// arguments flattens a converted schema. The result accepts at least what the
// schema does of the arguments that it names.
func (c *converter) arguments(n *node, depth int) (*arguments, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("its references go more than %d deep", maxDepth)
	}
	if err := c.spend(visitCost + len(n.json())); err != nil {
		return nil, err
	}
	if !admitsObject(n) {
		return nil, errNoObject
	}
	a := ownArguments(n)
	parts := n.get("allOf").list()
	if name, ok := strings.CutPrefix(n.get("$ref").text(), definitionPrefix); ok {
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
		more, err := c.either(branches, depth+1)
		if err != nil {
			return nil, err
		}
		c.merge(a, more)
	}
	return a, nil
}

func admitsObject(n *node) bool {
	types := n.get("type")
	isObject := func(name *node) bool { return name.text() == "object" }
	return !n.is('f') && (types == nil || isObject(types) || slices.ContainsFunc(types.list(), isObject))
}

func ownArguments(n *node) *arguments {
	a := &arguments{properties: newObject(), required: make(map[string]bool)}
	for name, property := range n.get("properties").all {
		a.properties.set(name, property)
	}
	for _, name := range n.get("required").list() {
		a.required[name.text()] = true
	}
	if rest := cmp.Or(n.get("additionalProperties"), n.get("unevaluatedProperties")); !rest.is('f') {
		a.additional = rest
	}
	if n.get("patternProperties") != nil {
		a.additional = newObject()
	}
	a.conditional = slices.ContainsFunc([]string{"not", "dependentRequired", "patternProperties", "minProperties", "maxProperties"},
		func(key string) bool { return n.get(key) != nil })
	return a
}

// alternatives returns the sets of schemas of which one must hold.
func alternatives(n *node) [][]*node {
	sets := [][]*node{n.get("anyOf").list(), n.get("oneOf").list()}
	if n.get("if") != nil {
		sets = append(sets, []*node{cmp.Or(n.get("then"), newObject()), cmp.Or(n.get("else"), newObject())})
	}
	for _, dependent := range n.get("dependentSchemas").all {
		sets = append(sets, []*node{dependent, newObject()})
	}
	return slices.DeleteFunc(sets, func(set []*node) bool { return len(set) == 0 })
}

// either offers the arguments of every branch, and requires those that all do.
func (c *converter) either(branches []*node, depth int) (*arguments, error) {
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
		for name, property := range b.properties.all {
			a.properties.set(name, c.combine("anyOf", a.properties.get(name), property))
		}
		maps.DeleteFunc(a.required, func(name string, _ bool) bool { return !b.required[name] })
		a.additional, a.conditional = c.combine("anyOf", a.additional, b.additional), true
	}
	if a == nil {
		return nil, errNoObject
	}
	return a, nil
}

// merge adds to a what b says of the same object.
func (c *converter) merge(a, b *arguments) {
	for name, property := range b.properties.all {
		a.properties.set(name, c.combine("allOf", a.properties.get(name), property))
	}
	maps.Copy(a.required, b.required)
	a.additional, a.conditional = c.combine("allOf", a.additional, b.additional), a.conditional || b.conditional
}

// combine joins two schemas, either of which may be nil.
func (c *converter) combine(keyword string, a, b *node) *node {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	first, second := a.json(), b.json()
	_ = c.spend(len(first) + len(second)) // The next branch, if there is one, fails.
	if bytes.Equal(first, second) {
		return a
	}
	if joined := a.get(keyword); joined != nil && len(a.names) == 1 {
		return newObject().set(keyword, newList(append(slices.Clip(joined.items), b)...))
	}
	return newObject().set(keyword, newList(a, b))
}

// input writes the arguments as an endpoint's Input and Aliases.
func (a *arguments) input() (json.RawMessage, map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(a.required)) {
		a.properties.set(name, cmp.Or(a.properties.get(name), newObject()))
	}
	claims := make([]alias.Claim, len(a.properties.names))
	assigned := make([]string, len(claims))
	for i, original := range a.properties.names {
		claims[i] = alias.Claim{Wire: original, Place: "argument", Name: &assigned[i]}
	}
	slices.SortFunc(claims, func(a, b alias.Claim) int { return cmp.Compare(a.Wire, b.Wire) })
	alias.Assign(claims, make(map[string]bool))

	properties, required, aliases := newObject(), newList(), make(map[string]string)
	for i, original := range a.properties.names {
		name := assigned[i]
		if name != original {
			aliases[name] = original
		}
		properties.set(name, a.properties.get(original))
		if a.required[original] {
			required.items = append(required.items, newText(name))
		}
	}
	root := newObject().set("type", newText("object")).set("properties", properties)
	if len(required.items) > 0 {
		root.set("required", required)
	}
	if a.additional != nil {
		root.set("additionalProperties", a.additional)
	}
	if len(aliases) == 0 {
		aliases = nil
	}
	return root.json(), aliases
}
