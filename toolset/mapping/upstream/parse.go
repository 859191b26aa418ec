package upstream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// parse reads one JSON value. Package document would bring a YAML library into
// every program that has a gateway.
func parse(text []byte) (*node, error) {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", number)
		}
	}
	// What the option lets in is half a surrogate pair, where a server has cut a text short.
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	n, err := read(dec)
	switch syntax, located := errors.AsType[*jsontext.SyntacticError](err); {
	case located:
		return nil, locate(text, syntax)
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case err != nil:
		return nil, err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows it")
	}
	return n, nil
}

// locate gives the line of a fault, and the rest of that line.
func locate(text []byte, fault *jsontext.SyntacticError) error {
	at := min(int(fault.ByteOffset), len(text))
	rest, _, _ := bytes.Cut(text[at:], []byte("\n"))
	return fmt.Errorf("line %d, at %.40q: %w", 1+bytes.Count(text[:at], []byte("\n")), bytes.TrimSuffix(rest, []byte("\r")), fault.Err)
}

func read(dec *jsontext.Decoder) (*node, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	n := &node{kind: token.Kind()}
	if !n.is('{') && !n.is('[') {
		n.scalar = token.String()
		return n, nil
	}
	if dec.StackDepth() > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	for next := dec.PeekKind(); next != '}' && next != ']'; next = dec.PeekKind() {
		first, err := read(dec)
		if err != nil {
			return nil, err
		}
		if n.is('[') {
			n.items = append(n.items, first)
			continue
		}
		value, err := read(dec)
		if err != nil {
			return nil, err
		}
		n.set(first.scalar, value)
	}
	_, err = dec.ReadToken()
	return n, err
}
