package fieldmap

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// errSyntax stands in for the decoder's errors, which quote keys and text that
// a rule may hide.
var errSyntax = errors.New("not exactly one JSON value")

// lenient reads what back ends really send, and writes strings as they came.
var lenient = []jsontext.Options{
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true),
}

var streams = sync.Pool{New: func() any { return new(stream) }}

// A stream reads one document and writes another. Every member and item is
// written with a comma after it, so any one can be cut out again.
type stream struct {
	in      bytes.Buffer
	dec     jsontext.Decoder
	out     []byte
	scratch []byte
	// written holds the members written so far, for all the open objects.
	written []member
	trail   trail
}

type member struct {
	field      *Field
	match      match
	start, end int
}

func openStream(dst, src []byte, options ...jsontext.Options) *stream {
	s := streams.Get().(*stream)
	// The decoder reads a bytes.Buffer in place.
	s.in, s.out = *bytes.NewBuffer(src), dst
	s.dec.Reset(&s.in, options...)
	return s
}

// finish ends the stream, given the outcome of reading its value.
func (s *stream) finish(err error) ([]byte, error) {
	if err == nil {
		if _, end := s.dec.ReadToken(); !errors.Is(end, io.EOF) {
			err = errSyntax
		}
	}
	out := s.out
	s.in, s.out, s.written = bytes.Buffer{}, nil, s.written[:0]
	s.trail = s.trail[:0]
	clear(s.trail[:cap(s.trail)]) // It points into the document.
	s.dec.Reset(&s.in)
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
		s.out = closeWith(s.out, byte(kind))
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
	name = quoted[1 : len(quoted)-1]
	if bytes.IndexByte(name, '\\') >= 0 {
		// The only fault left is a lone surrogate, which is replaced.
		s.scratch, _ = jsontext.AppendUnquote(s.scratch[:0], quoted)
		name = s.scratch
	}
	return quoted, name, nil
}

// name writes a member's name, which came from a schema or a rule and so is valid text.
func (s *stream) name(name string) {
	s.out, _ = jsontext.AppendQuote(s.out, name)
	s.out = append(s.out, ':')
}

// copy writes the next value unchanged but for its spacing.
func (s *stream) copy() error {
	value, err := s.dec.ReadValue()
	if err != nil {
		return errSyntax
	}
	if value[0] != '{' && value[0] != '[' {
		s.out = append(s.out, value...)
		return nil
	}
	s.out, err = compact(s.out, value)
	return err
}

func (s *stream) skip() error {
	if s.dec.SkipValue() != nil {
		return errSyntax
	}
	return nil
}

func compact(dst, src []byte) ([]byte, error) {
	out, err := jsontext.AppendFormat(dst, src, lenient...)
	if err != nil {
		return nil, errSyntax
	}
	return out, nil
}

// closeWith ends an object or array in place of its last comma.
func closeWith(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}
