package openapi

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// swaggerBody restates 2.0's body and formData parameters as a request body of
// version 3. It returns nil if there are none.
func (d *draft) swaggerBody(parameters []*node) *node {
	consumes := d.mediaTypes("consumes")
	var fields []*node
	for _, p := range parameters {
		switch p.Get("in").Scalar() {
		case "body":
			return p.Without().Set("content", swaggerContent(consumes, p.Get("schema")))
		case "formData":
			fields = append(fields, p)
		}
	}
	if len(fields) == 0 {
		return nil
	}

	body, properties, encodings := jsontree.NewObject(), jsontree.NewObject(), jsontree.NewObject()
	for _, p := range fields {
		name := p.Get("name").Scalar()
		properties.Set(name, p)
		if isTrue(p.Get("required")) {
			body.Set("required", newBool(true))
		}
		if p.Get("type").Scalar() == "array" {
			enc := collectionFormat(p)
			style := cmp.Or(enc.Style, mapping.StyleForm)
			encodings.Set(name, jsontree.NewObject().Set("style", jsontree.NewString(string(style))).Set("explode", newBool(enc.Explode)))
		}
	}
	upload := slices.ContainsFunc(fields, func(p *node) bool { return isBinary(p) || isBinary(p.Get("items")) })
	consumes = slices.DeleteFunc(consumes, func(mediaType string) bool {
		format := rest.FormatOf(mediaType)
		return format != rest.Multipart && (format != rest.Form || upload)
	})
	if len(consumes) == 0 && upload {
		consumes = []string{multipartType}
	} else if len(consumes) == 0 {
		consumes = []string{formType}
	}
	content := swaggerContent(consumes, newTyped("object").Set("properties", properties))
	for _, media := range content.Members {
		media.Set("encoding", encodings)
	}
	return body.Set("content", content)
}

// mediaTypes returns what the operation, or else the API, consumes or produces.
func (d *draft) mediaTypes(key string) []string {
	return stringsOf(cmp.Or(d.node.Get(key), d.root.Get(key)))
}

func swaggerContent(mediaTypes []string, schema *node) *node {
	if len(mediaTypes) == 0 {
		mediaTypes = []string{"*/*"}
	}
	content := jsontree.NewObject()
	for _, mediaType := range mediaTypes {
		content.Set(mediaType, jsontree.NewObject().Set("schema", schema))
	}
	return content
}
