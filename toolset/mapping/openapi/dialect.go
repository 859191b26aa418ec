package openapi

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/internal/source/rest"
)

// This file holds the keywords whose form differs between versions, or between
// the specification and what people write.

func (c *converter) types(out, value *node) {
	var types []string
	written := []string{value.text}
	if value.is(array) {
		written = value.strs()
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
			c.fail(value.errorf("%.40q is not a type: use string, number, integer, boolean, array or object", name))
		}
		types = append(types, name)
	}
	if types = unique(types); len(types) == 1 {
		out.set("type", newText(types[0]))
	} else if len(types) > 1 {
		out.set("type", newTexts(types))
	}
}

func (c *converter) enum(out, value, schema *node) {
	c.expect(value.is(array), value, "enum", "a list")
	values := newArray()
	seen := make(map[string]bool)
	for _, item := range value.items() {
		item = retype(item, schema)
		if encoded := item.json(); !seen[encoded] {
			seen[encoded] = true
			values.values = append(values.values, item)
		}
	}
	out.set("enum", values)
}

// retype reads a scalar as the one type that its schema allows. YAML turns an
// unquoted 1.10 into a number, and generators put numbers in quotes; taken
// literally, either makes an enum that no value satisfies.
func retype(value, schema *node) *node {
	types := slices.DeleteFunc(schema.get("type").strs(), func(name string) bool { return name == "null" })
	if len(types) != 1 || value.empty() || value.is(array) || value.is(object) {
		return value
	}
	switch types[0] {
	case "string":
		return newText(value.text)
	case "integer", "number":
		if digits, ok := document.JSONNumber(value.text); ok {
			return &node{kind: number, text: digits}
		}
	case "boolean":
		if value.text == "true" || value.text == "false" {
			return newBool(value.isTrue())
		}
	}
	return value
}

// bound converts a limit. Before 3.1, exclusiveMinimum is a flag on minimum.
func (c *converter) bound(out *node, key string, value, schema *node) {
	switch {
	case value.is(boolean) && strings.HasPrefix(key, "exclusive"), strings.EqualFold(strings.TrimLeft(value.text, "+-"), ".inf"):
		return
	case key == "minimum" && schema.get("exclusiveMinimum").isTrue():
		key = "exclusiveMinimum"
	case key == "maximum" && schema.get("exclusiveMaximum").isTrue():
		key = "exclusiveMaximum"
	}
	digits, _ := c.number(key, value)
	out.set(key, digits)
}

// orNull makes a converted schema accept null.
func orNull(schema *node) *node {
	if slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"}, schema.has) {
		outer, inner := newObject(), newObject()
		for key, value := range schema.members() {
			if !annotate(outer, key, value, nil) {
				inner.set(key, value)
			}
		}
		return outer.set("anyOf", newArray(inner, newTyped("null")))
	}
	if types := schema.get("type").strs(); len(types) > 0 && !slices.Contains(types, "null") {
		schema.set("type", newTexts(append(types, "null")))
	}
	if enum := schema.get("enum"); enum != nil && !slices.ContainsFunc(enum.values, (*node).empty) {
		enum.values = append(enum.values, &node{kind: null})
	}
	return schema
}

// isBinary reports whether a schema describes raw bytes, in any version's words.
func isBinary(schema *node) bool {
	if types := schema.get("type").strs(); len(types) > 0 && !slices.Contains(types, "string") {
		return slices.Contains(types, "file")
	}
	if encoding := schema.get("contentEncoding").str(); encoding != "" {
		return encoding == "binary"
	}
	mediaType := schema.get("contentMediaType").str()
	return schema.get("format").str() == "binary" || mediaType != "" && !isTextual(mediaType)
}

// asBase64 makes a converted schema of bytes describe them as JSON carries them.
// Its lengths counted bytes, so they no longer hold.
func asBase64(schema *node) *node {
	schema = schema.without("format", "minLength", "maxLength", "pattern", "examples")
	if !schema.has("type") {
		schema.set("type", newText("string"))
	}
	return schema.set("contentEncoding", newText("base64"))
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
