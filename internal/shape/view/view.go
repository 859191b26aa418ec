// Package view rewrites a schema into the one that a model is held to: under
// exposed names, and without the fields that are not its to send or see.
package view

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// maxVariants bounds the copies of definitions that one schema may need.
// Those beyond it accept nothing.
const maxVariants = 50_000

// A Side is the direction in which the described documents travel.
type Side uint8

// The sides.
const (
	Request Side = iota
	Response
)

// A Cache holds the rewritten definitions that no rule touches, which all the
// endpoints of an API share. The zero Cache is ready, and safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	shared map[variant]*schema.Node
}

// A variant is a definition together with all that its rewriting depends on.
type variant struct {
	def     *schema.Node
	side    Side
	rules   *fieldmap.ObjectRules
	context string
}

// A scope is what a schema inherits from those that it is composed into.
type scope struct {
	rules *fieldmap.ObjectRules
	// hidden holds at every depth.
	hidden *fieldmap.HiddenNames
	// oneWay are the properties that belong to the other side.
	oneWay []string
	// entered are the definitions already being applied to this very value.
	entered []*schema.Node
	// test marks a schema under if or not, which asks and does not demand.
	test bool
}

// Of returns the view of n under the rules. No schema in it is composed of itself.
func (c *Cache) Of(n *schema.Node, side Side, rules *fieldmap.ObjectRules) *schema.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shared == nil {
		c.shared = map[variant]*schema.Node{}
	}
	r := rewriter{side: side, shared: c.shared, own: map[variant]*schema.Node{}}
	return r.fresh(n, scope{rules: rules, hidden: rules.HiddenNames()})
}

type rewriter struct {
	side        Side
	shared, own map[variant]*schema.Node
	made        int
}

// fresh rewrites a schema that may bring one-way properties of its own.
func (r *rewriter) fresh(n *schema.Node, s scope) *schema.Node {
	if len(n.Subs) == 0 {
		return r.node(n, s)
	}
	otherSide := schema.IsReadOnly
	if r.side == Response {
		otherSide = schema.IsWriteOnly
	}
	for _, part := range schema.Certain(n) {
		for name, property := range part.Each(schema.Properties) {
			if otherSide(property) && !slices.Contains(s.oneWay, name) {
				s.oneWay = append(slices.Clip(s.oneWay), name)
			}
		}
	}
	return r.node(n, s)
}

func (r *rewriter) node(n *schema.Node, s scope) *schema.Node {
	if n.Name == "" {
		return r.rewrite(new(schema.Node), n, s)
	}
	// A base that lists its subtypes, which each extend it, is applied once.
	if slices.Contains(s.entered, n) {
		return &schema.Node{}
	}
	if len(s.entered) > 0 {
		parts := schema.Whole(n)
		s.entered = slices.DeleteFunc(slices.Clone(s.entered), func(def *schema.Node) bool { return !slices.Contains(parts, def) })
	}
	key := variant{def: n, side: r.side, rules: s.rules}
	if len(s.oneWay)+len(s.entered) > 0 || s.test {
		key.context = fmt.Sprintf("%q %t", s.oneWay, s.test)
		for _, def := range s.entered {
			key.context += " " + def.Name
		}
	}
	cache := r.own
	if !s.ruled() {
		cache = r.shared
	}
	if cache[key] == nil {
		if r.made++; r.made > maxVariants {
			return &schema.Node{Never: true}
		}
		out := new(schema.Node)
		cache[key] = out
		s.entered = append(slices.Clip(s.entered), n)
		r.rewrite(out, n, s).Shared = !s.ruled()
	}
	return cache[key]
}

func (r *rewriter) rewrite(out, n *schema.Node, s scope) *schema.Node {
	out.Name, out.Description, out.Types = n.Name, n.Description, n.Types
	if out.Never = n.Never || r.side == Request && s.excludes(n); out.Never {
		return out
	}
	out.Values = r.values(n, s)
	out.Required, out.Dependents = s.requirements(n)
	if r.side == Request {
		out.Closed = n.Sub(schema.Properties) != nil
		for _, name := range s.oneWay {
			out.Refused = append(out.Refused, s.exposed(name))
		}
	}
	out.Subs = make([]schema.Sub, 0, len(n.Subs))
	for _, sub := range n.Subs {
		if sub, ok := r.sub(sub, s); ok {
			out.Subs = append(out.Subs, sub)
		}
	}
	return out
}

func (r *rewriter) sub(sub schema.Sub, s scope) (_ schema.Sub, ok bool) {
	k, below := sub.Keyword, scope{test: s.test, hidden: s.hidden}
	if r.side == Response && (s.ruled() || len(s.oneWay) > 0) {
		// What tells the cases apart may no longer be there.
		if k.IsConditional() || k == schema.Not || k == schema.PropertyNames {
			return sub, false
		}
	}
	if r.side == Response && k == schema.OneOf { // Real branches overlap, and a strict client would refuse what fits two.
		sub.Keyword = schema.AnyOf
	}
	switch {
	case k == schema.Subtypes:
		return sub, false
	case k == schema.Properties:
		if !s.shown(sub.Key) {
			return sub, false
		}
		f := s.rules.Field(sub.Key)
		if f != nil {
			below.rules = f.Next
		}
		sub.Key, sub.Node = s.exposed(sub.Key), r.fresh(sub.Node, below)
		if f != nil && f.Description() != "" {
			sub.Node.Description, sub.Node.Reworded = f.Description(), true
		}
	case k == schema.DependentSchemas:
		if s.filled(sub.Key) {
			sub.Keyword, sub.Key = schema.AllOf, ""
		} else if !s.shown(sub.Key) {
			return sub, false
		}
		sub.Key, sub.Node = s.exposed(sub.Key), r.fresh(sub.Node, s)
	case k == schema.AllOf:
		sub.Node = r.node(sub.Node, s)
	case k.InPlace():
		s.test = s.test || k == schema.If || k == schema.Not
		sub.Node = r.fresh(sub.Node, s)
	case k.OnItems():
		below.rules = s.rules
		sub.Node = r.fresh(sub.Node, below)
	case k.OnRest():
		if s.rules != nil && s.rules.Rest != nil {
			if s.rules.Rest.Handling != fieldmap.Shown {
				return sub, false
			}
			below.rules = s.rules.Rest.Next
		}
		sub.Node = r.fresh(sub.Node, below)
	case k == schema.PropertyNames:
		sub.Node = s.propertyNames(r.fresh(sub.Node, below))
	}
	return sub, true
}
