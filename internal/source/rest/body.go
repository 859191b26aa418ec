package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A field is a top-level field of the body, with the value that it was given.
// Its Argument is always set: it is the one to blame for a bad value.
type field struct {
	mapping.BodyField
	value value
}

// body encodes the request's body, if it has one, and sets its Content-Type. A form
// is left in b.form.
func (b *builder) body(contentType string) ([]byte, error) {
	body := b.binding.Body
	if b.inBody > 0 && (body == nil || body.Argument != "" && (b.inBody > 1 || body.Argument != b.firstInBody.name)) {
		for m := range b.bodyArguments {
			if body == nil || body.Argument != m.name {
				return nil, fmt.Errorf("the endpoint's binding has no place for the argument %q", m.name)
			}
		}
	}
	if body == nil || b.inBody == 0 && (!body.Required || body.Argument != "") {
		return nil, nil
	}

	contentType = cmp.Or(contentType, contentTypes(body)[0])
	format := FormatOf(contentType)
	if body.Argument != "" {
		whole := b.firstInBody.value
		for m := range b.bodyFields {
			if names.MethodOverride(m.name) {
				b.refuse(body.Argument, errOverrideKey)
				break
			}
		}
		if body.Binary || format != Form && format != Multipart {
			return b.wholeBody(contentType, whole), nil
		}
		if !whole.isObject() {
			b.refuse(body.Argument, errors.New("must be an object"))
			return nil, nil
		}
	}

	b.header.Set("Content-Type", contentType)
	switch format {
	case Multipart:
		b.multipartBody(contentType)
	case Form:
		b.formBody()
	default:
		return b.objectBody()
	}
	return nil, nil
}

// bodyArguments yields the arguments that are not parameters.
func (b *builder) bodyArguments(yield func(member) bool) {
	for m := range b.arguments.members {
		if !b.isParameter(m.name) && !yield(m) {
			return
		}
	}
}

// bodyFields yields the top-level members of the body, if it is an object.
func (b *builder) bodyFields(yield func(member) bool) {
	if b.binding.Body.Argument == "" {
		b.bodyArguments(yield)
	} else if whole := b.firstInBody.value; whole.isObject() {
		whole.members(yield)
	}
}

// contentTypes returns the media types that a body may have, the default first.
func contentTypes(body *mapping.Body) []string {
	if len(body.ContentTypes) > 0 {
		return body.ContentTypes
	}
	if body.Binary {
		return []string{"application/octet-stream"}
	}
	return []string{"application/json"}
}

func (b *builder) wholeBody(contentType string, v value) []byte {
	data := []byte(v)
	switch format := FormatOf(contentType); {
	case !b.binding.Body.Binary && (format == JSON || format == YAML && !v.isString()):
	case v.isNull():
		b.refuse(b.binding.Body.Argument, errNull)
	case b.binding.Body.Binary:
		var err error
		data, err = v.bytes()
		b.refuse(b.binding.Body.Argument, err)
	default:
		data = []byte(v.text())
		if strings.HasPrefix(contentType, "text/") && !strings.Contains(contentType, ";") && !isASCII(data) {
			contentType += "; charset=utf-8"
		}
	}
	if IsRange(contentType) {
		contentType = http.DetectContentType(data)
	}
	b.header.Set("Content-Type", contentType)
	return data
}

func isASCII(data []byte) bool {
	return !slices.ContainsFunc(data, func(c byte) bool { return c > 0x7f })
}

// field gives a member its name on the wire and its encoding.
func (b *builder) field(m member) field {
	body := b.binding.Body
	f := mapping.BodyField{Name: m.name, Binary: body.BinaryRest}
	if i := slices.IndexFunc(body.Fields, func(f mapping.BodyField) bool { return cmp.Or(f.Argument, f.Name) == m.name }); i >= 0 {
		f = body.Fields[i]
	} else if slices.ContainsFunc(body.Fields, func(f mapping.BodyField) bool { return f.Name == m.name }) {
		// An open object lets any name through, but this one has not
		// been held to the schema and the rules of its alias.
		b.refuse(m.name, errors.New("is not an argument of this tool"))
	}
	f.Argument = cmp.Or(body.Argument, m.name)
	return field{f, m.value}
}

func (b *builder) objectBody() ([]byte, error) {
	size := len(b.arguments)
	for _, f := range b.binding.Body.Fields {
		size += max(len(f.Name)-len(cmp.Or(f.Argument, f.Name)), 0)
	}
	out := append(make([]byte, 0, size), '{')
	for m := range b.bodyFields {
		var err error
		if out, err = jsontext.AppendQuote(out, b.field(m).Name); err != nil {
			return nil, fmt.Errorf("writing the body: %w", err)
		}
		out = append(append(append(out, ':'), m.value...), ',')
	}
	return jsontree.AppendClose(out, '}'), nil
}
