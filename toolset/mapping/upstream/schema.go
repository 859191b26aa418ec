package upstream

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
)

const definitionPrefix = "#/$defs/"

// A converter rewrites one schema of a tool, of draft 4 or later, as 2020-12.
// It only moves keywords; package schema then judges their values.
type converter struct {
	*importer
	scope        string
	source, root *node
	// definitions are what the schema refers to, by their names in the API, and
	// pending are those that are not yet converted.
	definitions map[string]*node
	pending     []string
	encoded     map[string]json.RawMessage
	spent       int
	err         error
}

func (im *importer) convert(name, side string, tool *node) (*converter, error) {
	c := &converter{
		importer: im, scope: digest(side + " " + name), source: tool.Get(side),
		definitions: make(map[string]*node), encoded: make(map[string]json.RawMessage),
	}
	if !c.source.Is(jsontree.Object) {
		return nil, fmt.Errorf("%s must be an object", side)
	}
	c.root = c.schema(c.source)
	for ; len(c.pending) > 0 && c.err == nil; c.pending = c.pending[1:] {
		name := c.pending[0]
		c.definitions[name] = c.schema(c.definitions[name])
		c.encoded[name] = c.definitions[name].JSON()
		c.err = cmp.Or(c.err, c.spend(len(c.encoded[name])))
	}
	if c.err == nil {
		_, c.err = schema.NewDefinitions(c.encoded).Parse(c.root.JSON())
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s: %w", side, c.err)
	}
	return c, nil
}

// spend counts bytes that were worked through, and fails once they are too many.
func (c *converter) spend(size int) error {
	c.expanded += size
	if c.spent += size; c.spent > maxSchema {
		return fmt.Errorf("it grows to more than %d MiB when its references are followed", maxSchema>>20)
	}
	return nil
}

func (c *converter) schema(n *node) *node {
	if !n.Is(jsontree.Object) {
		return n
	}
	out := jsontree.NewObject()
	for key, value := range n.Members {
		switch k := schema.Keyword(key); {
		case value.Is(jsontree.Null) && key != "const" && key != "default":
		case key == "$ref":
			out.Set(key, jsontree.NewString(definitionPrefix+c.refer(value.Str())))
		case key == "items" && value.Is(jsontree.Array):
			if len(value.Children) > 0 {
				out.Set("prefixItems", c.each(value))
			}
			if rest := n.Get("additionalItems"); rest != nil {
				out.Set("items", c.schema(rest))
			}
		case key == "dependencies":
			c.dependencies(out, value)
		case k.IsList() && value.Is(jsontree.Array) && len(value.Children) == 0:
		case k.IsMap(), k.IsList():
			out.Set(key, c.each(value))
		case k.InPlace(), k.OnItems(), k.OnRest(), k == schema.PropertyNames:
			out.Set(key, c.schema(value))
		case key == "minimum" && n.Get("exclusiveMinimum").IsBool(true):
			out.Set("exclusiveMinimum", value)
		case key == "maximum" && n.Get("exclusiveMaximum").IsBool(true):
			out.Set("exclusiveMaximum", value)
		case key == "type" && value.Is(jsontree.String) && value.Str() != "null" && n.Get("nullable").IsBool(true):
			out.Set(key, jsontree.NewArray(value, jsontree.NewString("null")))
		case isKept(key, value):
			out.Set(key, value)
		}
	}
	return out
}

// isKept reports whether a keyword that holds data is copied. An annotation of
// the wrong type is not, nor is anything that 2020-12 does not define, such as
// x-mcp-header, which would have a client repeat an argument in a header.
func isKept(key string, value *node) bool {
	isFlag := value.Is(jsontree.Boolean)
	switch key {
	case "title", "description", "format", "contentEncoding", "contentMediaType":
		return value.Is(jsontree.String)
	case "deprecated", "readOnly", "writeOnly":
		return isFlag
	case "examples":
		return value.Is(jsontree.Array)
	case "exclusiveMinimum", "exclusiveMaximum", "required":
		return !isFlag
	case "type", "const", "enum", "default", "pattern", "minimum", "maximum", "multipleOf", "uniqueItems",
		"minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains",
		"minProperties", "maxProperties", "dependentRequired", "$dynamicRef", "$recursiveRef":
		return true
	}
	return false
}

// each converts the items of a list, or the members of an object.
func (c *converter) each(n *node) *node {
	out := &node{Kind: n.Kind, Text: n.Text}
	for _, item := range n.Items() {
		out.Children = append(out.Children, c.schema(item))
	}
	for name, member := range n.Members {
		out.Set(name, c.schema(member))
	}
	return out
}

func (c *converter) dependencies(out, value *node) {
	for name, dependency := range value.Members {
		key := "dependentSchemas"
		if dependency.Is(jsontree.Array) {
			key = "dependentRequired"
		}
		out.Set(key, cmp.Or(out.Get(key), jsontree.NewObject()).Set(name, c.schema(dependency)))
	}
}

// refer returns the name of the definition that a reference means. The name
// depends on no other tool, so that a change to one is no drift in the rest.
func (c *converter) refer(ref string) string {
	base, _, _ := strings.Cut(c.source.Get("$id").Str(), "#")
	fragment, local := strings.CutPrefix(strings.TrimPrefix(ref, base), "#")
	pointer, err := url.PathUnescape(fragment)
	target := c.source.At(pointer)
	if !local || err != nil || !jsontext.Pointer(pointer).IsValid() || target == nil {
		c.err = cmp.Or(c.err, fmt.Errorf("the reference %.200q does not point to a part of the same schema", ref))
		return ""
	}
	name := alias.Suffixed(cmp.Or(alias.Legalize(path.Base(pointer), ""), "root"), digest(c.scope+pointer))
	if c.definitions[name] == nil {
		c.definitions[name], c.pending = target, append(c.pending, name)
	}
	return name
}

// referenced returns the definitions that a schema refers to, however indirectly.
func referenced(text json.RawMessage, definitions map[string]json.RawMessage) map[string]json.RawMessage {
	reached := make(map[string]json.RawMessage)
	for queue := []json.RawMessage{text}; len(queue) > 0; queue = queue[1:] {
		dec := jsontext.NewDecoder(bytes.NewBuffer(queue[0]))
		for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
			name, ok := strings.CutPrefix(token.String(), definitionPrefix)
			if ok && reached[name] == nil && definitions[name] != nil {
				reached[name], queue = definitions[name], append(queue, definitions[name])
			}
		}
	}
	return reached
}

// digest is twice as long as [alias.Digest], since nothing here resolves a collision.
func digest(of string) string {
	sum := sha256.Sum256([]byte(of))
	return hex.EncodeToString(sum[:6])
}
