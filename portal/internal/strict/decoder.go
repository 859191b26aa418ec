package strict

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const maxProblems = 100

// A Decoder fills Go values from a document, by their json tags. The zero value is ready.
type Decoder struct {
	// path holds the steps to the value being read, as ".key" or "[0]".
	path     []string
	Problems problem.List
	fields   map[reflect.Type]map[string][]int
}

// Full reports that there are as many problems as are worth telling.
func (d *Decoder) Full() bool { return len(d.Problems) >= maxProblems }

// Decode fills what target points to, and adds to Problems whatever does not fit.
func (d *Decoder) Decode(n *jsontree.Node, target any) { d.value(n, reflect.ValueOf(target).Elem()) }

func (d *Decoder) failf(n *jsontree.Node, format string, args ...any) {
	if !d.Full() {
		d.Problems.Addf(strings.TrimPrefix(strings.Join(d.path, ""), "."), "line %d: %s", n.Line, fmt.Sprintf(format, args...))
	}
}

func (d *Decoder) check(n *jsontree.Node, err error) {
	if err != nil {
		d.failf(n, "%v", err)
	}
}

// each visits the children of n with the path set, and refuses a repeated key.
func (d *Decoder) each(n *jsontree.Node, visit func(i int, child *jsontree.Node)) {
	seen := map[string]int{}
	for i, child := range n.Children {
		step := fmt.Sprintf("[%d]", i)
		if n.Kind == jsontree.Object {
			step = fmt.Sprintf(".%.200s", child.Key)
		}
		d.path = append(d.path, step)
		if first, repeated := seen[child.Key]; repeated && n.Kind == jsontree.Object {
			d.failf(child, "the key %.100q is also on line %d; remove one", child.Key, first)
		} else if !d.Full() {
			seen[child.Key] = child.Line
			visit(i, child)
		}
		d.path = d.path[:len(d.path)-1]
	}
}

func (d *Decoder) value(n *jsontree.Node, v reflect.Value) {
	if _, isRaw := v.Addr().Interface().(*json.RawMessage); n.Kind == jsontree.Null && !isRaw {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *access.Values: // They are compared as text, so 007 must not become 7.
		if n.Kind != jsontree.Array {
			n = jsontree.NewArray(n)
		}
		d.list(n, v)
	case json.Unmarshaler:
		if d.fitsJSON(n) {
			d.check(n, target.UnmarshalJSON(n.JSON()))
		}
	case encoding.TextUnmarshaler:
		if d.isScalar(n) {
			d.check(n, target.UnmarshalText([]byte(n.Text)))
		}
	default:
		d.byKind(n, v)
	}
}

func (d *Decoder) byKind(n *jsontree.Node, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem())
	case reflect.Struct, reflect.Map:
		d.object(n, v)
	case reflect.Slice:
		d.list(n, v)
	case reflect.String:
		if d.isScalar(n) {
			v.SetString(n.Text)
		}
	case reflect.Bool:
		word := strings.ToLower(n.Text)
		if v.SetBool(word == "true" || word == "yes" || word == "on"); !v.Bool() && word != "false" && word != "no" && word != "off" {
			d.failf(n, "must be true or false")
		}
	case reflect.Int, reflect.Int64:
		number, err := strconv.ParseInt(strings.TrimSuffix(strings.ReplaceAll(n.Text, "_", ""), ".0"), 10, v.Type().Bits())
		if v.SetInt(number); err != nil {
			d.failf(n, "must be a whole number, in digits alone")
		}
	default:
		if d.fitsJSON(n) {
			d.check(n, json.Unmarshal(n.JSON(), v.Addr().Interface()))
		}
	}
}

func (d *Decoder) isScalar(n *jsontree.Node) bool {
	if n.Kind == jsontree.Object || n.Kind == jsontree.Array {
		d.failf(n, "must be text; put quotes around text that has a colon, or starts with a bracket")
		return false
	}
	return true
}

func (d *Decoder) list(n *jsontree.Node, v reflect.Value) {
	if n.Kind != jsontree.Array {
		d.failf(n, `must be a list: [a, b], or one item a line after "- "`)
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	d.each(n, func(i int, item *jsontree.Node) {
		if item.Kind == jsontree.Null {
			d.failf(item, "the item is empty; give a value or remove it")
		}
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		d.value(item, v.Index(i))
	})
}

func (d *Decoder) object(n *jsontree.Node, v reflect.Value) {
	if n.Kind != jsontree.Object {
		d.failf(n, `must be an object of "key: value" pairs`)
		return
	}
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
		d.each(n, func(_ int, member *jsontree.Node) {
			value := reflect.New(v.Type().Elem()).Elem()
			if d.value(member, value); !isBlankRule(member, value) {
				v.SetMapIndex(reflect.ValueOf(member.Key).Convert(v.Type().Key()), value)
			}
		})
		return
	}
	fields := d.fieldsOf(v.Type())
	d.each(n, func(_ int, member *jsontree.Node) {
		if index, ok := fields[member.Key]; ok {
			d.value(member, v.FieldByIndex(index))
			return
		}
		known := slices.Sorted(maps.Keys(fields))
		d.failf(member, "unknown key %.100q%s", member.Key,
			cmp.Or(names.Suggest(member.Key, known), "; the keys here are "+strings.Join(known, ", ")))
	})
}

// isBlankRule reports whether a field's rule says nothing. As a Go value it would be
// taken for "hide: false", and show a hidden field.
func isBlankRule(n *jsontree.Node, v reflect.Value) bool {
	return v.Type() == reflect.TypeFor[mapping.Field]() && v.IsZero() &&
		!slices.ContainsFunc(n.Children, func(c *jsontree.Node) bool { return c.Key == "hide" && c.Kind != jsontree.Null })
}

// fieldsOf returns the index of each field of a struct by its key.
func (d *Decoder) fieldsOf(t reflect.Type) map[string][]int {
	if fields, ok := d.fields[t]; ok {
		return fields
	}
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.IsExported() && key != "-" && (key != "" || !f.Anonymous) {
			fields[cmp.Or(key, f.Name)] = f.Index
		}
	}
	if d.fields == nil {
		d.fields = map[reflect.Type]map[string][]int{}
	}
	d.fields[t] = fields
	return fields
}

var leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]`)

// fitsJSON reports whether a value of any shape says the same in JSON, and adds a problem where not.
func (d *Decoder) fitsJSON(n *jsontree.Node) bool {
	known := len(d.Problems)
	switch {
	case n.Kind == jsontree.Null && n.Text == "":
		d.failf(n, `has no value; write one, or null, or "" for empty text`)
	case n.Kind == jsontree.Number && leadingZero.MatchString(n.Text):
		d.failf(n, "%.40s would lose its leading zero; put it in quotes if it is text, or write %.40s", n.Text, n.JSON())
	case len(n.Children) > 0:
		d.each(n, func(_ int, child *jsontree.Node) { d.fitsJSON(child) })
	}
	return len(d.Problems) == known
}
