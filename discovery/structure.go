package discovery

import (
	"errors"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A position is what a JSON value means where it stands in a schema. The same
// name is a keyword in one position and a field or plain data in another.
type position int

const (
	data       position = iota // copied as it is
	subschema                  // a schema, or an array of schemas
	schemaMap                  // an object whose values are schemas
	annotation                 // removed
)

// positionOf returns the position of a keyword's value. It knows the keywords
// of JSON Schema 2020-12, and their spellings in earlier drafts.
func positionOf(keyword string) position {
	switch keyword {
	case "description", "title", "format", "examples", "$comment":
		return annotation
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
		"prefixItems", "items", "additionalItems", "contains", "unevaluatedItems",
		"additionalProperties", "propertyNames", "unevaluatedProperties", "contentSchema":
		return subschema
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions", "dependencies":
		return schemaMap
	}
	return data
}

// strip returns schema, compact and without its annotations.
func strip(schema []byte) ([]byte, error) {
	root, err := jsontree.Parse(schema, jsontree.Strict, jsontree.AnyDepth)
	if err != nil {
		return nil, errors.Unwrap(err) // A schema's lines mean nothing to the caller.
	}
	return withoutAnnotations(root, subschema).JSON(), nil
}

func withoutAnnotations(n *jsontree.Node, at position) *jsontree.Node {
	if at == data || len(n.Children) == 0 {
		return n
	}
	out := &jsontree.Node{Kind: n.Kind}
	for _, child := range n.Children {
		next := subschema
		if n.Kind == jsontree.Object && at == subschema {
			next = positionOf(child.Key)
		}
		if next != annotation {
			out.Add(child.Key, withoutAnnotations(child, next))
		}
	}
	return out
}
