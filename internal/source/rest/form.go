package rest

import (
	"bytes"
	"cmp"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A part is one entry of a form.
type part struct {
	name, text  string
	contentType string
	file        bool
}

func (b *builder) formBody(fields []field) []byte {
	var pairs []string
	for _, f := range fields {
		for _, p := range b.parts(f, fields, escaper(f.Encoding)) {
			pairs = append(pairs, escape(p.name)+"="+p.text)
		}
	}
	return []byte(strings.Join(pairs, "&"))
}

func (b *builder) multipartBody(contentType string, fields []field) ([]byte, error) {
	var out bytes.Buffer
	form := multipart.NewWriter(&out)
	// Browsers escape a name in this way, so servers expect it.
	quote := strings.NewReplacer(`"`, "%22", `\`, "%5C", "\r", "%0D", "\n", "%0A").Replace
	for _, f := range fields {
		for _, p := range b.parts(f, fields, verbatim) {
			disposition := `form-data; name="` + quote(p.name) + `"`
			if p.file {
				disposition += `; filename="` + quote(p.name) + `"`
			}
			header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
			if p.contentType != "" {
				header.Set("Content-Type", p.contentType)
			}
			w, err := form.CreatePart(header)
			if err == nil {
				_, err = w.Write([]byte(p.text))
			}
			if err != nil {
				return nil, fmt.Errorf("writing the body: %w", err)
			}
		}
	}
	if err := form.Close(); err != nil {
		return nil, fmt.Errorf("writing the body: %w", err)
	}
	b.header.Set("Content-Type", Essence(contentType)+"; boundary="+form.Boundary())
	return out.Bytes(), nil
}

// parts returns the entries that one field of a form becomes.
func (b *builder) parts(f field, all []field, esc func(string) string) []part {
	if f.Style == "" || f.Binary {
		parts, err := typedParts(f, esc)
		b.problems.Add(f.Argument, err)
		return parts
	}
	pairs, err := expandPairs(f.Name, f.Encoding, f.value, esc)
	b.problems.Add(f.Argument, err)
	parts := make([]part, len(pairs))
	for i, p := range pairs {
		if p.name != f.Name && (slices.ContainsFunc(all, func(other field) bool { return other.Name == p.name }) ||
			slices.ContainsFunc(b.binding.Body.Fields, func(other mapping.BodyField) bool { return other.Name == p.name })) {
			b.problems.Add(f.Argument, errNameTaken)
			return nil
		}
		if p.name != f.Name && names.MethodOverride(p.name) {
			b.problems.Add(f.Argument, errOverrideKey)
			return nil
		}
		parts[i] = part{name: p.name, text: p.text}
	}
	return parts
}

// typedParts writes each item of a field by its media type, rather than by a style.
func typedParts(f field, esc func(string) string) ([]part, error) {
	items, err := f.value.items()
	if err != nil {
		return nil, err
	}
	parts := make([]part, len(items))
	for i, entry := range items {
		p, item := part{name: f.Name, contentType: f.ContentType}, entry.value
		switch {
		case f.Binary && item.isString():
			data, err := item.bytes()
			if err != nil {
				return nil, err
			}
			p.text, p.file, p.contentType = string(data), true, cmp.Or(p.contentType, "application/octet-stream")
		case isJSON(f.ContentType):
			p.text = item.json()
		case item.isNull():
			return nil, errNull
		case item.composite():
			p.text, p.contentType = item.json(), "application/json"
		default:
			p.text = item.text()
		}
		// Where several types are allowed, the content has to say which it is.
		if strings.ContainsAny(p.contentType, "*,") {
			p.contentType = http.DetectContentType([]byte(p.text))
		}
		p.text = esc(p.text)
		parts[i] = p
	}
	return parts, nil
}
