package openapi

import "slices"

// An outline is what a source schema says of a value as a whole, with its
// references followed and its allOf opened.
type outline struct {
	// parts all apply to the value.
	parts []*node
	// types are the types that they allow, apart from null. None means any.
	types []string
}

func (c *converter) outline(schema *node) outline {
	var o outline
	seen := make(map[*node]bool)
	var visit func(n *node, depth int)
	visit = func(n *node, depth int) {
		if !n.is(object) || seen[n] {
			return
		}
		if depth > maxDepth {
			c.fail(tooDeep(n))
			return
		}
		seen[n] = true
		c.expanded += len(n.keys)
		if ref := n.get("$ref"); ref != nil {
			target, err := c.resolve(ref)
			c.fail(err)
			visit(c.inherited(target, n), depth+1)
		}
		if c.hidesSiblings(n) {
			n = n.without("allOf", "anyOf", "oneOf", "type", "properties", "required", "additionalProperties")
		}
		for _, part := range n.get("allOf").items() {
			visit(part, depth+1)
		}
		o.parts = append(o.parts, n)
		if o.types == nil {
			o.types = slices.DeleteFunc(n.get("type").strs(), func(name string) bool { return name == "null" })
		}
	}
	visit(schema, 0)
	return o
}

func (o outline) has(key string) bool {
	return slices.ContainsFunc(o.parts, func(part *node) bool { return part.has(key) })
}

// is reports whether the value can only be of the given type.
func (o outline) is(typeName string) bool {
	if len(o.types) == 0 {
		return typeName == "object" && o.has("properties") || typeName == "array" && o.has("items")
	}
	return len(o.types) == 1 && o.types[0] == typeName
}

// flat reports whether the value is an object whose fields can be arguments.
func (o outline) flat() bool {
	return o.is("object") && !o.has("oneOf") && !o.has("anyOf") &&
		(len(o.properties().keys) > 0 || o.additional().is(boolean) && !o.additional().isTrue())
}

// properties maps each property to the list of schemas that it must satisfy.
func (o outline) properties() *node {
	properties := newObject()
	for _, part := range o.parts {
		for name, schema := range part.get("properties").members() {
			if !isExtension(name) || schema.is(object) {
				properties.set(name, newArray(append(properties.get(name).items(), schema)...))
			}
		}
	}
	return properties
}

// additional returns the schema of the properties that have none of their own,
// or nil if the parts do not speak of them.
func (o outline) additional() *node {
	if o.has("patternProperties") {
		return newBool(true)
	}
	var additional *node
	for _, part := range o.parts {
		for _, key := range []string{"additionalProperties", "unevaluatedProperties"} {
			switch stated := part.get(key); {
			case stated.is(boolean) && !stated.isTrue():
				return stated
			case stated.is(object), stated.is(boolean) && additional == nil:
				additional = stated
			}
		}
	}
	return additional
}

func (c *converter) readOnly(schema *node) bool {
	return slices.ContainsFunc(c.outline(schema).parts, func(part *node) bool { return part.get("readOnly").isTrue() })
}

// alternatives returns the parts of a schema and of every branch of its unions,
// and those of its items as well if asked.
func (c *converter) alternatives(schema *node, withItems bool) outline {
	var all outline
	seen := make(map[*node]bool)
	for queue := []*node{schema}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, part := range c.outline(queue[0]).parts {
			all.parts, queue = append(all.parts, part), append(queue, branches(part)...)
			if withItems {
				queue = append(queue, part.get("items"))
			}
		}
	}
	return all
}

// combine joins converted schemas under allOf or anyOf, if several differ.
func combine(keyword string, schemas []*node) *node {
	distinct := newObject()
	for _, schema := range schemas {
		distinct.set(schema.json(), schema)
	}
	switch len(distinct.values) {
	case 0:
		return newObject()
	case 1:
		return distinct.values[0]
	}
	return newObject().set(keyword, newArray(distinct.values...))
}
