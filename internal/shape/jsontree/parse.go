package jsontree

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// An Error is a fault on one line of a text.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// The faults that Parse finds besides those of [jsontext].
var (
	ErrTooDeep  = errors.New("it is nested too deep")
	ErrMoreText = errors.New("there is more text after the end of the JSON")
)

// Parse reads exactly one value. Its error is an [*Error].
func Parse(text []byte, mode Mode, maxDepth int) (*Node, error) {
	p := parser{Decoder: Open(text, mode), text: text, maxDepth: maxDepth, line: 1}
	defer p.Close()
	root, err := p.value()
	if err == nil && p.AtEnd() {
		return root, nil
	}
	offset := p.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntax.ByteOffset
	} else if err == nil {
		err = ErrMoreText
	}
	return nil, &Error{Line: p.lineAt(offset), Err: err}
}

type parser struct {
	*Decoder
	text     []byte
	maxDepth int
	// line is the line of the byte at offset.
	line, offset int
}

func (p *parser) lineAt(offset int64) int {
	if end := min(int(offset), len(p.text)); end > p.offset {
		p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
		p.offset = end
	}
	return p.line
}

func (p *parser) value() (*Node, error) {
	n := &Node{}
	switch p.PeekKind() {
	case '{':
		n.Kind = Object
	case '[':
		n.Kind = Array
	case '"':
		n.Kind = String
	case '0':
		n.Kind = Number
	case 't', 'f':
		n.Kind = Boolean
	}
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	switch n.Line = p.lineAt(p.InputOffset()); {
	case n.Kind != Object && n.Kind != Array:
		n.Text = token.String()
		return n, nil
	case p.StackDepth() > p.maxDepth:
		return nil, ErrTooDeep
	}
	return n, p.Rest(func(key string) error {
		child, err := p.value()
		if err == nil {
			n.Add(key, child)
		}
		return err
	})
}
