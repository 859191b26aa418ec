package rest

import (
	"errors"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A part is one entry of a form.
type part struct {
	name, text  string
	contentType string
	// filename is set for a file.
	filename string
}

func (b *builder) formBody() {
	separator := ""
	b.parts(Form, escaper, func(p part) {
		b.form.Print(separator, escape(p.name), "=", p.text)
		separator = "&"
	})
}

// multipartBody does not use a multipart.Writer, which allocates five times the size of a small part.
func (b *builder) multipartBody(contentType string) {
	boundary := multipart.NewWriter(nil).Boundary()
	// Browsers escape a name in this way, so servers expect it.
	quote := strings.NewReplacer(`"`, "%22", `\`, "%5C", "\r", "%0D", "\n", "%0A").Replace
	b.parts(Multipart, func(mapping.Encoding) func(string) string { return verbatim }, func(p part) {
		b.form.Print("--", boundary, "\r\nContent-Disposition: form-data; name=\"", quote(p.name), `"`)
		if p.filename != "" {
			b.form.Print(`; filename="`, quoteFilename(p.filename), `"`)
		}
		if p.contentType != "" {
			b.form.Print("\r\nContent-Type: ", p.contentType)
		}
		b.form.Print("\r\n\r\n", p.text, "\r\n")
	})
	if b.form.Len() == 0 {
		b.form.Print("\r\n")
	}
	b.form.Print("--", boundary, "--\r\n")
	b.header.Set("Content-Type", Essence(contentType)+"; boundary="+boundary)
}

// parts has the entries written that the fields of a form become.
func (b *builder) parts(format Format, escaper func(mapping.Encoding) func(string) string, write func(part)) {
	add := func(p part) error {
		if write(p); b.form.Len() > max(maxForm, 4*len(b.arguments)) {
			return errTooLarge
		}
		return nil
	}
	for m := range b.bodyFields {
		var err error
		f := b.field(m)
		if f.Style == "" || f.Binary {
			err = typedParts(f, format, escaper(f.Encoding), add)
		} else {
			err = b.styledParts(f, escaper(f.Encoding), add)
		}
		if b.refuse(f.Argument, err); errors.Is(err, errTooLarge) {
			return
		}
	}
}

func (b *builder) styledParts(f field, esc func(string) string, add func(part) error) error {
	return expandPairs(f.Name, f.Encoding, f.value, esc, func(name, text string) error {
		switch {
		case name != f.Name && b.isField(name):
			return errNameTaken
		case name != f.Name && names.MethodOverride(name):
			return errOverrideKey
		}
		return add(part{name: name, text: text})
	})
}

// isField reports whether a field of the body has, or may have, a name on the wire.
func (b *builder) isField(name string) bool {
	if b.fieldNames == nil {
		b.fieldNames = make(map[string]bool, b.inBody)
		for m := range b.bodyFields {
			b.fieldNames[m.name] = !slices.ContainsFunc(b.binding.Body.Fields, func(f mapping.BodyField) bool { return f.Argument == m.name })
		}
		for _, f := range b.binding.Body.Fields {
			b.fieldNames[f.Name] = true
		}
	}
	return b.fieldNames[name]
}

// typedParts writes each item of a field by its media type, rather than by a style.
func typedParts(f field, format Format, esc func(string) string, add func(part) error) error {
	return f.value.items(func(item value) error {
		p := part{name: f.Name, contentType: f.ContentType}
		switch given, isFile := f.fileIn(item, format); {
		case isFile:
			if err := given.fill(&p); err != nil {
				return err
			}
		case isJSON(f.ContentType):
			p.text = item.json()
		case item.isNull():
			return errNull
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
		return add(p)
	})
}
