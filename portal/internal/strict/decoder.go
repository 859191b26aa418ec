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

// maxEntries is the most items or members of one list or object.
const maxEntries = 100_000

// A Decoder fills Go values from a document, by their json tags. The zero value is ready.
type Decoder struct {
	// path leads to the value being read.
	path     []step
	Problems problem.List
	// failures counts the problems, listed or not.
	failures int
	fields   map[reflect.Type]map[string][]int
}

// A step is an index or, if that is negative, a key.
type step struct {
	key   string
	index int
}

// Decode fills what target points to, adds to Problems whatever does not fit, and reports whether all did.
func (d *Decoder) Decode(n *jsontree.Node, target any) bool {
	known := d.failures
	d.value(n, reflect.ValueOf(target).Elem())
	return d.failures == known
}

func (d *Decoder) failf(n *jsontree.Node, format string, args ...any) {
	d.failures++
	var path strings.Builder
	for i := 0; i < len(d.path) && !d.full(); i++ {
		if step := d.path[i]; step.index < 0 {
			fmt.Fprintf(&path, ".%.200s", step.key)
		} else {
			fmt.Fprintf(&path, "[%d]", step.index)
		}
	}
	d.Problems.Addf(strings.TrimPrefix(path.String(), "."), "line %d: "+format, append([]any{n.Line}, args...)...)
}

// full reports that a further problem is only counted.
func (d *Decoder) full() bool { return len(d.Problems) >= problem.MaxListed }

func (d *Decoder) check(n *jsontree.Node, err error) {
	if err != nil {
		d.failf(n, "%v", err)
	}
}

// each visits the children of n with the path set, and refuses a repeated key.
func (d *Decoder) each(n *jsontree.Node, visit func(i int, child *jsontree.Node)) {
	for i, child := range n.Children {
		if n.Kind == jsontree.Object {
			d.path = append(d.path, step{child.Key, -1})
		} else {
			d.path = append(d.path, step{index: i})
		}
		if first := n.Get(child.Key); first != nil && first != child {
			d.failf(child, "the key %.100q is also on line %d; remove one", child.Key, first.Line)
		} else {
			visit(i, child)
		}
		d.path = d.path[:len(d.path)-1]
	}
}

func (d *Decoder) value(n *jsontree.Node, v reflect.Value) {
	if _, isRaw := v.Addr().Interface().(*json.RawMessage); n.Kind == jsontree.Null && !isRaw {
		if n.Text == "" && v.Type() == reflect.TypeFor[*access.Approval]() { // It looks like a rule, and would be none.
			d.failf(n, "has no value; write {} to have every call wait for approval, or remove the key")
		}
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

// isShort reports whether a list or a map is worth making, whose entries may be far larger than their text.
func (d *Decoder) isShort(n *jsontree.Node) bool {
	if len(n.Children) > maxEntries {
		d.failf(n, "has %d entries, and may have %d", len(n.Children), maxEntries)
	}
	return len(n.Children) <= maxEntries
}

func (d *Decoder) list(n *jsontree.Node, v reflect.Value) {
	if n.Kind != jsontree.Array {
		d.failf(n, `must be a list: [a, b], or one item a line after "- "`)
		return
	}
	if !d.isShort(n) {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Children), len(n.Children)))
	d.each(n, func(i int, item *jsontree.Node) {
		if item.Kind == jsontree.Null {
			d.failf(item, "the item is empty; give a value or remove it")
		}
		d.value(item, v.Index(i))
	})
}

func (d *Decoder) object(n *jsontree.Node, v reflect.Value) {
	if n.Kind != jsontree.Object {
		advice := ""
		if v.Kind() == reflect.Struct && !d.full() {
			advice = listKeys(d.fieldsOf(v.Type()))
		}
		d.failf(n, `must be an object of "key: value" pairs%s`, advice)
		return
	}
	if !d.isShort(n) {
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
		advice := ""
		if !d.full() {
			advice = cmp.Or(names.Suggest(member.Key, slices.Sorted(maps.Keys(fields))), listKeys(fields))
		}
		d.failf(member, "unknown key %.100q%s", member.Key, advice)
	})
}

func listKeys(fields map[string][]int) string {
	return "; the keys here are " + strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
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
	known := d.failures
	switch {
	case n.Kind == jsontree.Null && n.Text == "":
		d.failf(n, `has no value; write one, or null, or "" for empty text`)
	case n.Kind == jsontree.Number && leadingZero.MatchString(n.Text):
		d.failf(n, "%.40s would lose its leading zero; put it in quotes if it is text, or write %.40s", n.Text, n.JSON())
	case len(n.Children) > 0:
		d.each(n, func(_ int, child *jsontree.Node) { d.fitsJSON(child) })
	}
	return d.failures == known
}
