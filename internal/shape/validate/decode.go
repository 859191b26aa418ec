package validate

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
)

var (
	errDepth  = fmt.Errorf("is nested too deep; the most is %d levels", jsontree.MaxArgumentDepth)
	errNumber = fmt.Errorf("is too long a number; use at most %d characters and an exponent within ±%[1]d", schema.MaxDigits)
)

type decoder struct{ *jsontree.Decoder }

// decode reads a document with its numbers exact.
func decode(document []byte) (any, problem.List) {
	if !utf8.Valid(document) {
		return nil, problem.List{{Message: "the text is not valid UTF-8"}}
	}
	d := decoder{jsontree.Open(document, jsontree.Strict)}
	defer d.Close()

	value, err := d.value()
	if err == nil && d.AtEnd() {
		return value, nil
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

func (d decoder) path(pointer jsontext.Pointer) string {
	path, depth := "", 0
	for token := range pointer.Tokens() {
		depth++
		kind, _ := d.StackIndex(min(depth, d.StackDepth()))
		path = extend(path, token, kind == '[')
	}
	return path
}

func (d decoder) value() (any, error) {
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
	if d.StackDepth() > jsontree.MaxArgumentDepth {
		return nil, errDepth
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	case '{':
		object := map[string]any{}
		return object, d.Rest(func(name string) (err error) {
			object[name], err = d.value()
			return err
		})
	case '[':
		array := []any{}
		err := d.Rest(func(string) error {
			item, err := d.value()
			array = append(array, item)
			return err
		})
		return array, err
	}
	return nil, nil
}
