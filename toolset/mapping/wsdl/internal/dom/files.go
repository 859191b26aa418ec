package dom

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpgov/mcpgov/toolset/mapping/internal/fileset"
)

const maxElements, maxAttributes = 1_000_000, 2_000_000

// A File is one file of a description.
type File struct {
	Name string
	Root *Node
}

func (f *File) title() string { return cmp.Or(f.Name, "the description") }

// Files are the files of one description.
type Files struct {
	*fileset.Set[*File]
	elements, attributes int
	// added counts the bytes that DOCTYPEs have added.
	added int
}

// NewFiles returns an empty set. fsys is nil for a description that is given as one text.
func NewFiles(fsys fs.FS) *Files {
	s := new(Files)
	s.Set = fileset.New(fsys, s.read)
	return s
}

// Follow opens the file at a location that from refers to.
func (s *Files) Follow(from *Node, location string) (*File, error) {
	name := strings.ReplaceAll(location, `\`, "/")
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	absolute := path.IsAbs(name) || strings.Contains(name, ":/")
	name = path.Join(path.Dir(from.File.Name), name)
	switch {
	case absolute:
		return nil, fmt.Errorf("%.200q is never fetched: save it beside the description and refer to it by a relative path", location)
	case s.FS == nil:
		return nil, fmt.Errorf("%.200q is another file: import the description together with its files", location)
	case !fs.ValidPath(name):
		return nil, fmt.Errorf("%.200q is outside the description's files", location)
	}
	return s.Open(name)
}

// read returns a file with its text, which is in UTF-8, declares no other encoding and has no DOCTYPE.
func (s *Files) read(name string, data []byte) (f *File, text string, err error) {
	f = &File{Name: name}
	if data, err = toUTF8(data); err != nil {
		return nil, "", fmt.Errorf("%s: %w", f.title(), err)
	}
	text, at := string(data), Node{File: f}
	for line := range strings.Lines(text) {
		if at.line++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, "", at.Errorf("the text is not UTF-8: save the file as UTF-8, or declare its encoding")
		}
	}
	if text, err = withoutDoctype(text, &s.added); err != nil {
		return nil, "", fmt.Errorf("%s: %w", f.title(), err)
	}
	f.Root, err = s.parse(f, text)
	return f, text, err
}

var declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]*)["']`)

// toUTF8 decodes by the byte order mark or else the declaration. It corrects
// the declaration, so that the text that is kept can be imported again.
func toUTF8(data []byte) ([]byte, error) {
	var declared transform.Transformer = transform.Nop
	if match := declaration.FindSubmatch(data); match != nil {
		encoding, name := charset.Lookup(string(match[1]))
		if encoding == nil {
			return nil, fmt.Errorf("the encoding %.40q is unknown: save the file as UTF-8", match[1])
		}
		// A declaration that could be read byte by byte is not in UTF-16, whatever it says.
		if !strings.HasPrefix(name, "utf-") {
			declared = encoding.NewDecoder()
		}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(declared), data)
	if at := declaration.FindSubmatchIndex(data); at != nil && !bytes.EqualFold(data[at[2]:at[3]], []byte("UTF-8")) {
		data = slices.Concat(data[:at[2]], []byte("UTF-8"), data[at[3]:])
	}
	return data, err
}
