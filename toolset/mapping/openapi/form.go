package openapi

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// encodeFields records how the fields of a form are written.
func (d *draft) encodeFields(o mediaOption) {
	c := d.scratch()
	all := c.alternatives(o.media.Get("schema"), false)
	common, others := all.properties(), c.alternatives(all.additional(), true)
	d.binding.Body.BinaryRest = o.format == rest.Multipart && slices.ContainsFunc(others.parts, isBinary)
	for _, part := range all.parts {
		if f := d.familyOf(part); f != nil {
			for _, subtype := range f.subtypes {
				all.parts = append(all.parts, c.alternatives(subtype, false).parts...)
			}
		}
	}
	var exploded bool
	for name, sources := range all.properties().Members {
		field := mapping.BodyField{Name: name}
		var values flatSchema
		for _, source := range sources.Children {
			values.parts = append(values.parts, c.alternatives(source, true).parts...)
		}
		for _, part := range values.parts {
			if isBinary(part) {
				field.Binary, field.ContentType = true, part.Get("contentMediaType").Scalar()
			}
		}
		switch encoding := o.media.Get("encoding").Get(name); {
		case encoding.Has("style"), encoding.Has("explode"), encoding.Has("allowReserved"):
			field.Encoding = styled(encoding, mapping.StyleForm)
			exploded = exploded || field.Explode && !c.flatten(jsontree.NewObject().Set("allOf", sources)).is("array")
			if field.Binary { // A file is a part of its own in any style.
				field.ContentType = encoding.Get("contentType").Scalar()
			}
		case encoding.Has("contentType"):
			field.ContentType = encoding.Get("contentType").Scalar()
		}
		switch {
		case o.format != rest.Multipart:
		case field.Binary && !common.Has(name) && slices.ContainsFunc(sources.Children, c.isText):
			// It is a file in one subtype and text in another, and a bare string would not say which.
			field.Binary, field.File = false, true
		case !field.Binary && field.Style == "":
			d.findFile(&field, values)
		}
		d.binding.Body.Fields = append(d.binding.Body.Fields, field)
	}
	// An exploded object picks its own names, so the binding has to know every
	// name that is taken, as it must to tell further files. Otherwise the defaults go without saying.
	if !exploded && !d.binding.Body.BinaryRest {
		d.binding.Body.Fields = slices.DeleteFunc(d.binding.Body.Fields, func(f mapping.BodyField) bool {
			return f == mapping.BodyField{Name: f.Name}
		})
	}
	if len(d.binding.Body.Fields) == 0 {
		d.binding.Body.Fields = nil
	}
}

func (c *converter) isText(schema *node) bool {
	o := c.flatten(schema)
	return o.is("string") && !slices.ContainsFunc(o.parts, isBinary)
}

// findFile marks a part that is a file by its media type, though its schema does not speak of
// bytes. From 3.1 on, a schema with no type is a way to describe one too.
func (d *draft) findFile(field *mapping.BodyField, values flatSchema) {
	if values.encoded() || slices.ContainsFunc([]string{"properties", "enum", "const"}, values.has) {
		return
	}
	var stated string
	var typed bool
	for _, part := range values.parts {
		stated = cmp.Or(stated, part.Get("contentMediaType").Scalar())
		for _, name := range stringsOf(part.Get("type")) {
			if typed = typed || name == "string"; name != "string" && name != "array" && name != "null" {
				return
			}
		}
	}
	switch {
	case rest.FormatOf(field.ContentType) == rest.JSON:
	case field.ContentType != "" && !isTextual(field.ContentType):
		field.Binary = true
	case stated != "", field.ContentType != "" && rest.Essence(field.ContentType) != "text/plain", !typed && !d.refHidesSiblings:
		// Under a JSON type, a string would be written in quotes.
		if field.File = true; rest.FormatOf(stated) != rest.JSON {
			field.ContentType = cmp.Or(field.ContentType, stated)
		}
	}
}
