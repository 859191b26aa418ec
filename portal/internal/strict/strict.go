// Package strict reads YAML or JSON into Go values. It refuses a key that is
// unknown or repeated, and gives the line of each problem.
package strict

import (
	"fmt"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	// MaxSize leaves room for the largest description to stand inline.
	MaxSize     = 64 << 20
	maxExpanded = 16 << 20

	empty = "line 1: the text is empty"
)

// Decode reads one object. The error is a [problem.List].
func Decode[T any](data []byte) (T, error) {
	var value, zero T
	documents, err := Read(data)
	if err != nil {
		return zero, err
	}
	var d Decoder
	if d.Decode(documents[0].Root, &value); len(documents) > 1 {
		d.failf(documents[1].Root, "a second document starts here; give one object")
	}
	if len(d.Problems) > 0 {
		return zero, d.Problems
	}
	return value, nil
}

// Read returns at least one document, or a problem.List.
func Read(data []byte) (documents []document.Document, err error) {
	if len(data) > MaxSize {
		return nil, problem.List{{Message: fmt.Sprintf("line 1: the text is larger than %d MiB", MaxSize>>20)}}
	}
	text, err := document.UTF8(data)
	if err == nil {
		documents, err = (&document.Parser{MaxExpanded: maxExpanded}).Parse(text)
	}
	switch {
	case err != nil:
		return nil, problem.List{{Message: err.Error()}}
	case len(documents) == 0:
		return nil, problem.List{{Message: empty}}
	}
	return documents, nil
}

// IsEmpty reports whether an error of [Read] is that the text has no document.
func IsEmpty(err error) bool { return err != nil && err.Error() == empty }
