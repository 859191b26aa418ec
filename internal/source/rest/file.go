package rest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// The members of the object in which a model gives a file with its name and type.
const (
	fileName      = "filename"
	fileMediaType = "mediaType"
	fileContent   = "content"
)

// A file is a value that a form carries as bytes. Only its content is always there.
type file struct{ name, mediaType, content value }

// fileIn returns the file that an item of the field is, if it is one.
func (f field) fileIn(item value, format Format) (_ file, ok bool) {
	if item.isString() {
		return file{content: item}, f.Binary
	}
	if !item.isObject() || format != Multipart || !f.Binary && !f.File {
		return file{}, false
	}
	var given file
	for m := range item.members {
		switch {
		case !m.value.isString():
			return file{}, false
		case m.name == fileName:
			given.name = m.value
		case m.name == fileMediaType:
			given.mediaType = m.value
		case m.name == fileContent:
			given.content = m.value
		default:
			return file{}, false
		}
	}
	return given, given.content != nil && (f.Binary || given.name != nil)
}

var errMediaType = errors.New("has a " + fileMediaType + " that is not one media type, such as application/pdf")

// fill puts the file into a part, which has what the description says of it.
func (f file) fill(p *part) error {
	data, err := f.content.bytes()
	if err != nil {
		return err
	}
	p.text, p.filename, p.contentType = string(data), p.name, cmp.Or(p.contentType, "application/octet-stream")
	if f.name != nil {
		p.filename = cmp.Or(f.name.text(), p.name)
	}
	if f.mediaType != nil {
		if p.contentType = strings.TrimSpace(f.mediaType.text()); !validMediaType(p.contentType) || IsRange(p.contentType) {
			return errMediaType
		}
	}
	return nil
}

// quoteFilename returns a name as it stands between quotes. Letters beyond ASCII stay
// UTF-8, as RFC 7578 has it. A header cannot hold a control character, even in quotes.
func quoteFilename(name string) string {
	var out strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&out, "%%%02X", c)
		case c == '"' || c == '\\':
			out.Write([]byte{'\\', c})
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}
