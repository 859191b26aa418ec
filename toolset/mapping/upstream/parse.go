package upstream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

type node = jsontree.Node

// parse reads one JSON value. Package document would bring a YAML library into
// every program that has a gateway.
func parse(text []byte) (*node, error) {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", number)
		}
	}
	if jsontree.CountValues(text) > jsontree.MaxValues {
		return nil, fmt.Errorf("it has more than %d values, which is the limit", jsontree.MaxValues)
	}
	// The mode lets in half a surrogate pair, where a server has cut a text short.
	n, err := jsontree.Parse(text, jsontree.InvalidUTF8, jsontree.MaxDocumentDepth)
	switch syntax, located := errors.AsType[*jsontext.SyntacticError](err); {
	case located:
		return nil, locate(text, syntax)
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case errors.Is(err, jsontree.ErrTooDeep):
		return nil, fmt.Errorf("it is nested more than %d deep", jsontree.MaxDocumentDepth)
	case errors.Is(err, jsontree.ErrMoreText):
		return nil, errors.New("more text follows it")
	}
	return n, err
}

// locate gives the line of a fault, and the rest of that line.
func locate(text []byte, fault *jsontext.SyntacticError) error {
	at := min(int(fault.ByteOffset), len(text))
	rest, _, _ := bytes.Cut(text[at:], []byte("\n"))
	return fmt.Errorf("line %d, at %.40q: %w", 1+bytes.Count(text[:at], []byte("\n")), bytes.TrimSuffix(rest, []byte("\r")), fault.Err)
}
