package fieldmap

import (
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// errSyntax stands in for the decoder's errors, which quote keys and text that
// a rule may hide.
var errSyntax = errors.New("not exactly one JSON value")

// lenient reads what back ends really send.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

var streams = sync.Pool{New: func() any { return new(stream) }}

// A stream reads one document and writes another. Every member and item is
// written with a comma after it, so any one can be cut out again.
type stream struct {
	dec *jsontree.Decoder
	out []byte
	// written holds the members written so far, for all the open objects.
	written []member
	path    documentPath
}

type member struct {
	field      *Field
	match      match
	start, end int
}

func openStream(dst, src []byte, mode jsontree.Mode) *stream {
	s := streams.Get().(*stream)
	s.dec, s.out = jsontree.Open(src, mode), dst
	return s
}

// finish ends the stream, given the outcome of reading its value.
func (s *stream) finish(err error) ([]byte, error) {
	if err == nil && !s.dec.AtEnd() {
		err = errSyntax
	}
	s.dec.Close()
	out := s.out
	s.dec, s.out, s.written = nil, nil, s.written[:0]
	s.path = s.path[:0]
	clear(s.path[:cap(s.path)]) // It points into the document.
	streams.Put(s)
	if err != nil {
		return nil, err
	}
	return out, nil
}

// delimiter copies the bracket that comes next.
func (s *stream) delimiter() error {
	token, err := s.dec.ReadToken()
	if err != nil {
		return errSyntax
	}
	if kind := token.Kind(); kind == '{' || kind == '[' {
		s.out = append(s.out, byte(kind))
	} else {
		s.out = jsontree.AppendClose(s.out, byte(kind))
	}
	return nil
}

// array copies an array, leaving each item to item.
func (s *stream) array(item func() error) error {
	if err := s.delimiter(); err != nil {
		return err
	}
	for s.dec.PeekKind() != ']' {
		if err := item(); err != nil {
			return err
		}
		s.out = append(s.out, ',')
	}
	return s.delimiter()
}

// key reads a member's name. Both forms are valid until the next read.
func (s *stream) key() (quoted, name []byte, err error) {
	if quoted, err = s.dec.ReadValue(); err != nil {
		return nil, nil, errSyntax
	}
	return quoted, s.dec.Unquote(quoted), nil
}

// name writes a member's name.
func (s *stream) name(name string) {
	s.out = append(jsontree.AppendString(s.out, name), ':')
}

// copy writes the next value unchanged but for its spacing.
func (s *stream) copy() error {
	value, err := s.dec.ReadValue()
	if err != nil {
		return errSyntax
	}
	if value[0] == '{' || value[0] == '[' {
		s.out = appendCompact(s.out, value)
	} else {
		s.out = append(s.out, value...)
	}
	return nil
}

func (s *stream) skip() error {
	if s.dec.SkipValue() != nil {
		return errSyntax
	}
	return nil
}

func compact(dst, src []byte) ([]byte, error) {
	if !jsontext.Value(src).IsValid(lenient...) {
		return nil, errSyntax
	}
	return appendCompact(dst, src), nil
}

// appendCompact appends valid JSON without its spacing. jsontext would first write it to
// a buffer of its own, whose growing allocates five times the size.
func appendCompact(dst, src []byte) []byte {
	start := 0
	for i := 0; i < len(src); i++ {
		if src[i] <= ' ' {
			dst, start = append(dst, src[start:i]...), i+1
		} else if src[i] == '"' {
			for i++; src[i] != '"'; i++ {
				if src[i] == '\\' {
					i++
				}
			}
		}
	}
	return append(dst, src[start:]...)
}
