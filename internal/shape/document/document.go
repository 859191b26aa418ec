// Package document reads JSON and YAML, as people save and paste them, into
// the trees of package jsontree. It is apart from that because it links a YAML library.
package document

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

func errorf(line int, format string, args ...any) error {
	return &jsontree.Error{Line: line, Err: fmt.Errorf(format, args...)}
}

func tooDeep(line int) error {
	return errorf(line, "values nest more than %d deep", jsontree.MaxDocumentDepth)
}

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
	root, err := jsontree.Parse([]byte(text), jsontree.Lenient, jsontree.MaxDocumentDepth)
	fault, failed := errors.AsType[*jsontree.Error](err)
	switch {
	case !failed:
		return []Document{{Root: root, Line: root.Line}}, nil
	case errors.Is(err, jsontree.ErrTooDeep):
		return nil, tooDeep(fault.Line)
	case errors.Is(err, jsontree.ErrMoreText):
		return nil, err
	}
	// YAML would take a comment for a part of the next key.
	if mistake := findMistake(text, fault.Line, jsonMistakes); mistake != nil {
		return nil, mistake
	}
	if documents, err := parseYAML(text, maxExpanded); err == nil {
		return documents, nil
	}
	return nil, errorf(fault.Line, "invalid JSON: %w", fault.Err)
}

// A Document is one of a text's documents.
type Document struct {
	Root *jsontree.Node
	// Line is where it starts, which may be at a "---" above its root.
	Line int
}
