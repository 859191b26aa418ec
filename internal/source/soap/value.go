package soap

import (
	"fmt"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A value is a part of the arguments.
type value = jsontree.Node

// pathTo returns where a fault in a value is reported.
func pathTo(v *value) string {
	switch {
	case v.Parent == nil:
		return ""
	case v.Parent.Is(jsontree.Array):
		return fmt.Sprintf("%s[%d]", pathTo(v.Parent), v.Index)
	case v.Parent.Parent == nil:
		return fmt.Sprintf("%.100s", v.Key)
	}
	return fmt.Sprintf("%s.%.100s", pathTo(v.Parent), v.Key)
}

// keyOf returns the key of a member, or of the array that an item is in.
func keyOf(v *value) string {
	for v.Parent.Is(jsontree.Array) {
		v = v.Parent
	}
	return v.Key
}

// absent stands for a member that an object was not given.
func absent(object *value, key string) *value { return &value{Parent: object, Key: key} }

// items returns the items of an array, or else v alone.
func items(v *value) []*value {
	if v.Is(jsontree.Array) {
		return v.Children
	}
	return []*value{v}
}
