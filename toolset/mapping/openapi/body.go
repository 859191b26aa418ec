package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
	bytesType     = "application/octet-stream"
)

// A mediaOption is one media type that an operation takes its body in.
type mediaOption struct {
	mediaType string
	format    rest.Format
	// declared is the range that mediaType was picked from, or the same.
	declared string
	media    *node
	schema   flatSchema
	// binary and verbatim bodies are one string: of base64, or of the text itself.
	binary, verbatim bool
}

func (d *draft) readBody(parameters []*node) {
	body, err := d.follow(cmp.Or(d.node.Get("requestBody"), d.swaggerBody(parameters)))
	d.fail(err)
	var options []mediaOption
	for mediaType, written := range body.Get("content").Members {
		media, err := d.follow(written)
		d.fail(err)
		options = append(options, d.mediaOption(mediaType, media))
	}
	if len(options) == 0 {
		return
	}
	slices.SortStableFunc(options, func(a, b mediaOption) int { return a.rank() - b.rank() })
	chosen := options[0]
	d.binding.Body = &mapping.Body{Binary: chosen.binary, Required: isTrue(body.Get("required"))}
	// The fields of a form are encoded as the best of the form types says.
	var form *mediaOption
	for i, o := range options {
		if i > 0 && !o.accepts(chosen) {
			continue
		}
		d.binding.Body.ContentTypes = unique(append(d.binding.Body.ContentTypes, o.mediaType, o.declared))
		if form == nil && o.isForm() {
			form = &o
		}
	}
	if form != nil {
		d.encodeFields(*form)
	}
	if !chosen.binary && !chosen.verbatim && chosen.schema.hasFields() {
		d.addFields(chosen.schema)
	} else {
		d.addWholeBody(chosen, body)
	}
}

func (d *draft) mediaOption(declared string, media *node) mediaOption {
	declared = strings.TrimSpace(declared)
	o := mediaOption{mediaType: declared, declared: declared, media: media, schema: d.flatten(media.Get("schema"))}
	binary := slices.ContainsFunc(o.schema.parts, isBinary)
	switch essence := rest.Essence(declared); {
	case essence == "text/*":
		o.mediaType = "text/plain"
	case essence == "multipart/*":
		o.mediaType = multipartType
	case (essence == "*/*" || essence == "application/*") && binary:
		o.mediaType = bytesType
	case essence == "*/*", essence == "application/*", essence == "application/*+json":
		o.mediaType = jsonType
	}
	o.format = rest.FormatOf(o.mediaType)
	switch {
	case binary && o.format != rest.Multipart:
		o.binary = true
	case o.format != rest.Opaque:
	// A string that is already an encoding, such as base64, is sent as it is.
	case isTextual(o.mediaType), !rest.IsRange(o.mediaType) && o.schema.is("string") && o.schema.encoded():
		o.verbatim = true
	default:
		o.binary = true
	}
	return o
}

// encoded reports whether the value is text in an encoding, such as base64.
func (o flatSchema) encoded() bool {
	return slices.ContainsFunc(o.parts, func(part *node) bool {
		return part.Has("contentEncoding") || part.Get("format").Scalar() == "byte" || part.Get("format").Scalar() == "base64"
	})
}

func (o mediaOption) isForm() bool { return o.format == rest.Form || o.format == rest.Multipart }

// contradicted reports a patch format that the schema contradicts: 2.0 has one schema
// for all media types, but a JSON Patch is an array and a merge patch is not.
func (o mediaOption) contradicted() bool {
	essence := rest.Essence(o.mediaType)
	return essence == "application/json-patch+json" && o.schema.is("object") ||
		strings.HasSuffix(essence, "merge-patch+json") && o.schema.is("array")
}

// rank orders options by how well a model's JSON arguments fit them.
func (o mediaOption) rank() int {
	essence := rest.Essence(o.mediaType)
	return slices.Index([]bool{
		essence == jsonType && !rest.IsRange(o.declared),
		essence == "application/merge-patch+json" && !o.contradicted(),
		o.format == rest.JSON && !o.contradicted() && !rest.IsRange(o.declared),
		o.format == rest.JSON && !o.contradicted(),
		o.format == rest.Form,
		o.format == rest.Multipart,
		o.format == rest.YAML,
		o.contradicted(),
		o.verbatim,
		true,
	}, true)
}

// accepts reports whether arguments made for the chosen option also suit this one.
func (o mediaOption) accepts(chosen mediaOption) bool {
	switch {
	case o.contradicted(), o.binary != chosen.binary, o.verbatim != chosen.verbatim:
		return o.verbatim && chosen.schema.is("string") && !chosen.binary
	case o.binary, o.verbatim:
		return true
	case chosen.schema.hasFields():
		mine := o.schema.properties()
		return o.schema.hasFields() && !slices.ContainsFunc(chosen.schema.properties().Keys, func(name string) bool { return !mine.Has(name) })
	case o.isForm() && len(chosen.schema.types) > 0 && !chosen.schema.is("object"):
		return false
	}
	mine, theirs := o.media.Get("schema"), chosen.media.Get("schema")
	return mine == nil || mine == theirs || theirs != nil && jsonOf(mine) == jsonOf(theirs)
}

// addFields makes an argument of each top-level field of the body.
func (d *draft) addFields(o flatSchema) {
	d.fields = o
	for _, f := range d.fieldsOf(o) {
		d.arguments = append(d.arguments, &argument{wire: f.name, in: inBody, schema: d.encode(f.schema), required: f.required})
	}
	if additional := o.additional(); additional.Is(jsontree.Object) {
		d.additional = d.encode(d.schema(additional))
	} else if o.isOpen() {
		d.additional = "true"
	}
}

// A field is a member that an object's schema declares or requires.
type field struct {
	name               string
	schema             *node
	declared, required bool
}

func (c *converter) fieldsOf(o flatSchema) (fields []field) {
	properties, required := o.properties(), make(map[string]bool)
	declared := len(properties.Keys)
	for _, name := range o.required() {
		required[name] = true
		if !properties.Has(name) && o.isOpen() {
			properties.Set(name, jsontree.NewArray(o.additional()))
		} else if !properties.Has(name) {
			properties.Set(name, jsontree.NewArray())
		}
	}
	for name, sources := range properties.Members {
		schema := c.combined("allOf", sources)
		readOnly := slices.ContainsFunc(sources.Children, c.readOnly)
		if readOnly {
			schema.Set("readOnly", newBool(true))
		}
		fields = append(fields, field{name, schema, len(fields) < declared, required[name] && !readOnly})
	}
	return fields
}

func (d *draft) addWholeBody(o mediaOption, body *node) {
	var schema *node
	switch {
	case o.binary:
		schema = newTyped("string").Set("contentEncoding", jsontree.NewString("base64"))
	case o.verbatim && (len(o.schema.types) == 0 || o.schema.is("object") || o.schema.is("array")):
		schema = newTyped("string")
		if o.schema.is("object") || o.schema.is("array") {
			d.flags = append(d.flags, "its body is "+o.mediaType+", which the model has to write out itself")
		}
	case o.isForm() && len(o.schema.parts) == 0:
		schema = newTyped("object")
	default:
		schema = d.schema(o.media.Get("schema"))
	}
	if (o.binary || o.verbatim) && !rest.IsRange(o.mediaType) {
		schema.Set("contentMediaType", jsontree.NewString(o.mediaType))
	}
	annotate(schema, "description", body.Get("description"), nil)
	d.arguments = append(d.arguments, &argument{wire: bodyArgument, in: asBody, schema: d.encode(schema), required: d.binding.Body.Required})
}
