package validate

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// maxSteps bounds how often one call may apply a schema to a value. Unions
// within recursive definitions can double that with every level of a document.
const maxSteps = 1_000_000

// A run is the validation of one document.
type run struct {
	path []string
	// steps is the work that is left, and matching the time spent on patterns.
	steps    int
	matching time.Duration
}

// overLimit is the panic that ends a run which is past a limit.
type overLimit struct {
	path   []string
	reason string
}

func (r *run) spend(steps int) {
	if r.steps -= steps; r.steps < 0 {
		panic(overLimit{reason: "the arguments are too large or too deeply nested to check; send less in one call"})
	}
}

// validate applies the keywords of c, once it is known that the run can afford to.
func (r *run) validate(c *check, value any) error {
	r.estimate(c, value)
	return c.keywords.Validate(value)
}

// estimate charges the run for the most that the library could do to apply c,
// since the library cannot be stopped part way.
func (r *run) estimate(c *check, value any) {
	r.spend(1 + len(c.enum)/64)
	if c.node.Never || c.node.Types != 0 && c.node.Types&typeOf(value) == 0 {
		return
	}
	for _, s := range c.subs {
		if s.keyword.InPlace() {
			r.estimate(s.check, value)
		}
	}
	switch value := value.(type) {
	case json.Number:
		r.spend(len(c.enum))
	case string:
		r.time(c.pattern, value)
	case []any:
		for _, s := range c.subs {
			for i := 0; s.keyword.OnItems() && i < len(value); i++ {
				if s.keyword != schema.PrefixItems || i < len(c.keywords.PrefixItems) {
					r.estimateAt(strconv.Itoa(i), s.check, value[i])
				}
			}
		}
	case map[string]any:
		r.spend(len(value) / 8)
		for name, member := range value {
			property := c.properties[name]
			if property != nil {
				r.estimateAt(name, property, member)
			}
			for _, s := range c.subs {
				r.time(s.pattern, name)
				if s.keyword == schema.PropertyNames {
					r.estimate(s.check, name)
				} else if s.pattern != nil && s.pattern.MatchString(name) || s.pattern == nil && property == nil && s.keyword.OnRest() {
					r.estimateAt(name, s.check, member)
				}
			}
		}
	}
}

func (r *run) estimateAt(token string, c *check, value any) {
	r.path = append(r.path, token)
	r.estimate(c, value)
	r.path = r.path[:len(r.path)-1]
}

// time charges the run for a pattern that backtracks. The limit on one match
// is not enough, as a document can hold thousands of strings.
func (r *run) time(p *pattern, text string) {
	if p == nil || p.backtracking == nil {
		return
	}
	start := time.Now()
	_, err := p.backtracking.MatchString(text)
	if r.matching += time.Since(start); err != nil || r.matching > 2*patternTime {
		panic(overLimit{path: slices.Clone(r.path), reason: tooSlow})
	}
}

func typeOf(value any) schema.Types {
	switch value.(type) {
	case map[string]any:
		return schema.Object
	case []any:
		return schema.Array
	case string:
		return schema.String
	case json.Number:
		return schema.Integer | schema.Number
	case bool:
		return schema.Boolean
	}
	return schema.Null
}
