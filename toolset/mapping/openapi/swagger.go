package openapi

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// swaggerBody restates 2.0's body and formData parameters as a request body of
// version 3. It returns nil if there are none.
func (d *draft) swaggerBody(parameters []*node) *node {
	consumes := d.mediaTypes("consumes")
	var fields []*node
	for _, p := range parameters {
		switch p.get("in").str() {
		case "body":
			return p.without().set("content", swaggerContent(consumes, p.get("schema")))
		case "formData":
			fields = append(fields, p)
		}
	}
	if len(fields) == 0 {
		return nil
	}

	body, properties, encodings := newObject(), newObject(), newObject()
	for _, p := range fields {
		name := p.get("name").str()
		properties.set(name, p)
		if p.get("required").isTrue() {
			body.set("required", newBool(true))
		}
		if p.get("type").str() == "array" {
			enc := collectionFormat(p)
			style := cmp.Or(enc.Style, mapping.StyleForm)
			encodings.set(name, newObject().set("style", newText(string(style))).set("explode", newBool(enc.Explode)))
		}
	}
	upload := slices.ContainsFunc(fields, func(p *node) bool { return isBinary(p) || isBinary(p.get("items")) })
	consumes = slices.DeleteFunc(consumes, func(mediaType string) bool {
		format := rest.FormatOf(mediaType)
		return format != rest.Multipart && (format != rest.Form || upload)
	})
	if len(consumes) == 0 && upload {
		consumes = []string{multipartType}
	} else if len(consumes) == 0 {
		consumes = []string{formType}
	}
	content := swaggerContent(consumes, newTyped("object").set("properties", properties))
	for _, media := range content.members() {
		media.set("encoding", encodings)
	}
	return body.set("content", content)
}

// mediaTypes returns what the operation, or else the API, consumes or produces.
func (d *draft) mediaTypes(key string) []string {
	return cmp.Or(d.node.get(key), d.root.get(key)).strs()
}

func swaggerContent(mediaTypes []string, schema *node) *node {
	if len(mediaTypes) == 0 {
		mediaTypes = []string{"*/*"}
	}
	content := newObject()
	for _, mediaType := range mediaTypes {
		content.set(mediaType, newObject().set("schema", schema))
	}
	return content
}
