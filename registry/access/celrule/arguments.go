package celrule

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A repeated name is refused because the API might act on the other value.
var errMalformed = errors.New("the arguments are not a JSON object in UTF-8 with each name once")

// decode returns the arguments as CEL takes them. It fails if a number at or
// below one of the paths cannot be held exactly, or a name could pass for one of theirs.
func decode(arguments []byte, reads []access.ArgumentPath) (any, error) {
	switch kind := jsontext.Value(arguments).Kind(); {
	case len(bytes.TrimSpace(arguments)) == 0 || kind == 'n':
		return map[string]any{}, nil
	case kind != '{':
		return nil, errMalformed
	}
	d := decoder{Decoder: jsontree.Open(arguments, jsontree.Strict), reads: reads}
	defer d.Close()
	value, err := d.value()
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed {
		return nil, errMalformed // The decoder's own message would quote the text.
	}
	return value, err
}

type decoder struct {
	*jsontree.Decoder
	reads []access.ArgumentPath
	// at is the path of the value being read.
	at access.ArgumentPath
}

func (d *decoder) value() (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		object := map[string]any{}
		return object, d.Rest(func(name string) (err error) {
			if err = d.distinct(name); err == nil {
				object[name], err = d.below(name)
			}
			return err
		})
	case '[':
		list := []any{}
		err := d.Rest(func(string) error {
			item, err := d.below(access.Each)
			list = append(list, item)
			return err
		})
		return list, err
	case '0':
		return d.number(token.String())
	case '"':
		return token.String(), nil
	case 'n':
		return types.NullValue, nil
	}
	return token.Bool(), nil
}

// distinct refuses a name that differs only in case from one that is read there.
// An open schema lets it in, and many APIs would act on it in place of the other.
func (d *decoder) distinct(name string) (err error) {
	depth := len(d.at)
	for _, path := range d.reads {
		switch {
		case len(path) <= depth || !strings.EqualFold(path[depth], name) || !leads(path[:depth], d.at):
		case path[depth] == name:
			return nil
		default:
			err = fmt.Errorf("a name differs from %s only in its case", written(path[:depth+1]))
		}
	}
	return err
}

// leads reports whether the value at a place is at or below the path.
func leads(path, at access.ArgumentPath) bool {
	return len(path) <= len(at) &&
		slices.EqualFunc(path, at[:len(path)], func(want, step string) bool { return want == step || want == access.Each })
}

// written returns a path as a condition writes it.
func written(path access.ArgumentPath) string {
	return append(access.ArgumentPath{argsVariable}, path...).String()
}

func (d *decoder) below(step string) (any, error) {
	d.at = append(d.at, step)
	value, err := d.value()
	d.at = d.at[:len(d.at)-1]
	return value, err
}

// number does not leave an inexact number to fail when it is used, because "in"
// and "==" pass over an error inside a list.
func (d *decoder) number(text string) (any, error) {
	i := slices.IndexFunc(d.reads, func(path access.ArgumentPath) bool { return leads(path, d.at) })
	if i < 0 {
		return types.NewErr("the number was not expected to be read"), nil
	}
	if n, ok := exact(text); ok {
		return n, nil
	}
	return nil, fmt.Errorf("a number in %s is too large or too precise to compare exactly", written(d.reads[i]))
}

// exact returns a JSON number as [held] does.
func exact(text string) (number any, ok bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	if !schema.SaneNumber([]byte(text)) {
		return nil, false
	}
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, false
	}
	return held(value)
}
