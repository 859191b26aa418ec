package document

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

type jsonParser struct {
	text string
	dec  *jsontext.Decoder
	// line is the line on which the byte at offset stands.
	line, offset int
}

func parseJSON(text string) (*Node, error) {
	p := jsonParser{text: text, line: 1, dec: jsontext.NewDecoder(bytes.NewBufferString(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	root, err := p.value()
	if err != nil {
		return nil, err
	}
	if _, err := p.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errorf(p.lineAt(p.dec.InputOffset()), "there is more text after the end of the JSON")
	}
	return root, nil
}

func (p *jsonParser) lineAt(offset int64) int {
	if end := min(int(offset), len(p.text)); end > p.offset {
		p.line += strings.Count(p.text[p.offset:end], "\n")
		p.offset = end
	}
	return p.line
}

func (p *jsonParser) token() (jsontext.Token, error) {
	token, err := p.dec.ReadToken()
	if err == nil {
		return token, nil
	}
	offset := p.dec.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntax.ByteOffset
	}
	return token, errorf(p.lineAt(offset), "invalid JSON: %w", err)
}

func (p *jsonParser) value() (*Node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &Node{Line: p.lineAt(p.dec.InputOffset())}
	switch token.Kind() {
	case '{':
		n.Kind = Object
		return n, p.children(n)
	case '[':
		n.Kind = Array
		return n, p.children(n)
	case '"':
		n.Kind = Text
	case '0':
		n.Kind = Number
	case 't', 'f':
		n.Kind = Boolean
	}
	n.Text = token.String()
	return n, nil
}

func (p *jsonParser) children(n *Node) error {
	if p.dec.StackDepth() > MaxDepth {
		return tooDeep(n.Line)
	}
	for p.dec.PeekKind() != '}' && p.dec.PeekKind() != ']' {
		var key string
		if n.Kind == Object {
			token, err := p.token()
			if err != nil {
				return err
			}
			key = token.String()
		}
		child, err := p.value()
		if err != nil {
			return err
		}
		child.Key, n.Children = key, append(n.Children, child)
	}
	_, err := p.token()
	return err
}
