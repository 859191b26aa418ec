package dom

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxDepth is how deep elements may nest.
const MaxDepth = 256

const (
	maxSize     = 32 << 20
	maxElements = 1_000_000
)

// A File is one file of a description.
type File struct {
	Name string
	// Text is in UTF-8, and declares no other encoding.
	Text string
	Root *Node
}

func (f *File) title() string { return cmp.Or(f.Name, "the description") }

// Files reads each file once, and holds them all to one size limit.
type Files struct {
	// FS is nil for a description that is given as one text.
	FS fs.FS

	opened         map[string]opened
	size, elements int
}

type opened struct {
	file *File
	err  error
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

// Open reads a file of s.FS.
func (s *Files) Open(name string) (*File, error) {
	o, ok := s.opened[name]
	if !ok {
		if s.opened == nil {
			s.opened = make(map[string]opened)
		}
		o.file, o.err = s.read(name)
		s.opened[name] = o
	}
	return o.file, o.err
}

func (s *Files) read(name string) (*File, error) {
	r, err := s.FS.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, int64(maxSize-s.size)+1))
	if err != nil {
		return nil, err
	}
	return s.Add(name, data)
}

// Add parses a file that is already in memory.
func (s *Files) Add(name string, data []byte) (*File, error) {
	if s.size+len(data) > maxSize {
		s.size = maxSize
		return nil, fmt.Errorf("the description is larger than %d MiB", maxSize>>20)
	}
	s.size += len(data)
	f := &File{Name: name}
	data, err := toUTF8(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.title(), err)
	}
	f.Text = string(data)
	at := Node{File: f}
	for line := range strings.Lines(f.Text) {
		if at.line++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, at.Errorf("the text is not UTF-8: save the file as UTF-8, or declare its encoding")
		}
	}
	if f.Root, err = s.parse(f); err != nil {
		return nil, err
	}
	return f, nil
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

// Beside returns the text of every other file, by its path from main's directory.
func (s *Files) Beside(main *File) map[string]string {
	var texts map[string]string
	for name, o := range s.opened {
		if o.file != nil && o.file != main {
			relative, _ := filepath.Rel(path.Dir(main.Name), name) // Both are below the root of FS.
			put(&texts, filepath.ToSlash(relative), o.file.Text)
		}
	}
	return texts
}
