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
	if len(data) > 0 && data[0] >= utf8.RuneSelf { // Otherwise there is no mark, and no need for a copy.
		var err error
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return "", fmt.Errorf("decoding the text: %w", err)
		}
	}
	text, number := string(data), 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			return "", errorf(number, "the text is not UTF-8: save the file as UTF-8")
		}
	}
	return text, nil
}

// A Parser reads texts, and holds them all to one limit on their values, and another on
// what their aliases expand to.
type Parser struct {
	// MaxExpanded is about how many bytes of memory the copies of what aliases stand for may
	// take. A short text gets fewer.
	MaxExpanded int

	size, values, copied int
}

// Parse returns the documents in a text, leaving out empty ones.
func (p *Parser) Parse(text string) ([]Document, error) {
	p.size += len(text)
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return p.parseYAML(text)
	}
	values := p.values + jsontree.CountValues(text)
	if values > jsontree.MaxValues {
		return nil, errorf(1, "there are more than %d values, which is the limit", jsontree.MaxValues)
	}
	// JSON has a parser of its own, which is several times faster and takes the
	// tabs, long keys and surrogate pairs that trip YAML's.
	root, err := jsontree.Parse([]byte(text), jsontree.Lenient, jsontree.MaxDocumentDepth)
	fault, failed := errors.AsType[*jsontree.Error](err)
	switch {
	case !failed:
		p.values = values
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
	if documents, err := p.parseYAML(text); err == nil {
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
