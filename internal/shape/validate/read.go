package validate

import (
	"errors"
	"fmt"
	"iter"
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

// read makes a document the run's root, if it is JSON that can be checked.
func (r *run) read(document []byte) problem.List {
	if !utf8.Valid(document) {
		return problem.List{{Message: "the text is not valid UTF-8"}}
	}
	// To find repeated names, the decoder would take several times the size of a large object.
	d := jsontree.Open(document, jsontree.RepeatedNames)
	defer d.Close()
	switch err := skip(d); {
	case errors.Is(err, errDepth), errors.Is(err, errNumber):
		return problem.List{{Path: pathOf(d), Message: err.Error()}}
	case err != nil || !d.AtEnd():
		// The decoder's own message would quote the text.
		return problem.List{{Message: "the text is not valid JSON after byte " + strconv.FormatInt(d.InputOffset(), 10)}}
	}
	if r.root = jsontree.Root(document); r.repeatsName(r.root) {
		return problem.List{{Path: spell(r.here()), Message: "is given twice; give it once"}}
	}
	return nil
}

// skip reads one value.
func skip(d *jsontree.Decoder) (err error) {
	for first := true; err == nil && (first || d.StackDepth() > 0); first = false {
		if d.PeekKind() == '0' {
			var number jsontext.Value
			if number, err = d.ReadValue(); err == nil && !schema.SaneNumber(number) {
				err = errNumber
			}
		} else if _, err = d.ReadToken(); err == nil && d.StackDepth() > jsontree.MaxArgumentDepth {
			err = errDepth
		}
	}
	return err
}

func pathOf(d *jsontree.Decoder) string {
	var path []token
	for text := range d.StackPointer().Tokens() {
		kind, _ := d.StackIndex(min(len(path)+1, d.StackDepth()))
		path = append(path, token{text, kind == '['})
	}
	return spell(path)
}

// repeatsName reports whether an object within v has a name twice, and leaves the run's path there.
func (r *run) repeatsName(v jsontree.Value) bool {
	count := 0
	for l, entry := range entries(v) {
		count++
		if r.push(l); r.repeatsName(entry) {
			return true
		}
		r.pop()
	}
	if count < 2 || v.Kind() != jsontree.Object {
		return false
	}
	_, name := r.Repeat(v)
	if name.Exists() {
		r.push(level{name: name})
	}
	return name.Exists()
}

// entries yields the members of an object, or the items of an array.
func entries(v jsontree.Value) iter.Seq2[level, jsontree.Value] {
	return func(yield func(level, jsontree.Value) bool) {
		for i, entry := 0, v.First(); entry.Exists(); i, entry = i+1, entry.Next() {
			l := level{index: i}
			if v.Kind() == jsontree.Object {
				l.name, entry = entry, entry.Next()
			}
			if !yield(l, entry) {
				return
			}
		}
	}
}
