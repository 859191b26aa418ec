package schema

import "slices"

// A Place is all the schemas that may describe one position in a document.
type Place []*Node

// At returns the place that nodes describe: they, all that they are composed of, and their subtypes.
func At(nodes ...*Node) Place {
	return gather(nodes, func(_ *Node, s Sub) bool { return s.describes() })
}

func (s Sub) describes() bool {
	return s.Keyword.InPlace() && s.Keyword != Not || s.Keyword == Subtypes
}

// Within is like At, but also looks through arrays to their items.
func Within(nodes ...*Node) Place {
	return gather(nodes, func(_ *Node, s Sub) bool { return s.describes() || s.Keyword.OnItems() })
}

// Certain returns the schemas that apply to every value of n but null.
func Certain(n *Node) Place {
	return gather([]*Node{n}, func(owner *Node, s Sub) bool {
		return s.Keyword == AllOf || s.Keyword.IsUnion() && !slices.ContainsFunc(owner.Subs, func(other Sub) bool {
			return other.Keyword == s.Keyword && other.Node != s.Node && other.Node.Types != Null
		})
	})
}

func gather(nodes []*Node, follow func(owner *Node, s Sub) bool) Place {
	place := Place(slices.Clone(nodes))
	for i := 0; i < len(place); i++ {
		for _, sub := range place[i].Subs {
			if follow(place[i], sub) && (sub.Node.Name == "" || !slices.Contains(place, sub.Node)) {
				place = append(place, sub.Node)
			}
		}
	}
	return place
}

// Names returns the declared properties, sorted.
func (p Place) Names() []string {
	var names []string
	for _, n := range p {
		for name := range n.Each(Properties) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Property returns every declaration of a property.
func (p Place) Property(name string) []*Node {
	return p.below(func(s Sub) bool { return s.Keyword == Properties && s.Key == name })
}

// Heads returns the properties that a property stands in for, nearest first.
func (p Place) Heads(name string) (heads []string) {
	for _, n := range p {
		if n.XMLType != nil {
			heads = append(heads, n.XMLType.Substitutes[name]...)
		}
	}
	return heads
}

// Items returns the schemas of an array's items.
func (p Place) Items() []*Node {
	return p.below(func(s Sub) bool { return s.Keyword.OnItems() && !s.Node.Never })
}

// Rest returns the schemas of a map's values.
func (p Place) Rest() []*Node {
	return p.below(func(s Sub) bool { return s.Keyword.OnRest() && !s.Node.Never })
}

// Any reports whether some schema of the place passes a test.
func (p Place) Any(test func(*Node) bool) bool { return slices.ContainsFunc(p, test) }

func (p Place) below(match func(Sub) bool) []*Node {
	var found []*Node
	for _, n := range p {
		for _, sub := range n.Subs {
			if match(sub) {
				found = append(found, sub.Node)
			}
		}
	}
	return found
}

// IsReadOnly reports whether a property is only ever in a response.
func IsReadOnly(property *Node) bool {
	return property.ReadOnly || Certain(property).Any(func(n *Node) bool { return n.ReadOnly })
}

// IsWriteOnly reports whether a property is only ever in a request.
func IsWriteOnly(property *Node) bool {
	return property.WriteOnly || Certain(property).Any(func(n *Node) bool { return n.WriteOnly })
}

// Requires reports whether every object that n accepts has the named member.
func Requires(n *Node, name string) bool {
	known, typing := map[*Node]bool{}, Typing{}
	var requires func(*Node) bool
	requires = func(n *Node) bool {
		if answer, ok := known[n]; ok {
			return answer
		}
		known[n] = false
		answer := slices.Contains(n.Required, name)
		for _, part := range n.Each(AllOf) {
			answer = answer || requires(part)
		}
		for _, union := range [...]Keyword{AnyOf, OneOf} {
			objects, requiring := 0, 0
			for _, branch := range n.Each(union) {
				if typing.Of(branch)&Object != 0 {
					objects++
					if requires(branch) {
						requiring++
					}
				}
			}
			answer = answer || objects > 0 && requiring == objects
		}
		known[n] = answer
		return answer
	}
	return requires(n)
}

// Member returns one schema for a property of the objects that any of nodes
// describes, composed as its declarations are. Each declaration is used once.
func Member(nodes []*Node, name string) *Node {
	seen := map[*Node]bool{}
	var member func(subs []Sub) *Node
	member = func(subs []Sub) *Node {
		m := &Node{}
		for _, sub := range subs {
			switch k := sub.Keyword; {
			case k == Properties && sub.Key == name:
				m.Subs = append(m.Subs, Sub{Keyword: AllOf, Node: sub.Node})
			case k.InPlace() && k != Not && k != If && !seen[sub.Node]:
				seen[sub.Node] = true
				if k != AllOf {
					k = AnyOf
				}
				if part := member(sub.Node.Subs); len(part.Subs) > 0 {
					m.Subs = append(m.Subs, Sub{Keyword: k, Node: part})
				}
			}
		}
		return m
	}
	either := make([]Sub, len(nodes))
	for i, n := range nodes {
		either[i] = Sub{Keyword: AnyOf, Node: n}
	}
	return member(either)
}

// Whole returns every schema that is ever applied to the same value as n.
func Whole(n *Node) Place {
	return gather([]*Node{n}, func(_ *Node, s Sub) bool { return s.Keyword.InPlace() })
}
