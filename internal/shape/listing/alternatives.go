package listing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// An object that takes one of several members, such as an operator of a filter, requires
// none and yet cannot do without. Showing each at every such place multiplies a listing,
// and showing one in part misleads. So where room is short an alternative is shown once,
// and elsewhere is named in words, beside the simplest one.

// overlong is the cost of a schema that cannot be shown with all that it requires.
const overlong = 1 << 30

// wholeData bounds an enum or other such value at the one place where its alternative is shown.
const wholeData = 16384

// A choice is a union whose branches each require one member, and say nothing else.
type choice struct {
	// holder is the object's schema, or one of its allOf.
	holder  *schema.Node
	keyword schema.Keyword
	members []string
	// optional means that a further branch is for none of the members.
	optional bool
}

// alternatives is what one try at a listing knows of them.
type alternatives struct {
	detail
	root *schema.Node
	// costs are those of definitions.
	costs map[*schema.Node]int
	// homes holds the least depth at which each alternative stands, until it is shown there.
	homes map[alternative]int
	// whole holds those to be shown with wholeData.
	whole map[*schema.Node]bool
}

// An alternative is the same wherever a member of its name has its definition.
type alternative struct{ member, definition string }

// alternativeOf returns the zero value for a member that is simple, or is not defined for several places.
func alternativeOf(name string, n *schema.Node) alternative {
	if n = merged(n); n.Sub(schema.Items) != nil {
		n = merged(n.Sub(schema.Items))
	}
	if n.Name == "" || len(n.Subs) == 0 {
		return alternative{}
	}
	return alternative{name, n.Name}
}

// findHomes goes through what the listing may show, one depth after another.
func (a *alternatives) findHomes() {
	a.costs, a.homes, a.whole = map[*schema.Node]int{}, map[alternative]int{}, map[*schema.Node]bool{}
	seen := map[*schema.Node]bool{}
	for depth, level := 0, []*schema.Node{a.root}; len(level) > 0; depth++ {
		var next []*schema.Node
		for i := 0; i < len(level); i++ {
			n := level[i]
			if seen[n] {
				continue
			}
			seen[n] = true
			shown := slices.Clip(n.Required)
			for _, c := range choicesOf(n) {
				if !c.optional || depth < a.depth {
					shown = append(shown, c.members...)
					a.settle(n, c, depth)
				}
			}
			for _, s := range n.Subs {
				if s.Keyword.InPlace() || s.Keyword.OnItems() {
					level = append(level, s.Node)
				} else if depth < a.depth || slices.Contains(shown, s.Key) {
					next = append(next, s.Node)
				}
			}
		}
		level = next
	}
}

func (a *alternatives) settle(n *schema.Node, c choice, depth int) {
	for _, name := range c.members {
		key := alternativeOf(name, member(n, name))
		if _, settled := a.homes[key]; !settled {
			a.homes[key] = depth
		}
	}
}

func choicesOf(n *schema.Node) (choices []choice) {
	if n.Sub(schema.Properties) == nil {
		return nil
	}
	holders := []*schema.Node{n}
	for _, part := range n.Each(schema.AllOf) {
		holders = append(holders, part)
	}
	for _, holder := range holders {
		for _, keyword := range []schema.Keyword{schema.OneOf, schema.AnyOf} {
			c, plain := choice{holder: holder, keyword: keyword}, true
			for _, branch := range holder.Each(keyword) {
				switch {
				case len(branch.Required) == 1 && len(branch.Subs) == 0 && member(n, branch.Required[0]) != nil:
					plain = plain && !slices.Contains(n.Required, branch.Required[0])
					c.members = append(c.members, branch.Required[0])
				case len(branch.Required) == 0 && len(branch.Subs) == 1 && branch.Sub(schema.Not) != nil:
					c.optional = true
				default:
					plain = false
				}
				plain = plain && len(branch.Values)+len(branch.Dependents) == 0 && branch.Types == 0
			}
			if plain && len(c.members) > 1 {
				choices = append(choices, c)
			}
		}
	}
	return choices
}

func member(object *schema.Node, name string) *schema.Node {
	for key, sub := range object.Each(schema.Properties) {
		if key == name {
			return sub
		}
	}
	return nil
}

// cost estimates the bytes that a schema takes with only what it requires.
func (a *alternatives) cost(n *schema.Node) int {
	if cost, known := a.costs[n]; known {
		return cost
	}
	if n.Name != "" {
		a.costs[n] = overlong // What requires itself has no end.
	}
	sum := len(`{"type":"object"}`)
	add := func(cost int) { sum = min(sum+cost, overlong) }
	for _, v := range n.Values {
		if add(len(v.JSON)); v.Keyword == "enum" && len(v.JSON) > a.data {
			add(overlong)
		}
	}
	for _, s := range n.Subs {
		if s.Keyword.InPlace() || s.Keyword.OnItems() || s.Keyword == schema.Properties && slices.Contains(n.Required, s.Key) {
			add(a.cost(s.Node))
		}
	}
	for _, c := range choicesOf(n) {
		if !c.optional {
			add(a.simplest(n, c))
		}
	}
	if n.Name != "" {
		a.costs[n] = sum
	}
	return sum
}

// simplest returns the cost up to which a choice's alternatives are its simplest. Two are
// enough for an object that may ask for a pair.
func (a *alternatives) simplest(n *schema.Node, c choice) int {
	var costs []int
	for _, name := range c.members {
		costs = append(costs, a.cost(member(n, name)))
	}
	slices.Sort(costs)
	if costs[1] < overlong && schema.At(n).Any(func(part *schema.Node) bool { return part.Value("minProperties") != nil }) {
		return costs[1]
	}
	return costs[0]
}

// atHome reports whether this is the one place at which an alternative must be shown.
func (a *alternatives) atHome(key alternative, depth int) bool {
	home, waiting := a.homes[key]
	if waiting && depth <= home {
		delete(a.homes, key)
	}
	return key == alternative{} || waiting && depth <= home
}

// fewer returns an object without the alternatives that need not be shown at a position,
// which accepts all that the object does. It names those that stay, and the others.
func (a *alternatives) fewer(n *schema.Node, at position) (short *schema.Node, kept, others []string) {
	short = n
	least := len(n.Required)
	var needed, narrowed []string
	for _, c := range choicesOf(n) {
		if a.homes == nil {
			a.findHomes()
		}
		simplest, first := a.simplest(n, c), len(kept)
		for _, name := range c.members {
			m := member(n, name)
			switch cost := a.cost(m); {
			case at.belowCut && c.optional:
			case a.atHome(alternativeOf(name, m), at.depth):
				kept, a.whole[m] = append(kept, name), cost == overlong
			case cost <= simplest || cost < overlong && !at.belowCut && !a.once:
				kept = append(kept, name)
			default:
				others = append(others, name)
			}
		}
		if len(kept)-first < len(c.members) {
			narrowed = append(narrowed, c.members...)
			short = c.narrowed(short, kept[first:])
		}
		if !c.optional && !slices.ContainsFunc(c.members, func(name string) bool { return slices.Contains(needed, name) }) {
			least, needed = least+1, append(needed, c.members...)
		}
	}
	if narrowed != nil {
		short = undeclared(short, slices.DeleteFunc(narrowed, func(name string) bool { return slices.Contains(kept, name) }))
	}
	if others != nil && needed != nil && n.Value("minProperties") == nil {
		short.Values = append(slices.Clip(short.Values), schema.Value{Keyword: "minProperties", JSON: strconv.AppendInt(nil, int64(least), 10)})
	}
	return short, kept, others
}

// undeclared returns a schema without what it, and the unnamed ones that it is composed of, say of some members.
func undeclared(n *schema.Node, members []string) *schema.Node {
	open := *n
	open.Closed, open.Subs = false, slices.DeleteFunc(slices.Clone(n.Subs), func(s schema.Sub) bool {
		return s.Keyword.OnRest() || s.Keyword == schema.Properties && slices.Contains(members, s.Key)
	})
	for i, s := range open.Subs {
		if (s.Keyword == schema.AllOf || s.Keyword == schema.AnyOf) && s.Node.Name == "" {
			open.Subs[i].Node = undeclared(s.Node, members)
		}
	}
	return &open
}

// withOthers adds the alternatives that are left out to an object's description.
func withOthers(description string, others []string) string {
	if others == nil {
		return description
	}
	return strings.TrimSpace(description + " Further alternatives, as described elsewhere: " + strings.Join(others, ", ") + ".")
}

// narrowed returns an object whose choice names only some of its members. Since one
// of the others may be given, all that the union can still say is that these exclude each other.
func (c choice) narrowed(n *schema.Node, kept []string) *schema.Node {
	var union []schema.Sub
	if c.keyword == schema.OneOf && len(kept) > 1 {
		some := &schema.Node{}
		for _, name := range kept {
			branch := &schema.Node{Required: []string{name}}
			some.Subs = append(some.Subs, schema.Sub{Keyword: schema.AnyOf, Node: branch})
			union = append(union, schema.Sub{Keyword: c.keyword, Node: branch})
		}
		union = append(union, schema.Sub{Keyword: c.keyword, Node: &schema.Node{Subs: []schema.Sub{{Keyword: schema.Not, Node: some}}}})
	}
	replace := func(holder *schema.Node) *schema.Node {
		changed := *holder
		changed.Subs = append(slices.DeleteFunc(slices.Clone(holder.Subs), func(s schema.Sub) bool { return s.Keyword == c.keyword }), union...)
		return &changed
	}
	short := *n
	short.Subs = slices.Clone(n.Subs)
	i := slices.IndexFunc(short.Subs, func(s schema.Sub) bool { return s.Node == c.holder && s.Keyword == schema.AllOf })
	if i < 0 {
		return replace(&short)
	}
	short.Subs[i].Node = replace(c.holder)
	return &short
}
