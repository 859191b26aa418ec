package validate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// MaxDepth is how deep the objects and arrays of a document may nest.
const MaxDepth = 64

var (
	errDepth  = fmt.Errorf("is nested too deep; the most is %d levels", MaxDepth)
	errNumber = fmt.Errorf("is too long a number; use at most %d characters and an exponent within ±%[1]d", schema.MaxDigits)

	decoders = sync.Pool{New: func() any { return new(decoder) }}
)

type decoder struct {
	in bytes.Buffer
	jsontext.Decoder
	scratch []byte
}

func openDecoder(document []byte) *decoder {
	d := decoders.Get().(*decoder)
	d.in = *bytes.NewBuffer(document)
	d.Reset(&d.in)
	return d
}

func (d *decoder) close() {
	d.in = bytes.Buffer{}
	d.Reset(&d.in)
	decoders.Put(d)
}

// decode reads a document with its numbers exact.
func decode(document []byte) (any, problem.List) {
	if !utf8.Valid(document) {
		return nil, problem.List{{Message: "the text is not valid UTF-8"}}
	}
	d := openDecoder(document)
	defer d.close()

	value, err := d.value()
	if err == nil {
		if _, end := d.ReadToken(); errors.Is(end, io.EOF) {
			return value, nil
		}
	}
	syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errDepth), errors.Is(err, errNumber):
		return nil, problem.List{{Path: d.path(d.StackPointer()), Message: err.Error()}}
	case syntax != nil && errors.Is(err, jsontext.ErrDuplicateName):
		return nil, problem.List{{Path: d.path(syntax.JSONPointer), Message: "is given twice; give it once"}}
	}
	// The decoder's own message would quote the text.
	return nil, problem.List{{Message: "the text is not valid JSON after byte " + strconv.FormatInt(d.InputOffset(), 10)}}
}

func (d *decoder) path(pointer jsontext.Pointer) string {
	path, depth := "", 0
	for token := range pointer.Tokens() {
		depth++
		kind, _ := d.StackIndex(min(depth, d.StackDepth()))
		path = extend(path, token, kind == '[')
	}
	return path
}

func (d *decoder) value() (any, error) {
	if d.PeekKind() == '0' {
		number, err := d.ReadValue()
		if err == nil && !schema.SaneNumber(number) {
			err = errNumber
		}
		return json.Number(number), err
	}
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	if d.StackDepth() > MaxDepth {
		return nil, errDepth
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	case '{':
		return d.object()
	case '[':
		return d.array()
	}
	return nil, nil
}

func (d *decoder) object() (any, error) {
	object := map[string]any{}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if object[name], err = d.value(); err != nil {
			return nil, err
		}
	}
}

func (d *decoder) array() (any, error) {
	array := []any{}
	for d.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := d.ReadToken()
	return array, err
}
