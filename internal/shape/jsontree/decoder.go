// Package jsontree reads JSON without losing the order of members or the digits of
// numbers: as a tree of [Node], in place as a [Value], or one value at a time with a
// [Decoder]. It also holds the limits on nesting.
package jsontree

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Mode says which faults a reader tolerates.
type Mode uint8

// The modes.
const (
	Strict        Mode = 0
	RepeatedNames Mode = 1
	InvalidUTF8   Mode = 2
	Lenient            = RepeatedNames | InvalidUTF8
)

// A Decoder reads a text in place.
type Decoder struct {
	jsontext.Decoder
	in       bytes.Buffer
	unquoted []byte
}

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// Open returns a Decoder from a pool. Close gives it back.
func Open(text []byte, mode Mode) *Decoder {
	d := decoders.Get().(*Decoder)
	d.in = *bytes.NewBuffer(text)
	d.Reset(&d.in, jsontext.AllowDuplicateNames(mode&RepeatedNames != 0), jsontext.AllowInvalidUTF8(mode&InvalidUTF8 != 0))
	return d
}

// Close lets go of the text, and of d.
func (d *Decoder) Close() {
	d.in = bytes.Buffer{}
	d.Reset(&d.in)
	decoders.Put(d)
}

// AtEnd reports whether only white space is left. If more is, it reads a token of it.
func (d *Decoder) AtEnd() bool {
	_, err := d.ReadToken()
	return errors.Is(err, io.EOF)
}

// Each reads the next value, which must be an object or an array. It calls read for
// each member, or with "" for each item, and read must consume the value.
func (d *Decoder) Each(read func(name string) error) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	return d.Rest(read)
}

// Rest is Each for when the opening bracket has been read.
func (d *Decoder) Rest(read func(name string) error) error {
	for within, _ := d.StackIndex(d.StackDepth()); d.PeekKind() != '}' && d.PeekKind() != ']'; {
		name := ""
		if within == '{' {
			token, err := d.ReadToken()
			if err != nil {
				return err
			}
			name = token.String()
		}
		if err := read(name); err != nil {
			return err
		}
	}
	_, err := d.ReadToken()
	return err
}

// Unquote returns the characters of a string that d has read, without allocating.
// They last until the next read.
func (d *Decoder) Unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	d.unquoted, _ = jsontext.AppendUnquote(d.unquoted[:0], quoted) // It replaces what is not Unicode.
	return d.unquoted
}

// A Member is a member of an object or, with no name, an item of an array.
type Member struct {
	Name string
	// Value is text[Start:End].
	Value      []byte
	Start, End int
}

var errStop = errors.New("the loop has ended")

// Members yields the top level of an object or an array. A fault in the text is yielded last.
func Members(text []byte, mode Mode) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		d := Open(text, mode)
		defer d.Close()
		err := d.Each(func(name string) error {
			value, err := d.ReadValue()
			end := int(d.InputOffset())
			if start := end - len(value); err == nil && !yield(Member{name, text[start:end:end], start, end}, nil) {
				return errStop
			}
			return err
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(Member{}, err)
		}
	}
}
