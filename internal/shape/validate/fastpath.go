package validate

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// maxInPlace bounds the schemas that a fastCheck applies to one value.
const maxInPlace = 64

// A FastPath accepts documents that are certainly valid, in one read. It refuses
// nothing: what it does not accept goes to the Schema. It is a fraction of the size
// of that Schema, and keeps nothing of it. It is safe for concurrent use.
//
// It knows types, properties, items, required names, bounds, choices, patterns
// that run in linear time, references, and unions in which an object or an array
// has only one branch to go to. It accepts no value to which another keyword applies.
type FastPath struct {
	root  *fastCheck
	rules *fieldmap.ObjectRules
}

// A fastCheck is the part of a schema that can be checked without allocating. The nil
// fastCheck accepts any value, and the zero fastCheck none.
type fastCheck struct {
	types schema.Types
	// closed means that an object may have only the members that are named.
	closed bool
	// steps is at least what a run spends on applying the check in place.
	steps  int32
	limits []limit
	// choices are the texts of the only values allowed, each on a line.
	choices string
	pattern *pattern
	parts   *fastParts
}

// fastParts are the subschemas of a fastCheck: either the branches of a union, or all the others.
type fastParts struct {
	branches    []*fastCheck
	members     []member
	rest, items *fastCheck
	required    int
}

type member struct {
	name     string
	check    *fastCheck
	required bool
}

// A limit bounds a number, or the size of a string, an array or an object.
type limit struct {
	of               schema.Types
	upper, inclusive bool
	value            float64
}

// FastPath returns the fast path of a Schema that c compiled.
func (c *Compiler) FastPath(s *Schema) FastPath {
	c.mu.Lock()
	defer c.mu.Unlock()
	return FastPath{root: s.root.fastCheck(c.leaves), rules: s.rules}
}

// leaves are the fastChecks that have no parts, by what they demand. The fields of
// an API are mostly of a few kinds, so each kind is kept once.
type leaves map[[sha256.Size]byte]*fastCheck

func (known leaves) share(m *fastCheck) *fastCheck {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %t %d %v %p %s", m.types, m.closed, m.steps, m.limits, m.pattern, m.choices))
	if known[key] == nil {
		known[key] = m
	}
	return known[key]
}

// fastCheck is made once for each check, and so is shared wherever c is.
func (c *check) fastCheck(known leaves) *fastCheck {
	if c.fast != nil {
		return c.fast
	}
	m := new(fastCheck)
	c.fast = m
	steps, ok := c.fastSteps(new(maxInPlace))
	if !ok {
		return m
	}
	*m = fastCheck{types: c.types, steps: int32(min(steps, maxFastSteps)), pattern: c.pattern}
	m.closed = len(c.node.Refused) > 0 || isClosed([]applied{{check: c}})
	for _, v := range c.node.Values {
		if l, ok := limitOf(v); ok {
			m.limits = append(m.limits, l)
		}
	}
	if c.enum != nil || c.only != nil {
		var lines []byte
		for _, choice := range c.node.Choices() {
			lines = append(append(lines, choice...), '\n')
		}
		m.choices = string(lines)
	}
	if len(c.subs)+len(c.properties)+len(c.node.Required) > 0 {
		m.parts = c.fastParts(known)
	} else {
		c.fast = known.share(m)
	}
	return c.fast
}

func (c *check) fastParts(known leaves) *fastParts {
	p := &fastParts{required: len(c.node.Required), members: make([]member, 0, len(c.properties))}
	for _, s := range c.subs {
		switch s.keyword {
		case schema.Items:
			p.items = s.fastCheck(known)
		case schema.AdditionalProperties:
			p.rest = s.fastCheck(known)
		default:
			p.branches = append(p.branches, s.fastCheck(known))
		}
	}
	for name := range c.node.Each(schema.Properties) {
		p.members = append(p.members, member{name, c.properties[name].fastCheck(known), slices.Contains(c.node.Required, name)})
	}
	for _, name := range c.node.Required {
		if c.properties[name] == nil {
			p.members = append(p.members, member{name, p.rest, true})
		}
	}
	return p
}

// fastSteps returns the steps that a run may spend on c and on all that c applies to the same
// value, which may be as many checks as are left. It is not ok if a fastCheck cannot replace
// them. A branch that a value does not take counts too, since a run may give up in it.
func (c *check) fastSteps(left *int) (steps int, ok bool) {
	if *left--; *left < 0 || len(c.node.Dependents) > 0 || slices.ContainsFunc(c.node.Values, c.needsFullSchema) {
		return 0, false
	}
	if steps = 2; c.enum != nil {
		steps += 2 * len(c.enum.values)
	}
	for _, s := range c.subs {
		alone := len(c.properties)+len(c.node.Required) == 0 && s.keyword == c.subs[0].keyword
		switch {
		case (s.keyword == schema.Items || s.keyword == schema.AdditionalProperties) && !c.subs[0].keyword.InPlace():
		case alone && (s.keyword.IsUnion() || s.keyword == schema.AllOf && len(c.subs) == 1):
			more, ok := s.fastSteps(left)
			if !ok {
				return 0, false
			}
			steps += more
		default:
			return 0, false
		}
	}
	return steps, true
}

func (c *check) needsFullSchema(v schema.Value) bool {
	switch v.Keyword {
	case "title", "default", "examples", "format", "deprecated", "readOnly", "writeOnly", "$comment", "contentEncoding", "contentMediaType":
		return false
	case "const":
		return c.enum != nil
	case "enum":
		return len(c.enum.values) == 0
	case "pattern":
		return c.pattern.linear == nil
	case "uniqueItems":
		return false
	}
	_, ok := limitOf(v)
	return !ok
}

func limitOf(v schema.Value) (l limit, ok bool) {
	switch v.Keyword {
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		l.of = schema.Integer | schema.Number
	case "minLength", "maxLength":
		l.of = schema.String
	case "minItems", "maxItems":
		l.of = schema.Array
	case "minProperties", "maxProperties":
		l.of = schema.Object
	case "uniqueItems":
		// Items are not compared, but one alone cannot repeat.
		return limit{of: schema.Array, upper: true, inclusive: true, value: 1}, string(v.JSON) == "true"
	default:
		return l, false
	}
	value, exact := approximate(v.JSON)
	l.value, l.inclusive = value, exact && !strings.HasPrefix(v.Keyword, "exclusive")
	l.upper = strings.HasPrefix(v.Keyword, "max") || v.Keyword == "exclusiveMaximum"
	return l, true
}

// approximate rounds a JSON number. Rounding keeps order, so two numbers differ
// as their results do. Equal results mean equal numbers only if both are exact:
// of so few digits that no other such number rounds the same.
func approximate(number []byte) (value float64, exact bool) {
	value, _ = strconv.ParseFloat(string(number), 64) // Out of range, it is an infinity.
	return value, len(number) <= 15 && !bytes.ContainsAny(number, "eE")
}
