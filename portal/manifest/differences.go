package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
)

// encode returns the JSON of a value that has been validated or stored.
func encode(v any) string {
	text, _ := jsontree.Marshal(v)
	return string(text)
}

// members returns the JSON of a value as a map, with exact digits, or nil if it
// is no object.
func members(v any) (object map[string]any) {
	dec := json.NewDecoder(strings.NewReader(encode(v)))
	dec.UseNumber()
	_ = dec.Decode(&object)
	return object
}

func keysOf[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// missing returns the items that others lacks.
func missing[T comparable](items, others []T) []T {
	present := sets.Of(others)
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return present[item] })
}

// differences lists the fields in which two objects differ, but for their names.
func differences(before, after any) []string {
	was, is := members(before), members(after)
	delete(was, "name")
	delete(is, "name")
	return compare("", was, is)
}

func compare(path string, before, after any) (found []string) {
	if encode(before) == encode(after) {
		return nil
	}
	if strings.HasSuffix(path, ".fixed") { // It is hidden from models, and may be a secret.
		return []string{path[1:] + ": changed"}
	}
	was, wasObject := before.(map[string]any)
	is, isObject := after.(map[string]any)
	if wasObject || isObject {
		for _, key := range keysOf(was, is) {
			found = append(found, compare(path+"."+key, was[key], is[key])...)
		}
		return found
	}
	wasItems, wasList := before.([]any)
	items, isList := after.([]any)
	if wasList || isList {
		return compareLists(path, wasItems, items)
	}
	return []string{fmt.Sprintf("%s: %s → %s", path[1:], show(before), show(after))}
}

// compareLists pairs bindings and assignments by what they name.
func compareLists(path string, before, after []any) (found []string) {
	index := func(items []any) map[string]any {
		byName := map[string]any{}
		for _, item := range items {
			name := item
			if object, ok := item.(map[string]any); ok {
				if name = object["mapping"]; name == nil {
					name = object["client"]
				}
			}
			byName[fmt.Sprint(name)] = item
		}
		return byName
	}
	was, is := index(before), index(after)
	var entries []string
	for _, name := range keysOf(was, is) {
		switch {
		case was[name] == nil:
			entries = append(entries, "+"+name)
		case is[name] == nil:
			entries = append(entries, "-"+name)
		default:
			found = append(found, compare(path+"["+name+"]", was[name], is[name])...)
		}
	}
	if len(entries) == 0 && len(found) == 0 {
		entries = []string{"reordered"}
	}
	if len(entries) > 0 {
		found = append(found, path[1:]+": "+strings.Join(entries, ", "))
	}
	return found
}

// show returns a value whole: a change may be at the very end of a description.
func show(value any) string {
	if value == nil {
		return "(none)"
	}
	return encode(value)
}
