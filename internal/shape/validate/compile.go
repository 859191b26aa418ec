package validate

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"strconv"
	"sync"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A Compiler keeps the definitions and patterns that the endpoints of an API share. The
// zero Compiler is ready, and safe for concurrent use.
type Compiler struct {
	mu       sync.Mutex
	shared   map[*schema.Node]*check
	patterns patterns
	leaves   leaves
	seed     maphash.Seed
}

// A check is a compiled schema node.
type check struct {
	node  *schema.Node
	types schema.Types
	// properties and subs are all of the node's subschemas, compiled.
	properties map[string]*check
	subs       []sub
	// These are some of subs again, by keyword.
	allOf, anyOf, oneOf, prefixItems []*check
	not, when, then, otherwise       *check
	additional, otherMembers, names  *check
	items, otherItems, contains      *check

	only, enum                       *choice
	pattern                          *pattern
	bounds                           []bound
	length, count, fields, contained size
	unique                           bool
	// fast is set, under the Compiler's lock, once a FastPath needs it.
	fast *fastCheck
}

type sub struct {
	keyword schema.Keyword
	key     string
	pattern *pattern // of patternProperties
	// required are the names that a branch of a oneOf certainly requires.
	required []string
	*check
}

// Compile prepares a schema that package view made under the rules.
func (c *Compiler) Compile(root *schema.Node, rules *fieldmap.ObjectRules) (*Schema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shared == nil {
		c.shared, c.patterns, c.leaves, c.seed = map[*schema.Node]*check{}, patterns{}, leaves{}, maphash.MakeSeed()
	}
	b := builder{shared: c.shared, own: map[*schema.Node]*check{}, typing: schema.Typing{}, patterns: c.patterns, seed: c.seed}
	compiled, err := b.check(root)
	if err != nil {
		return nil, err
	}
	// Only now, so that nothing half-built is ever shared.
	maps.DeleteFunc(b.own, func(n *schema.Node, _ *check) bool { return !n.Shared })
	maps.Copy(c.shared, b.own)
	return &Schema{root: compiled, rules: rules, seed: c.seed}, nil
}

type builder struct {
	shared, own map[*schema.Node]*check
	typing      schema.Typing
	patterns    patterns
	seed        maphash.Seed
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
	c := &check{node: n, types: b.typing.Of(n), length: anySize(), count: anySize(), fields: anySize(), contained: anySize()}
	if n.Name != "" {
		b.own[n] = c
	}
	for _, v := range n.Values {
		if err := b.value(c, v); err != nil {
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
	return c, nil
}

func (b *builder) value(c *check, v schema.Value) (err error) {
	// The parser has checked each value's form.
	count := func() int32 {
		n, _ := strconv.ParseFloat(string(v.JSON), 64)
		return int32(min(n, math.MaxInt32))
	}
	switch v.Keyword {
	case "const", "enum":
		r := newRun(context.Background(), b.seed, 0)
		if problems := r.read(v.JSON); problems != nil {
			return problems
		}
		if v.Keyword == "const" {
			c.only = r.newChoice([]json.RawMessage{v.JSON})
			break
		}
		var values []json.RawMessage
		for _, item := range r.root.Items {
			values = append(values, item.Raw())
		}
		c.enum = r.newChoice(values)
	case "pattern":
		var source string
		if err = json.Unmarshal(v.JSON, &source); err == nil {
			c.pattern, err = b.patterns.compile(source)
		}
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		c.bounds = append(c.bounds, newBound(v))
	case "minLength":
		c.length.least = count()
	case "maxLength":
		c.length.most = count()
	case "minItems":
		c.count.least = count()
	case "maxItems":
		c.count.most = count()
	case "minContains":
		c.contained.least = count()
	case "maxContains":
		c.contained.most = count()
	case "minProperties":
		c.fields.least = count()
	case "maxProperties":
		c.fields.most = count()
	case "uniqueItems":
		c.unique = string(v.JSON) == "true"
	}
	return err
}

func (c *check) attach(s schema.Sub, child *check, known patterns) (err error) {
	attached := sub{keyword: s.Keyword, key: s.Key, check: child}
	switch s.Keyword {
	case schema.Properties:
		c.properties = put(c.properties, s.Key, child)
		return nil
	case schema.PatternProperties:
		attached.pattern, err = known.compile(s.Key)
	case schema.AdditionalProperties:
		c.additional = child
	case schema.UnevaluatedProperties:
		c.otherMembers = child
	case schema.PropertyNames:
		c.names = child
	case schema.PrefixItems:
		c.prefixItems = append(c.prefixItems, child)
	case schema.Items:
		c.items = child
	case schema.UnevaluatedItems:
		c.otherItems = child
	case schema.Contains:
		c.contains = child
	case schema.AllOf:
		c.allOf = append(c.allOf, child)
	case schema.AnyOf:
		c.anyOf = append(c.anyOf, child)
	case schema.OneOf:
		c.oneOf = append(c.oneOf, child)
		for _, n := range schema.Certain(child.node) {
			attached.required = append(attached.required, n.Required...)
		}
	case schema.Not:
		c.not = child
	case schema.If:
		c.when = child
	case schema.Then:
		c.then = child
	case schema.Else:
		c.otherwise = child
	}
	c.subs = append(c.subs, attached)
	return err
}

func put[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
