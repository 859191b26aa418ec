package openapi

import (
	"math"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/shape/document"
)

// A converter rewrites schemas of any OpenAPI version as JSON Schema 2020-12.
// It copies only the keywords that it knows, and checks each one, so what it
// returns is valid unless err is set.
type converter struct {
	*importer
	// uses are the definitions referred to. Those in inPlace apply to the value
	// itself, rather than to something inside it.
	uses, inPlace []*definition
	inside        int
	err           error
}

func (c *converter) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// schema always returns an object, since some clients refuse true and false.
func (c *converter) schema(n *node) *node {
	out := newObject()
	c.expanded += len("{}")
	switch {
	case n.empty(), n.is(boolean) && n.isTrue():
		return out
	case n.is(boolean):
		return out.set("not", newObject())
	case !n.is(object):
		c.fail(n.errorf("a schema must be an object"))
		return out
	}
	for key, value := range n.members() {
		if !annotate(out, key, value, n) && (!c.hidesSiblings(n) || key == "$ref") {
			c.constrain(out, key, value, n)
		}
	}
	if !c.hidesSiblings(n) {
		c.require(out, n)
	}
	if slices.Contains(out.get("type").strs(), "array") && !out.has("items") {
		items := out.get("unevaluatedItems")
		if items == nil || out.has("allOf") || out.has("$ref") {
			items = newObject()
		}
		out.set("items", items)
	}
	if isBinary(n) {
		out = asBase64(out)
	}
	if n.get("nullable").isTrue() || n.get("x-nullable").isTrue() {
		out = orNull(out)
	}
	return out
}

func (im *importer) hidesSiblings(n *node) bool { return im.refHidesSiblings && n.has("$ref") }

// annotate copies a keyword that constrains nothing, and reports whether key is
// one. A malformed annotation is left out: it is not worth an operation.
func annotate(out *node, key string, value, schema *node) bool {
	switch key {
	case "title", "description", "format", "contentEncoding", "contentMediaType":
		if value.str() != "" {
			out.set(key, newText(value.str()))
		}
	case "readOnly", "writeOnly", "deprecated":
		if value.isTrue() {
			out.set(key, newBool(true))
		}
	case "default":
		out.set(key, retype(value, schema))
	case "example":
		if !out.has("examples") {
			out.set("examples", newArray(retype(value, schema)))
		}
	case "examples":
		if value.is(array) {
			out.set(key, value)
		}
	default:
		return false
	}
	return true
}

func (c *converter) constrain(out *node, key string, value, schema *node) {
	if value.empty() && key != "const" && key != "$ref" {
		return
	}
	switch key {
	case "$ref", "$dynamicRef", "$recursiveRef":
		c.refer(out, key, value, schema)
	case "type":
		c.types(out, value)
	case "const":
		out.set(key, retype(value, schema))
	case "enum":
		c.enum(out, value, schema)
	case "pattern":
		c.expect(!value.is(array) && !value.is(object), value, key, "a string; in YAML, put it in quotes")
		out.set(key, newText(value.text))
	case "uniqueItems":
		out.set(key, newBool(value.isTrue()))
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		c.bound(out, key, value, schema)
	case "multipleOf":
		digits, f := c.number(key, value)
		c.expect(f > 0, value, key, "greater than zero")
		out.set(key, digits)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		digits, f := c.number(key, value)
		c.expect(f >= 0 && f == math.Trunc(f), value, key, "a whole number, zero or more")
		out.set(key, digits)
	default:
		c.applicator(out, key, value, schema)
	}
}

// applicator converts a keyword that holds other schemas.
func (c *converter) applicator(out *node, key string, value, schema *node) {
	switch key {
	case "allOf", "anyOf", "oneOf":
		// A discriminator tells apart branches that overlap. Without it, oneOf
		// would refuse every value that fits two of them.
		if key == "oneOf" && schema.has("discriminator") && !schema.has("anyOf") {
			key = "anyOf"
		}
		c.list(out, key, value, c.schema)
	case "not", "if", "then", "else":
		out.set(key, c.schema(value))
	case "prefixItems":
		c.list(out, key, value, c.inner)
	case "items":
		if value.is(array) {
			c.list(out, "prefixItems", value, c.inner)
			value = schema.get("additionalItems")
		}
		if value.is(boolean) && !value.isTrue() {
			out.set(key, value)
		} else {
			out.set(key, c.inner(value))
		}
	case "additionalProperties", "unevaluatedProperties", "unevaluatedItems":
		if value.is(boolean) {
			out.set(key, value)
		} else {
			out.set(key, c.inner(value))
		}
	case "contains", "propertyNames":
		out.set(key, c.inner(value))
	case "properties", "patternProperties":
		c.expect(value.is(object) || value.json() == "[]", value, key, "an object")
		converted := newObject()
		for name, property := range value.members() {
			if !isExtension(name) || property.is(object) {
				converted.set(name, c.inner(property))
			}
		}
		out.set(key, converted)
	case "dependencies", "dependentRequired", "dependentSchemas":
		c.dependencies(out, value)
	}
}

// inner converts the schema of something inside the value.
func (c *converter) inner(n *node) *node {
	c.inside++
	defer func() { c.inside-- }()
	return c.schema(n)
}

func (c *converter) list(out *node, key string, value *node, convert func(*node) *node) {
	c.expect(value.is(array), value, key, "a list of schemas")
	converted := newArray()
	for _, item := range value.items() {
		converted.values = append(converted.values, convert(item))
	}
	if len(converted.values) > 0 {
		out.set(key, converted)
	}
}

func (c *converter) dependencies(out, value *node) {
	for name, dependency := range value.members() {
		key, converted := "dependentRequired", newTexts(unique(dependency.strs()))
		if !dependency.is(array) {
			key, converted = "dependentSchemas", c.schema(dependency)
		}
		if !out.has(key) {
			out.set(key, newObject())
		}
		out.get(key).set(name, converted)
	}
}

func (c *converter) refer(out *node, key string, ref, schema *node) {
	target := enclosing(schema, "$recursiveAnchor")
	if key != "$recursiveRef" || target == nil {
		var err error
		if target, err = c.resolve(ref); err != nil {
			c.fail(err)
			return
		}
	}
	d := c.definitions.of(c.inherited(target, schema))
	c.uses = append(c.uses, d)
	if c.inside == 0 {
		c.inPlace = append(c.inPlace, d)
	}
	out.set("$ref", reference(d.name))
}

// inherited returns what a schema that refers to target means by it. A parent
// often lists its children in a union while each child extends the parent with
// allOf. Read literally that never ends; the child means the parent's own part.
func (im *importer) inherited(target, referrer *node) *node {
	if referrer.parent == nil || referrer.parent.parent.get("allOf") != referrer.parent {
		return target
	}
	child := referrer.parent.parent
	for _, branch := range branches(target) {
		if !branch.has("$ref") {
			continue
		}
		if listed, err := im.resolve(branch.get("$ref")); err == nil && listed == child {
			if im.definitions.bases[target] == nil {
				im.definitions.bases[target] = target.without("oneOf", "anyOf")
			}
			return im.definitions.bases[target]
		}
	}
	return target
}

func branches(schema *node) []*node {
	return slices.Concat(schema.get("oneOf").items(), schema.get("anyOf").items())
}

func (c *converter) require(out, schema *node) {
	if required := requiredBy(schema); len(required) > 0 {
		out.set("required", newTexts(required))
	}
}

// requiredBy lists a schema's required properties, with those that say so
// themselves as they did in draft 3.
func requiredBy(schema *node) []string {
	var required []string
	if list := schema.get("required"); list.is(array) {
		required = list.strs()
	}
	for name, property := range schema.get("properties").members() {
		if property.get("required").isTrue() {
			required = append(required, name)
		}
	}
	return unique(required)
}

func (c *converter) expect(ok bool, value *node, key, what string) {
	if !ok {
		c.fail(value.errorf("%s must be %s", key, what))
	}
}

// number returns a keyword's exact digits, quoted or not, and their rough value.
func (c *converter) number(key string, value *node) (*node, float64) {
	digits, ok := document.JSONNumber(value.text)
	f, err := strconv.ParseFloat(digits, 64)
	c.expect(ok && err == nil, value, key, "a number")
	return &node{kind: number, text: digits}, f
}

func unique(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
