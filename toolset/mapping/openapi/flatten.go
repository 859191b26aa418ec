package openapi

import (
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A flatSchema is what a source schema says of a value as a whole, with its
// references followed and its allOf opened.
type flatSchema struct {
	// parts all apply to the value.
	parts []*node
	// types are the types that they allow, apart from null. None means any.
	types []string
}

func (c *converter) flatten(schema *node) flatSchema {
	var o flatSchema
	seen := make(map[*node]bool)
	var visit func(n *node, depth int)
	visit = func(n *node, depth int) {
		if !n.Is(jsontree.Object) || seen[n] {
			return
		}
		if depth > jsontree.MaxDocumentDepth {
			c.fail(tooDeep(n))
			return
		}
		seen[n] = true
		c.expanded += len(n.Keys)
		if ref := n.Get("$ref"); ref != nil {
			target, err := c.resolve(ref)
			c.fail(err)
			visit(c.inherited(target, n), depth+1)
		}
		if c.hidesSiblings(n) {
			n = n.Without("allOf", "anyOf", "oneOf", "type", "properties", "required", "additionalProperties")
		}
		for _, part := range n.Get("allOf").Items() {
			visit(part, depth+1)
		}
		o.parts = append(o.parts, n)
		if o.types == nil {
			o.types = slices.DeleteFunc(stringsOf(n.Get("type")), func(name string) bool { return name == "null" })
		}
	}
	visit(schema, 0)
	return o
}

func (o flatSchema) has(key string) bool {
	return slices.ContainsFunc(o.parts, func(part *node) bool { return part.Has(key) })
}

// is reports whether the value can only be of the given type.
func (o flatSchema) is(typeName string) bool {
	if len(o.types) == 0 {
		return typeName == "object" && o.has("properties") || typeName == "array" && o.has("items")
	}
	return len(o.types) == 1 && o.types[0] == typeName
}

// hasFields reports whether the value is an object whose fields can be arguments.
func (o flatSchema) hasFields() bool {
	return o.is("object") && !o.has("oneOf") && !o.has("anyOf") &&
		(len(o.properties().Keys) > 0 || o.additional().Is(jsontree.Boolean) && !isTrue(o.additional()))
}

// properties maps each property to the list of schemas that it must satisfy.
func (o flatSchema) properties() *node {
	properties := jsontree.NewObject()
	for _, part := range o.parts {
		for name, schema := range part.Get("properties").Members {
			if !isExtension(name) || schema.Is(jsontree.Object) {
				properties.Set(name, jsontree.NewArray(append(properties.Get(name).Items(), schema)...))
			}
		}
	}
	return properties
}

// additional returns the schema of the properties that have none of their own,
// or nil if the parts do not speak of them.
func (o flatSchema) additional() *node {
	if o.has("patternProperties") {
		return newBool(true)
	}
	var additional *node
	for _, part := range o.parts {
		for _, key := range []string{"additionalProperties", "unevaluatedProperties"} {
			switch stated := part.Get(key); {
			case stated.Is(jsontree.Boolean) && !isTrue(stated):
				return stated
			case stated.Is(jsontree.Object), stated.Is(jsontree.Boolean) && additional == nil:
				additional = stated
			}
		}
	}
	return additional
}

// isOpen reports whether the parts allow members that they do not declare.
func (o flatSchema) isOpen() bool {
	additional := o.additional()
	return additional.Is(jsontree.Object) || isTrue(additional)
}

func (o flatSchema) required() (names []string) {
	for _, part := range o.parts {
		names = append(names, requiredBy(part)...)
	}
	return names
}

func (c *converter) readOnly(schema *node) bool {
	return slices.ContainsFunc(c.flatten(schema).parts, func(part *node) bool { return isTrue(part.Get("readOnly")) })
}

// alternatives returns the parts of a schema and of every branch of its unions,
// and those of its items as well if asked.
func (c *converter) alternatives(schema *node, withItems bool) flatSchema {
	var all flatSchema
	seen := make(map[*node]bool)
	for queue := []*node{schema}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, part := range c.flatten(queue[0]).parts {
			all.parts, queue = append(all.parts, part), append(queue, branches(part)...)
			if withItems {
				queue = append(queue, part.Get("items"))
			}
		}
	}
	return all
}

// combined converts a list of schemas, and combines them.
func (c *converter) combined(keyword string, sources *node) *node {
	var schemas []*node
	for _, source := range sources.Children {
		schemas = append(schemas, c.schema(source))
	}
	return combine(keyword, schemas)
}

// combine joins converted schemas under allOf or anyOf, if several differ.
func combine(keyword string, schemas []*node) *node {
	distinct := jsontree.NewObject()
	for _, schema := range schemas {
		distinct.Set(jsonOf(schema), schema)
	}
	switch len(distinct.Children) {
	case 0:
		return jsontree.NewObject()
	case 1:
		return distinct.Children[0]
	}
	return jsontree.NewObject().Set(keyword, jsontree.NewArray(distinct.Children...))
}
