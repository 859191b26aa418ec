package cut

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A Part is a value of a document, or the end of one. The errors of its methods are for a
// model, and say what the document has in place of what was asked for.
type Part struct {
	value jsontree.Value
	path  Path
	// offset is how many items, characters or members have been skipped.
	offset int
}

// Whole returns a document, which must be valid JSON with no white space.
func Whole(document []byte) Part { return Part{value: jsontree.Root(document)} }

// At returns the value at a path such as data.items[3], or at a JSON Pointer.
func (p Part) At(path string) (Part, error) {
	names := split(path)
	if len(names) > 0 && (names[0] == "results" || names[0] == "$") && !p.value.Get(names[0]).Exists() {
		names = names[1:] // Either stands for the root.
	}
	for _, name := range names {
		next, found := p.child(name)
		if !found {
			return p, fmt.Errorf("leads nowhere: %s", p.summary())
		}
		p = next
	}
	return p, nil
}

func (p Part) child(name string) (Part, bool) {
	value, s := p.value.Get(name), step{name: name, index: -1}
	if index, err := strconv.Atoi(name); err == nil && index >= 0 && p.value.Kind() == jsontree.Array {
		value, s = nth(p.value, index), step{index: index}
	}
	return Part{value: value, path: append(slices.Clip(p.path), s)}, value.Exists()
}

// nth returns an item of a list. An object counts as a list of its names and values.
func nth(v jsontree.Value, n int) jsontree.Value {
	for i, item := range v.Items {
		if i == n {
			return item
		}
	}
	return jsontree.Value{}
}

// Main returns the list or string that most of the part is, such as the items beside a page's count.
func (p Part) Main() Part {
	if p.value.Kind() != jsontree.Object || p.value.Len() > maxFields {
		return p
	}
	for name, value := range p.value.Members {
		if 2*len(value.Raw()) > len(p.value.Raw()) {
			return Part{value: value, path: append(slices.Clip(p.path), step{name: string(name.Chars()), index: -1})}.Main()
		}
	}
	return p
}

// From returns the part without its first items, characters or members.
func (p Part) From(offset int) (Part, error) {
	if offset == 0 {
		return p, nil
	}
	raw := p.value.Raw()
	start, entries := len(raw)-1, offset
	if p.value.Kind() == jsontree.Object {
		entries *= 2
	}
	switch entry := nth(p.value, entries); {
	case entry.Exists():
		start = int(entry.Offset() - p.value.Offset())
	case offset > length(p.value):
		return p, fmt.Errorf("is past the end: %s", p.summary())
	case p.value.Kind() == jsontree.String:
		start, _ = skipCharacters(raw, offset, whole)
	}
	return Part{jsontree.Root(slices.Concat(raw[:1], raw[start:])), p.path, offset}, nil
}

// summary says what the part is.
func (p Part) summary() string {
	place := cmp.Or(p.path.String(), "the result")
	switch p.value.Kind() {
	case jsontree.Array:
		return fmt.Sprintf("%s is a list of %d items", place, length(p.value))
	case jsontree.String:
		return fmt.Sprintf("%s is a string of %d characters", place, length(p.value))
	case jsontree.Object:
		return fmt.Sprintf("%s has the fields %s", place, namesOf(p.value))
	}
	return place + " is a single value"
}

// namesOf returns the first names of an object.
func namesOf(object jsontree.Value) string {
	const maxBytes = 400
	var names []string
	size := 0
	for name := range object.Members {
		if size += len(name.Raw()); size > maxBytes {
			names = append(names, "…")
			break
		}
		names = append(names, string(name.Chars()))
	}
	return cmp.Or(strings.Join(names, ", "), "(none)")
}
