// Package document reads JSON and YAML, as people save and paste them, into a
// tree that remembers order, digits and lines.
package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxDepth is how deep values may nest.
const MaxDepth = 256

// A Kind is one of JSON's types.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Boolean
	Number
	Text
	Array
	Object
)

// A Node is a value in a document.
type Node struct {
	Kind Kind
	// Text is a scalar as it was written. A YAML number may not be valid JSON.
	Text string
	// Children are an array's items or an object's members. A key may repeat.
	Children []*Node
	// Key is the name of a member.
	Key string
	// Line is where the value starts, or its key if it has one.
	Line int
}

// Member returns the first member with the key, or nil.
func (n *Node) Member(key string) *Node {
	if i := slices.IndexFunc(n.Children, func(c *Node) bool { return c.Key == key }); i >= 0 && n.Kind == Object {
		return n.Children[i]
	}
	return nil
}

// An Error is a fault on one line.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

func errorf(line int, format string, args ...any) error {
	return &Error{Line: line, Err: fmt.Errorf(format, args...)}
}

func tooDeep(line int) error { return errorf(line, "values nest more than %d deep", MaxDepth) }

// UTF8 returns the text of a file in UTF-8, or in UTF-16 with a byte order mark.
func UTF8(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("decoding the text: %w", err)
	}
	text, number := string(data), 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			return "", errorf(number, "the text is not UTF-8: save the file as UTF-8")
		}
	}
	return text, nil
}

// Parse returns the documents in a text, leaving out empty ones. It copies what
// an alias stands for, up to about maxExpanded bytes of memory in all.
func Parse(text string, maxExpanded int) ([]Document, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return parseYAML(text, maxExpanded)
	}
	// JSON has a parser of its own, which is several times faster and takes the
	// tabs, long keys and surrogate pairs that trip YAML's.
	root, err := parseJSON(text)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// YAML would take a comment for a part of the next key.
		if slip := findSlip(text, 1+strings.Count(text[:min(int(syntax.ByteOffset), len(text))], "\n"), jsonSlips); slip != nil {
			return nil, slip
		}
		if documents, yamlErr := parseYAML(text, maxExpanded); yamlErr == nil {
			return documents, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return []Document{{Root: root, Line: root.Line}}, nil
}

// A Document is one of a text's documents.
type Document struct {
	Root *Node
	// Line is where it starts, which may be at a "---" above its root.
	Line int
}
