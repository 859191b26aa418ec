package celrule

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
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
	case kind != '{' || !jsontext.Value(arguments).IsValid(jsontext.AllowDuplicateNames(true)):
		return nil, errMalformed
	}
	d := &decoder{root: jsontree.Root(arguments), reads: reads, comparer: jsontree.NewComparer(maphash.MakeSeed()), large: map[offset]ref.Val{}}
	if err := d.check(d.root); err != nil {
		return nil, err
	}
	return d.convert(d.root), nil
}

// A decoder converts a value only when a condition comes to it, since CEL's values
// take some sixty times the size of their text.
type decoder struct {
	root  jsontree.Value
	reads []access.ArgumentPath
	// at is the path of the value being checked.
	at       access.ArgumentPath
	comparer jsontree.Comparer
	// large holds the values that are too costly to convert twice.
	large map[offset]ref.Val
	numberReader
}

// An offset stands, in a list or a map, for the value that starts there.
type offset uint32

// largeValue is the size from which a value is converted only once.
const largeValue = 256

// NativeToValue is how CEL gets at an item or a member.
func (d *decoder) NativeToValue(native any) ref.Val {
	at, ok := native.(offset)
	if !ok {
		return types.DefaultTypeAdapter.NativeToValue(native)
	}
	converted := d.large[at]
	if converted == nil {
		v := d.root.At(uint32(at))
		if converted = d.convert(v); len(v.Raw()) >= largeValue {
			d.large[at] = converted
		}
	}
	return converted
}

func (d *decoder) convert(v jsontree.Value) ref.Val {
	switch v.Kind() {
	case jsontree.Object:
		object := make(map[string]offset, v.Len())
		for name, member := range v.Members {
			object[string(name.Chars())] = offset(member.Offset())
		}
		return types.NewMap(d, object)
	case jsontree.Array:
		list := make([]offset, v.Len())
		for i, item := range v.Items {
			list[i] = offset(item.Offset())
		}
		return types.NewList(d, list)
	case jsontree.Number:
		if n, ok := d.exact(v.Raw()); ok {
			return n.value()
		}
		return types.NewErr("the number was not expected to be read")
	case jsontree.String:
		return types.String(v.Chars())
	case jsontree.Boolean:
		return types.Bool(v.Raw()[0] == 't')
	default:
		return types.NullValue
	}
}

// check does not leave an inexact number to fail when it is used, because "in"
// and "==" pass over an error inside a list.
func (d *decoder) check(v jsontree.Value) (err error) {
	switch v.Kind() {
	case jsontree.Object:
		if _, repeat := d.comparer.Repeat(v); repeat.Exists() {
			return errMalformed
		}
		for name, member := range v.Members {
			step := d.step(name.Chars())
			if err = d.distinct(name.Chars()); err == nil {
				err = d.below(step, member)
			}
			if err != nil {
				break
			}
		}
	case jsontree.Array:
		for item := v.First(); item.Exists() && err == nil; item = item.Next() {
			err = d.below(access.Each, item)
		}
	case jsontree.Number:
		if i := slices.IndexFunc(d.reads, func(path access.ArgumentPath) bool { return leads(path, d.at) }); i >= 0 {
			if _, ok := d.exact(v.Raw()); !ok {
				err = fmt.Errorf("a number in %s is too large or too precise to compare exactly", written(d.reads[i]))
			}
		}
	default:
	}
	return err
}

// step returns a name as a step of a path, without allocating. One that no path names is like an item.
func (d *decoder) step(name []byte) string {
	for _, path := range d.reads {
		if depth := len(d.at); depth < len(path) && path[depth] == string(name) {
			return path[depth]
		}
	}
	return access.Each
}

// distinct refuses a name that differs only in case from one that is read there.
// An open schema lets it in, and many APIs would act on it in place of the other.
func (d *decoder) distinct(name []byte) (err error) {
	depth := len(d.at)
	for _, path := range d.reads {
		switch {
		case len(path) <= depth || !bytes.EqualFold([]byte(path[depth]), name) || !leads(path[:depth], d.at):
		case path[depth] == string(name):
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

func (d *decoder) below(step string, v jsontree.Value) error {
	d.at = append(d.at, step)
	err := d.check(v)
	d.at = d.at[:len(d.at)-1]
	return err
}
