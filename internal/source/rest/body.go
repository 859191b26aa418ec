package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A field is a top-level field of the body, with the value that it was given.
// Its Argument is always set: it is the one to blame for a bad value.
type field struct {
	mapping.BodyField
	value value
}

// body encodes the request's body, if it has one, and sets its Content-Type.
func (b *builder) body(contentType string) ([]byte, error) {
	body := b.binding.Body
	given := make([]member, 0, 16)
	for _, m := range b.arguments {
		if slices.ContainsFunc(b.binding.Parameters, func(p mapping.Parameter) bool { return p.Argument == m.name }) {
			continue
		}
		if body == nil || body.Argument != "" && body.Argument != m.name {
			return nil, fmt.Errorf("the endpoint's binding has no place for the argument %q", m.name)
		}
		given = append(given, m)
	}
	if body == nil || len(given) == 0 && (!body.Required || body.Argument != "") {
		return nil, nil
	}

	contentType = cmp.Or(contentType, contentTypes(body)[0])
	format := FormatOf(contentType)
	if body.Argument != "" {
		whole := given[0].value
		var err error
		if whole.isObject() {
			if given, err = whole.members(); err != nil {
				return nil, err
			}
			if slices.ContainsFunc(given, func(m member) bool { return names.MethodOverride(m.name) }) {
				b.problems.Add(body.Argument, errOverrideKey)
			}
		}
		if body.Binary || format != Form && format != Multipart {
			return b.wholeBody(contentType, whole), nil
		}
		if !whole.isObject() {
			b.problems.Add(body.Argument, errors.New("must be an object"))
			return nil, nil
		}
	}

	if format == Multipart {
		return b.multipartBody(contentType, b.fields(given))
	}
	b.header.Set("Content-Type", contentType)
	if format == Form {
		return b.formBody(b.fields(given)), nil
	}
	return b.objectBody(given)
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
		b.problems.Add(b.binding.Body.Argument, errNull)
	case b.binding.Body.Binary:
		var err error
		data, err = v.bytes()
		b.problems.Add(b.binding.Body.Argument, err)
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

func (b *builder) fields(given []member) []field {
	fields := make([]field, len(given))
	for i, m := range given {
		fields[i] = b.field(m)
	}
	return fields
}

// field gives a member its name on the wire and its encoding.
func (b *builder) field(m member) field {
	body := b.binding.Body
	f := mapping.BodyField{Name: m.name}
	for _, declared := range body.Fields {
		if cmp.Or(declared.Argument, declared.Name) == m.name {
			f = declared
		} else if declared.Name == m.name {
			// An open object lets any name through, but this one has not
			// been held to the schema and the rules of its alias.
			b.problems.Add(m.name, errors.New("is not an argument of this tool"))
		}
	}
	f.Argument = cmp.Or(body.Argument, m.name)
	return field{f, m.value}
}

func (b *builder) objectBody(given []member) ([]byte, error) {
	size := len("{}")
	for _, m := range given {
		size += len(m.name) + len(m.value) + len(`"":,`)
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range given {
		if i > 0 {
			out = append(out, ',')
		}
		var err error
		if out, err = jsontext.AppendQuote(out, b.field(m).Name); err != nil {
			return nil, fmt.Errorf("writing the body: %w", err)
		}
		out = append(append(out, ':'), m.value...)
	}
	return append(out, '}'), nil
}
