package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
)

// A schema is a JSON Schema as a tool lists it, without references.
type schema map[string]any

func (s schema) child(key string) schema {
	child, _ := s[key].(map[string]any)
	return child
}

// set returns the JSON of each value of a keyword, which may hold one or a list.
func (s schema) set(key string) []string {
	if list, ok := s[key].([]any); ok || s[key] == nil {
		return convert(list, encode)
	}
	return []string{encode(s[key])}
}

func (s schema) requires(name string) bool { return slices.Contains(s.set("required"), encode(name)) }

// structure returns the JSON of a keyword without the prose in it.
func (s schema) structure(key string) string {
	whole := encode(schema{key: s[key]})
	if stripped, err := discovery.Structure.Apply(json.RawMessage(whole)); err == nil {
		return string(stripped)
	}
	return whole
}

// folded undoes what a listing does to a schema of several types, so that they are compared one by one.
func (s schema) folded() schema {
	branches, _ := s["anyOf"].([]any)
	if s["type"] != nil || len(branches) == 0 {
		return s
	}
	var types, choices []any
	whole, enumerated := maps.Clone(s), true
	delete(whole, "anyOf")
	for _, written := range branches {
		branch, _ := written.(map[string]any)
		name, typed := branch["type"].(string)
		if !typed || slices.Contains(types, any(name)) {
			return s
		}
		own, has := branch["enum"].([]any)
		if name == "null" {
			own, has = []any{nil}, true
		}
		types, choices, enumerated = append(types, name), append(choices, own...), enumerated && has
		maps.Copy(whole, branch)
	}
	if whole["type"] = types; enumerated {
		whole["enum"] = choices
	}
	return whole
}

// widens reports whether other admits a type that s does not.
func (s schema) widens(other schema) bool {
	types := s.set("type")
	if slices.Contains(types, `"number"`) {
		types = append(types, `"integer"`)
	}
	return len(types) > 0 && (other["type"] == nil || len(missing(other.set("type"), types)) > 0)
}

// compareSchemas runs a comparison, and notes a difference that it finds harmless.
func (c *Change) compareSchemas(what string, before, after json.RawMessage, compare func(path string, was, is schema)) {
	if bytes.Equal(before, after) {
		return
	}
	was, is, known := members(before), members(after), len(c.Details)
	if compare("", was, is); len(c.Details) == known && encode(was) != encode(is) {
		c.notef("the schema of its %s changes", what)
	}
}

func below(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// compareArgument notes where arguments that were accepted may be refused.
func (c *Change) compareArgument(path string, was, is schema) {
	was, is = was.folded(), is.folded()
	if keywords := narrowed(was, is); len(keywords) > 0 && path == "" {
		c.breakf("the arguments are narrowed (%s)", strings.Join(keywords, ", "))
	} else if len(keywords) > 0 {
		c.breakf("argument %q is narrowed (%s)", path, strings.Join(keywords, ", "))
	}
	if before, after := show(was["description"]), show(is["description"]); before != after && path != "" {
		c.notef("argument %q description: %s → %s", path, before, after)
	}
	before, after := was.child("properties"), is.child("properties")
	for _, name := range keysOf(before, after) {
		switch at := below(path, name); {
		case after[name] == nil:
			c.breakf("argument %q is removed", at)
		case before[name] == nil && is.requires(name):
			c.breakf("argument %q is new and required", at)
		case before[name] == nil:
			c.notef("argument %q is new", at)
		default:
			if is.requires(name) && !was.requires(name) {
				c.breakf("argument %q is now required", at)
			}
			c.compareArgument(at, before.child(name), after.child(name))
		}
	}
	if is.child("items") != nil {
		c.compareArgument(path+"[]", was.child("items"), is.child("items"))
	}
}

// narrowed lists the keywords by which is may refuse a value that was accepted.
// Where that cannot be told, as with a changed pattern, it assumes so.
func narrowed(was, is schema) (keywords []string) {
	for _, key := range keysOf(is, nil) {
		var narrows bool
		before, hadBound := was[key].(json.Number)
		after, _ := is[key].(json.Number)
		from, _ := before.Float64()
		to, _ := after.Float64()
		switch key {
		case "type":
			narrows = is.widens(was)
		case "enum":
			narrows = was[key] == nil || len(missing(was.set(key), is.set(key))) > 0
		case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
			narrows = !hadBound || to >= from && after != before
		case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
			narrows = !hadBound || to <= from && after != before
		case "additionalProperties":
			narrows = is[key] != true && was[key] != false && was.structure(key) != is.structure(key)
		case "const", "pattern", "multipleOf", "uniqueItems", "prefixItems", "patternProperties", "propertyNames",
			"dependentRequired", "dependentSchemas", "contains", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			narrows = was.structure(key) != is.structure(key)
		}
		if narrows {
			keywords = append(keywords, key)
		}
	}
	return keywords
}

// compareResult notes the fields of a result that a caller can no longer count on.
func (c *Change) compareResult(path string, was, is schema) {
	was, is = was.folded(), is.folded()
	if is["type"] != nil && was.widens(is) {
		c.breakf("%q has another type", strings.TrimSuffix("results."+path, "."))
		return
	}
	before, after := was.child("properties"), is.child("properties")
	for _, name := range keysOf(before, after) {
		switch at := below(path, name); {
		case after[name] == nil:
			c.breakf("result field %q is removed", at)
		case before[name] == nil:
			c.notef("result field %q is new", at)
		default:
			c.compareResult(at, before.child(name), after.child(name))
		}
	}
	if was.child("items") != nil {
		c.compareResult(path+"[]", was.child("items"), is.child("items"))
	}
}
