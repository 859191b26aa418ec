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

// maxInPlace bounds the schemas that a mesh applies to one value.
const maxInPlace = 64

// A Sieve lets through the documents that are plainly valid, and has no opinion
// of the others. It is a fraction of the size of its Schema, and keeps nothing
// of it. It is safe for concurrent use.
//
// It knows types, properties, items, required names, bounds, choices, patterns
// that run in linear time, references, and unions in which an object or an array
// has only one branch to go to. Any other keyword stops the values that it
// applies to, and only those.
type Sieve struct {
	root  *mesh
	level *fieldmap.Level
}

// A mesh is what a Sieve knows of one check. The nil mesh passes any value, and
// the zero mesh none.
type mesh struct {
	types schema.Types
	// strict means that an object may have only the members that are named.
	strict bool
	// steps is at least what a run spends on applying the check in place.
	steps  int32
	limits []limit
	// choices are the texts of the only values allowed, each on a line.
	choices string
	pattern *pattern
	parts   *parts
}

// The parts of a mesh are either its forms, of which a value must fit one, or
// all the others.
type parts struct {
	forms       []*mesh
	members     []member
	rest, items *mesh
	required    int
}

type member struct {
	name     string
	mesh     *mesh
	required bool
}

// A limit bounds a number, or the size of a string, an array or an object.
type limit struct {
	of               schema.Types
	upper, inclusive bool
	value            float64
}

// Sieve makes the sieve of a Schema that c compiled.
func (c *Compiler) Sieve(s *Schema) Sieve {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Sieve{root: s.root.weave(c.leaves), level: s.level}
}

// leaves are the meshes that have no parts, by what they demand. The fields of
// an API are mostly of a few kinds, so each kind is kept once.
type leaves map[[sha256.Size]byte]*mesh

func (known leaves) share(m *mesh) *mesh {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %t %d %v %p %s", m.types, m.strict, m.steps, m.limits, m.pattern, m.choices))
	if known[key] == nil {
		known[key] = m
	}
	return known[key]
}

// weave returns the mesh of c, which is made once, and so is shared wherever c is.
func (c *check) weave(known leaves) *mesh {
	if c.mesh != nil {
		return c.mesh
	}
	m := new(mesh)
	c.mesh = m
	steps, ok := c.plain(new(maxInPlace))
	if !ok {
		return m
	}
	*m = mesh{types: c.types, steps: int32(min(steps, maxSteps)), pattern: c.pattern}
	m.strict = len(c.node.Refused) > 0 || isClosed([]applied{{check: c}})
	for _, v := range c.node.Values {
		if l, ok := limitOf(v); ok {
			m.limits = append(m.limits, l)
		}
	}
	if c.enum != nil || c.keywords.Const != nil {
		var lines []byte
		for _, choice := range c.node.Choices() {
			lines = append(append(lines, choice...), '\n')
		}
		m.choices = string(lines)
	}
	if len(c.subs)+len(c.properties)+len(c.node.Required) > 0 {
		m.parts = c.weaveParts(known)
	} else {
		c.mesh = known.share(m)
	}
	return c.mesh
}

func (c *check) weaveParts(known leaves) *parts {
	p := &parts{required: len(c.node.Required), members: make([]member, 0, len(c.properties))}
	for _, s := range c.subs {
		switch s.keyword {
		case schema.Items:
			p.items = s.weave(known)
		case schema.AdditionalProperties:
			p.rest = s.weave(known)
		default:
			p.forms = append(p.forms, s.weave(known))
		}
	}
	for name := range c.node.Each(schema.Properties) {
		p.members = append(p.members, member{name, c.properties[name].weave(known), slices.Contains(c.node.Required, name)})
	}
	for _, name := range c.node.Required {
		if c.properties[name] == nil {
			p.members = append(p.members, member{name, p.rest, true})
		}
	}
	return p
}

// plain reports whether a mesh can stand for c and for all that c applies in
// place, which may be as many checks as are left. A branch that a value does not
// take counts too, since a run may give up in it.
func (c *check) plain(left *int) (steps int, ok bool) {
	if *left--; *left < 0 || len(c.node.Dependents) > 0 || slices.ContainsFunc(c.node.Values, c.unusual) {
		return 0, false
	}
	steps = 2 * (1 + len(c.enum))
	for _, s := range c.subs {
		alone := len(c.properties)+len(c.node.Required) == 0 && s.keyword == c.subs[0].keyword
		switch {
		case (s.keyword == schema.Items || s.keyword == schema.AdditionalProperties) && !c.subs[0].keyword.InPlace():
		case alone && (s.keyword.IsUnion() || s.keyword == schema.AllOf && len(c.subs) == 1):
			more, ok := s.plain(left)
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

func (c *check) unusual(v schema.Value) bool {
	switch v.Keyword {
	case "title", "default", "examples", "format", "deprecated", "readOnly", "writeOnly", "$comment", "contentEncoding", "contentMediaType":
		return false
	case "const":
		return c.enum != nil
	case "enum":
		return len(c.enum) == 0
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
