package openapi

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/rest"
)

// This file holds the keywords whose form differs between versions, or between
// the specification and what people write.

func (c *converter) types(out, value *node) {
	var types []string
	written := []string{value.Text}
	if value.Is(jsontree.Array) {
		written = stringsOf(value)
	}
	for _, name := range written {
		switch name = strings.ToLower(name); name {
		case "string", "number", "integer", "boolean", "array", "object", "null":
		case "file", "date", "datetime", "date-time", "uuid":
			name = "string"
		case "int", "int32", "int64", "long":
			name = "integer"
		case "float", "double", "decimal":
			name = "number"
		case "bool":
			name = "boolean"
		case "any":
			return
		default:
			c.fail(errorAt(value, "%.40q is not a type: use string, number, integer, boolean, array or object", name))
		}
		types = append(types, name)
	}
	if types = unique(types); len(types) == 1 {
		out.Set("type", jsontree.NewString(types[0]))
	} else if len(types) > 1 {
		out.Set("type", newStrings(types))
	}
}

func (c *converter) enum(out, value, schema *node) {
	c.expect(value.Is(jsontree.Array), value, "enum", "a list")
	values := jsontree.NewArray()
	seen := make(map[string]bool)
	for _, item := range value.Items() {
		item = retype(item, schema)
		if encoded := jsonOf(item); !seen[encoded] {
			seen[encoded] = true
			values.Children = append(values.Children, item)
		}
	}
	out.Set("enum", values)
}

// retype reads a scalar as the one type that its schema allows. YAML turns an
// unquoted 1.10 into a number, and generators put numbers in quotes; taken
// literally, either makes an enum that no value satisfies.
func retype(value, schema *node) *node {
	types := slices.DeleteFunc(stringsOf(schema.Get("type")), func(name string) bool { return name == "null" })
	if len(types) != 1 || value.Empty() || value.Is(jsontree.Array) || value.Is(jsontree.Object) {
		return value
	}
	switch types[0] {
	case "string":
		return jsontree.NewString(value.Text)
	case "integer", "number":
		if digits, ok := jsontree.JSONNumber(value.Text); ok {
			return &node{Kind: jsontree.Number, Text: digits}
		}
	case "boolean":
		if value.Text == "true" || value.Text == "false" {
			return newBool(isTrue(value))
		}
	}
	return value
}

// bound converts a limit. Before 3.1, exclusiveMinimum is a flag on minimum.
func (c *converter) bound(out *node, key string, value, schema *node) {
	switch {
	case value.Is(jsontree.Boolean) && strings.HasPrefix(key, "exclusive"), strings.EqualFold(strings.TrimLeft(value.Text, "+-"), ".inf"):
		return
	case key == "minimum" && isTrue(schema.Get("exclusiveMinimum")):
		key = "exclusiveMinimum"
	case key == "maximum" && isTrue(schema.Get("exclusiveMaximum")):
		key = "exclusiveMaximum"
	}
	digits, _ := c.number(key, value)
	out.Set(key, digits)
}

// orNull makes a converted schema accept null.
func orNull(schema *node) *node {
	if slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"}, schema.Has) {
		outer, inner := jsontree.NewObject(), jsontree.NewObject()
		for key, value := range schema.Members {
			if !annotate(outer, key, value, nil) {
				inner.Set(key, value)
			}
		}
		return outer.Set("anyOf", jsontree.NewArray(inner, newTyped("null")))
	}
	if types := stringsOf(schema.Get("type")); len(types) > 0 && !slices.Contains(types, "null") {
		schema.Set("type", newStrings(append(types, "null")))
	}
	if enum := schema.Get("enum"); enum != nil && !slices.ContainsFunc(enum.Children, (*node).Empty) {
		enum.Children = append(enum.Children, &node{Kind: jsontree.Null})
	}
	return schema
}

// isBinary reports whether a schema describes raw bytes, in any version's words.
func isBinary(schema *node) bool {
	if types := stringsOf(schema.Get("type")); len(types) > 0 && !slices.Contains(types, "string") {
		return slices.Contains(types, "file")
	}
	if encoding := schema.Get("contentEncoding").Scalar(); encoding != "" {
		return encoding == "binary"
	}
	mediaType := schema.Get("contentMediaType").Scalar()
	return schema.Get("format").Scalar() == "binary" || mediaType != "" && !isTextual(mediaType)
}

// asBase64 makes a converted schema of bytes describe them as JSON carries them.
// Its lengths counted bytes, so they no longer hold.
func asBase64(schema *node) *node {
	schema = schema.Without("format", "minLength", "maxLength", "pattern", "examples")
	if !schema.Has("type") {
		schema.Set("type", jsontree.NewString("string"))
	}
	return schema.Set("contentEncoding", jsontree.NewString("base64"))
}

// isTextual reports whether a media type's content can be written in a JSON string.
func isTextual(mediaType string) bool {
	essence := rest.Essence(mediaType)
	subtype := essence[strings.LastIndexAny(essence, "/+")+1:]
	return strings.HasPrefix(essence, "text/") || rest.FormatOf(essence) != rest.Opaque || slices.Contains([]string{
		"xml", "sdp", "sql", "graphql", "javascript", "jwt", "jose", "toml", "csv", "x-pem-file",
		"ndjson", "x-ndjson", "jsonl", "x-jsonlines", "json-seq",
	}, subtype)
}

func isExtension(key string) bool { return strings.HasPrefix(key, "x-") }
