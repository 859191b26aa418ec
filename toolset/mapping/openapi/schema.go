package openapi

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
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

func (c *converter) fail(err error) { c.err = cmp.Or(c.err, err) }

// schema always returns an object, since some clients refuse true and false.
func (c *converter) schema(n *node) *node {
	out := jsontree.NewObject()
	c.expanded += len("{}")
	switch {
	case n.Empty(), n.Is(jsontree.Boolean) && isTrue(n):
		return out
	case n.Is(jsontree.Boolean):
		return out.Set("not", jsontree.NewObject())
	case !n.Is(jsontree.Object):
		c.fail(errorAt(n, "a schema must be an object"))
		return out
	}
	for key, value := range n.Members {
		if !annotate(out, key, value, n) && (!c.hidesSiblings(n) || key == "$ref") {
			c.constrain(out, key, value, n)
		}
	}
	if required := requiredBy(n); len(required) > 0 && !c.hidesSiblings(n) {
		out.Set("required", newStrings(required))
	}
	// Items would leave nothing unevaluated, here or in any schema that this one is a part of.
	if slices.Contains(stringsOf(out.Get("type")), "array") && !out.Has("items") && !c.unevaluatedItems && enclosing(n, "unevaluatedItems") == nil {
		out.Set("items", jsontree.NewObject())
	}
	if isBinary(n) {
		out = asBase64(out)
	}
	if isTrue(n.Get("nullable")) || isTrue(n.Get("x-nullable")) {
		out = orNull(out)
	}
	return out
}

func (im *importer) hidesSiblings(n *node) bool { return im.refHidesSiblings && n.Has("$ref") }

// annotate copies a keyword that constrains nothing, and reports whether key is
// one. A malformed annotation is left out: it is not worth an operation.
func annotate(out *node, key string, value, schema *node) bool {
	switch key {
	case "title", "description", "format", "contentEncoding", "contentMediaType":
		if value.Scalar() != "" {
			out.Set(key, jsontree.NewString(value.Scalar()))
		}
	case "readOnly", "writeOnly", "deprecated":
		if isTrue(value) {
			out.Set(key, newBool(true))
		}
	case "default":
		out.Set(key, retype(value, schema))
	case "example":
		if !out.Has("examples") {
			out.Set("examples", jsontree.NewArray(retype(value, schema)))
		}
	case "examples":
		if value.Is(jsontree.Array) {
			out.Set(key, value)
		}
	default:
		return false
	}
	return true
}

func (c *converter) constrain(out *node, key string, value, schema *node) {
	if value.Empty() && key != "const" && key != "$ref" {
		return
	}
	switch key {
	case "$ref", "$dynamicRef", "$recursiveRef":
		c.refer(out, key, value, schema)
	case "type":
		c.types(out, value)
	case "const":
		out.Set(key, retype(value, schema))
	case "enum":
		c.enum(out, value, schema)
	case "pattern":
		c.expect(!value.Is(jsontree.Array) && !value.Is(jsontree.Object), value, key, "a string; in YAML, put it in quotes")
		out.Set(key, jsontree.NewString(value.Text))
	case "uniqueItems":
		out.Set(key, newBool(isTrue(value)))
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		c.bound(out, key, value, schema)
	case "multipleOf":
		digits, f := c.number(key, value)
		c.expect(f > 0, value, key, "greater than zero")
		out.Set(key, digits)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		digits, f := c.number(key, value)
		c.expect(f >= 0 && f == math.Trunc(f), value, key, "a whole number, zero or more")
		out.Set(key, digits)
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
		if key == "oneOf" && schema.Has("discriminator") && !schema.Has("anyOf") {
			key = "anyOf"
		}
		if c.list(out, key, value, c.schema); key != "allOf" && schema.Has("discriminator") {
			c.tieBranches(out.Get(key), value, schema.Get("discriminator"))
		}
	case "not", "if", "then", "else":
		out.Set(key, c.schema(value))
	case "prefixItems":
		c.list(out, key, value, c.inner)
	case "items":
		if value.Is(jsontree.Array) {
			c.list(out, "prefixItems", value, c.inner)
			value = schema.Get("additionalItems")
		}
		if value.Is(jsontree.Boolean) && !isTrue(value) {
			out.Set(key, value)
		} else {
			out.Set(key, c.inner(value))
		}
	case "additionalProperties", "unevaluatedProperties", "unevaluatedItems":
		switch {
		// Read literally, a closed base refuses the fields of its subtypes, and a closed subtype those of its base.
		case value.IsBool(false) && key != "unevaluatedItems" && c.inFamily(schema):
		case value.Is(jsontree.Boolean):
			out.Set(key, value)
		default:
			out.Set(key, c.inner(value))
		}
	case "contains", "propertyNames":
		out.Set(key, c.inner(value))
	case "properties", "patternProperties":
		c.expect(value.Is(jsontree.Object) || jsonOf(value) == "[]", value, key, "an object")
		converted := jsontree.NewObject()
		for name, property := range value.Members {
			if !isExtension(name) || property.Is(jsontree.Object) {
				converted.Set(name, c.inner(property))
			}
		}
		out.Set(key, converted)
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
	c.expect(value.Is(jsontree.Array), value, key, "a list of schemas")
	converted := jsontree.NewArray()
	for _, item := range value.Items() {
		converted.Children = append(converted.Children, convert(item))
	}
	if len(converted.Children) > 0 {
		out.Set(key, converted)
	}
}

func (c *converter) dependencies(out, value *node) {
	for name, dependency := range value.Members {
		key, converted := "dependentRequired", newStrings(unique(stringsOf(dependency)))
		if !dependency.Is(jsontree.Array) {
			key, converted = "dependentSchemas", c.schema(dependency)
		}
		out.Set(key, cmp.Or(out.Get(key), jsontree.NewObject()).Set(name, converted))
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
	out.Set("$ref", c.referTo(target, schema))
}

// inherited returns what a schema that refers to target means by it. A parent
// often lists its children in a union while each child extends the parent with
// allOf. Read literally that never ends; the child means the parent's own part.
func (im *importer) inherited(target, referrer *node) *node {
	if referrer.Parent == nil || referrer.Parent.Parent.Get("allOf") != referrer.Parent {
		return target
	}
	child := referrer.Parent.Parent
	for _, branch := range branches(target) {
		if !branch.Has("$ref") {
			continue
		}
		if listed, err := im.resolve(branch.Get("$ref")); err == nil && listed == child {
			if im.definitions.bases[target] == nil {
				im.definitions.bases[target] = target.Without("oneOf", "anyOf")
			}
			return im.definitions.bases[target]
		}
	}
	return target
}

func branches(schema *node) []*node {
	return slices.Concat(schema.Get("oneOf").Items(), schema.Get("anyOf").Items())
}

// requiredBy lists a schema's required properties, with those that say so
// themselves as they did in draft 3.
func requiredBy(schema *node) []string {
	var required []string
	if list := schema.Get("required"); list.Is(jsontree.Array) {
		required = stringsOf(list)
	}
	for name, property := range schema.Get("properties").Members {
		if isTrue(property.Get("required")) {
			required = append(required, name)
		}
	}
	return unique(required)
}

func (c *converter) expect(ok bool, value *node, key, what string) {
	if !ok {
		c.fail(errorAt(value, "%s must be %s", key, what))
	}
}

// number returns a keyword's exact digits, quoted or not, and their rough value.
func (c *converter) number(key string, value *node) (*node, float64) {
	digits, ok := jsontree.JSONNumber(value.Text)
	f, err := strconv.ParseFloat(digits, 64)
	c.expect(ok && err == nil, value, key, "a number")
	return &node{Kind: jsontree.Number, Text: digits}, f
}

func unique(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
