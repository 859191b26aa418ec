package validate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A Compiler keeps the definitions and patterns that the endpoints of an API share. The
// zero Compiler is ready, and safe for concurrent use.
//
// It fills in the library's Schema values itself. The library's own compiler
// can share a definition only by keeping every endpoint that it ever saw, and
// comes with a loader; this way there is nothing that could fetch.
type Compiler struct {
	mu       sync.Mutex
	shared   map[*schema.Node]*check
	patterns patterns
	leaves   leaves
}

// A check is a compiled schema node.
type check struct {
	node     *schema.Node
	keywords jsonschema.Schema
	types    schema.Types
	// properties and subs are the node's subschemas, compiled.
	properties map[string]*check
	subs       []sub
	pattern    *pattern
	enum       []any
	// propertyNames is kept from the library, which reports it at the wrong path.
	propertyNames *jsonschema.Schema
	// fast is set, under the Compiler's lock, once a FastPath needs it.
	fast *fastCheck
}

type sub struct {
	keyword schema.Keyword
	pattern *pattern // of patternProperties
	*check
}

// Compile prepares a schema that package view made under the rules.
func (c *Compiler) Compile(root *schema.Node, rules *fieldmap.ObjectRules) (*Schema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shared == nil {
		c.shared, c.patterns, c.leaves = map[*schema.Node]*check{}, patterns{}, leaves{}
	}
	b := builder{shared: c.shared, own: map[*schema.Node]*check{}, typing: schema.Typing{}, patterns: c.patterns}
	compiled, err := b.check(root)
	if err != nil {
		return nil, err
	}
	// Only now, so that nothing half-built is ever shared.
	maps.DeleteFunc(b.own, func(n *schema.Node, _ *check) bool { return !n.Shared })
	maps.Copy(c.shared, b.own)
	return &Schema{root: compiled, rules: rules}, nil
}

type builder struct {
	shared, own map[*schema.Node]*check
	typing      schema.Typing
	patterns    patterns
}

func (b *builder) check(n *schema.Node) (*check, error) {
	// A bare reference would cost a step at every use.
	if n.Name == "" && n.Types == 0 && len(n.Subs) == 1 && n.Subs[0].Keyword == schema.AllOf &&
		len(n.Values)+len(n.Required)+len(n.Dependents)+len(n.Refused) == 0 && !n.Closed {
		return b.check(n.Subs[0].Node)
	}
	if n.Name != "" {
		if c := b.shared[n]; c != nil {
			return c, nil
		}
		if c := b.own[n]; c != nil {
			return c, nil
		}
	}
	c := &check{node: n, types: b.typing.Of(n)}
	if n.Name != "" {
		b.own[n] = c
	}
	k := &c.keywords
	k.DraftVersion, k.Required = 2020, n.Required
	if n.Never {
		k.Bool = new(false)
	}
	if n.Types != 0 {
		k.Types = new(jsonschema.Types)
		for _, name := range n.Types.Names() {
			k.Types.Add(name)
		}
	}
	for _, d := range n.Dependents {
		k.DependentRequired = put(k.DependentRequired, d.Name, d.Needs)
	}
	for _, v := range n.Values {
		if err := c.value(v, b.patterns); err != nil {
			return nil, fmt.Errorf("%s: %w", v.Keyword, err)
		}
	}
	for _, s := range n.Subs {
		child, err := b.check(s.Node)
		if err == nil {
			err = c.attach(s, child, b.patterns)
		}
		if err != nil && s.Key != "" {
			err = fmt.Errorf("%s: %w", s.Key, err)
		}
		if err != nil {
			return nil, err
		}
	}
	if c.enum != nil || c.propertyNames != nil || c.wholeNumbers() || k.Items2020 != nil || k.PrefixItems != nil {
		k.Extensions = []jsonschema.SchemaExt{c}
	}
	return c, nil
}

func (c *check) value(v schema.Value, known patterns) (err error) {
	k := &c.keywords
	// The parser has checked each value's form.
	number := func() *big.Rat {
		r, _ := new(big.Rat).SetString(string(v.JSON))
		return r
	}
	count := func() *int {
		n, _ := strconv.ParseFloat(string(v.JSON), 64)
		return new(int(min(n, math.MaxInt32)))
	}
	switch v.Keyword {
	case "const", "enum":
		data, problems := decode(v.JSON)
		if v.Keyword == "const" {
			k.Const = &data
		} else {
			c.enum, _ = data.([]any)
		}
		return problems.Err()
	case "pattern":
		var source string
		if err := json.Unmarshal(v.JSON, &source); err != nil {
			return err
		}
		c.pattern, err = known.compile(source)
		k.Pattern = c.pattern
	case "minimum":
		k.Minimum = number()
	case "maximum":
		k.Maximum = number()
	case "exclusiveMinimum":
		k.ExclusiveMinimum = number()
	case "exclusiveMaximum":
		k.ExclusiveMaximum = number()
	case "multipleOf":
		k.MultipleOf = number()
	case "minLength":
		k.MinLength = count()
	case "maxLength":
		k.MaxLength = count()
	case "minItems":
		k.MinItems = count()
	case "maxItems":
		k.MaxItems = count()
	case "minContains":
		k.MinContains = count()
	case "maxContains":
		k.MaxContains = count()
	case "minProperties":
		k.MinProperties = count()
	case "maxProperties":
		k.MaxProperties = count()
	case "uniqueItems":
		k.UniqueItems = string(v.JSON) == "true"
	}
	return err
}

func (c *check) attach(s schema.Sub, child *check, known patterns) (err error) {
	k, keywords := &c.keywords, &child.keywords
	attached := sub{keyword: s.Keyword, check: child}
	switch s.Keyword {
	case schema.Properties:
		k.Properties, c.properties = put(k.Properties, s.Key, keywords), put(c.properties, s.Key, child)
		return nil
	case schema.PatternProperties:
		attached.pattern, err = known.compile(s.Key)
		k.PatternProperties = put(k.PatternProperties, jsonschema.Regexp(attached.pattern), keywords)
	case schema.AdditionalProperties:
		if k.AdditionalProperties = keywords; child.node.Never {
			k.AdditionalProperties = false
		}
	case schema.UnevaluatedProperties:
		k.UnevaluatedProperties = keywords
	case schema.PropertyNames:
		c.propertyNames = keywords
	case schema.DependentSchemas:
		k.DependentSchemas = put(k.DependentSchemas, s.Key, keywords)
	case schema.PrefixItems:
		k.PrefixItems = append(k.PrefixItems, keywords)
	case schema.Items:
		k.Items2020 = keywords
	case schema.UnevaluatedItems:
		k.UnevaluatedItems = keywords
	case schema.Contains:
		k.Contains = keywords
	case schema.AllOf:
		k.AllOf = append(k.AllOf, keywords)
	case schema.AnyOf:
		k.AnyOf = append(k.AnyOf, keywords)
	case schema.OneOf:
		// A oneOf is checked as an anyOf, held where it cannot mix with the node's own.
		if k.Ref == nil {
			k.Ref = &jsonschema.Schema{DraftVersion: 2020}
		}
		k.Ref.AnyOf = append(k.Ref.AnyOf, keywords)
	case schema.Not:
		k.Not = keywords
	case schema.If:
		k.If = keywords
	case schema.Then:
		k.Then = keywords
	case schema.Else:
		k.Else = keywords
	}
	c.subs = append(c.subs, attached)
	return err
}

func (c *check) wholeNumbers() bool {
	return c.node.Types&(schema.Integer|schema.Number) == schema.Integer
}

// Validate is the library's hook. It refuses 1.0 and 1e3 as integers, since
// digits go downstream as they are. It also covers propertyNames, and the two
// things for which the library's Schema has no exported field: enum, and which
// items are evaluated.
func (c *check) Validate(ctx *jsonschema.ValidatorContext, value any) {
	switch value := value.(type) {
	case json.Number:
		if c.wholeNumbers() && strings.ContainsAny(string(value), ".eE") {
			ctx.AddError(&kind.Format{Want: "an integer written in digits alone, with no point or exponent"})
		}
	case map[string]any:
		for name := range value {
			if c.propertyNames == nil {
				break
			}
			if cause, failed := errors.AsType[*jsonschema.ValidationError](c.propertyNames.Validate(name)); failed {
				ctx.AddErrors([]*jsonschema.ValidationError{cause}, &kind.PropertyNames{Property: name})
			}
		}
	case []any:
		for i := range value {
			if c.keywords.Items2020 != nil || i < len(c.keywords.PrefixItems) {
				ctx.EvaluatedItem(i)
			}
		}
	}
	if c.enum == nil {
		return
	}
	for _, choice := range c.enum {
		if same, err := ctx.Equals(value, choice); same && err == nil {
			return
		}
	}
	ctx.AddError(&kind.Enum{Want: c.enum})
}

func put[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
