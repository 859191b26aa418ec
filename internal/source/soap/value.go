package soap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A value is a part of the arguments.
type value struct {
	jsontree.Value
	// key is the name of a member, or of the array that an item is in.
	key jsontree.Value
	// position counts items from 1. It is zero for a member.
	position int
}

// next returns the item after v.
func (v value) next() value { return value{v.Next(), v.key, v.position + 1} }

// A queue is values that are still to be written: the items of an array, or one value alone.
type queue struct {
	first value
	left  int
}

// items returns the items of an array, or else v alone.
func items(v value) queue {
	if v.Kind() == jsontree.Array {
		return queue{value{v.First(), v.key, 1}, v.Len()}
	}
	return queue{v, 1}
}

func (q *queue) take() value {
	v := q.first
	if q.left--; q.left > 0 {
		q.first = v.next()
	}
	return v
}

// take returns a member of an object, if it has it, and keeps it from being taken or written again.
func (w *writer) take(object value, member string) (_ value, given bool) {
	if object.Kind() != jsontree.Object {
		return value{}, false
	}
	for key, v := range object.Members {
		if string(key.Chars()) == member && !slices.Contains(w.taken, key) {
			w.taken = append(w.taken, key)
			return value{Value: v, key: key}, true
		}
	}
	return value{}, false
}

// pathTo returns where a fault is reported: in v, which is the value being written or a
// part of it, or else in a member that v was not given.
func (w *writer) pathTo(v value, absent string) string {
	var path strings.Builder
	var outer value
	for _, inner := range append(slices.Clip(w.open), v) {
		if inner.key != outer.key {
			fmt.Fprintf(&path, ".%.100s", inner.key.Chars())
		}
		if inner.position > 0 && inner != outer {
			fmt.Fprintf(&path, "[%d]", inner.position-1)
		}
		outer = inner
	}
	if absent != "" {
		fmt.Fprintf(&path, ".%.100s", absent)
	}
	return strings.TrimPrefix(path.String(), ".")
}
