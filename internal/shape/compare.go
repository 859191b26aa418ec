package shape

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// An ArgumentChange is how the arguments that a tool accepts differ between two shapes.
// What only describes them does not count.
type ArgumentChange struct {
	// Differs reports any difference, Narrows one by which valid arguments may become invalid,
	// and Widens one by which invalid arguments may become valid.
	Differs, Narrows, Widens bool
	// members are the arguments whose own schemas differ, unless the difference is in all.
	members []string
	all     bool
}

// Concerns reports whether the change may have a say on the value of the named argument.
func (c ArgumentChange) Concerns(name string) bool { return c.all || slices.Contains(c.members, name) }

// ChangeTo compares the full schemas of the arguments, whatever a listing leaves out.
func (s *Shape) ChangeTo(next *Shape) ArgumentChange {
	everything := ArgumentChange{Differs: true, Narrows: true, Widens: true, all: true}
	was, err := s.arguments()
	if err != nil {
		return everything
	}
	is, err := next.arguments()
	if err != nil {
		return everything
	}
	compared := comparison{}
	wasRest, before := withoutMembers(was)
	isRest, after := withoutMembers(is)
	if !compared.alike(wasRest, isRest) {
		return everything
	}
	var c ArgumentChange
	for name, member := range before {
		if after[name] == nil || !compared.alike(member, after[name]) {
			c.members, c.Narrows = append(c.members, name), true
			c.Widens = c.Widens || after[name] != nil || len(wasRest.Subs) > 0 && !slices.Contains(is.Refused, name)
		}
	}
	for name := range after {
		if before[name] == nil { // Calls could have it only if something else let it in.
			c.members, c.Narrows, c.Widens = append(c.members, name), c.Narrows || len(wasRest.Subs) > 0, true
		}
	}
	c.Narrows = c.Narrows || !within(is.Required, was.Required) || len(wasRest.Subs) > 0 && !within(is.Refused, was.Refused)
	c.Widens = c.Widens || !within(was.Required, is.Required) || len(wasRest.Subs) > 0 && !within(was.Refused, is.Refused)
	c.Differs = c.Narrows || c.Widens
	return c
}

// withoutMembers splits an object's schema into its properties, and what it says without naming one.
func withoutMembers(n *schema.Node) (rest *schema.Node, members map[string]*schema.Node) {
	rest, members = new(*n), maps.Collect(n.Each(schema.Properties))
	rest.Required, rest.Refused = nil, nil
	rest.Subs = slices.DeleteFunc(slices.Clone(n.Subs), func(s schema.Sub) bool { return s.Keyword == schema.Properties })
	return rest, members
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// A comparison holds the pairs of schemas that are alike, or are taken to be while they are compared.
type comparison map[[2]*schema.Node]struct{}

func (c comparison) alike(a, b *schema.Node) bool {
	pair := [2]*schema.Node{a, b}
	if _, assumed := c[pair]; assumed || a == b {
		return true
	}
	c[pair] = struct{}{}
	same := a.Types == b.Types && a.Never == b.Never && a.Closed == b.Closed && a.ReadOnly == b.ReadOnly &&
		slices.Equal(a.Required, b.Required) && slices.Equal(a.Refused, b.Refused) && reflect.DeepEqual(a.Dependents, b.Dependents) &&
		slices.EqualFunc(assertions(a), assertions(b), func(x, y schema.Value) bool { return x.Keyword == y.Keyword && bytes.Equal(x.JSON, y.JSON) }) &&
		slices.EqualFunc(a.Subs, b.Subs, func(x, y schema.Sub) bool { return x.Keyword == y.Keyword && x.Key == y.Key && c.alike(x.Node, y.Node) })
	if !same {
		clear(c) // Others may have been found alike on the assumption that these are.
	}
	return same
}

func assertions(n *schema.Node) []schema.Value {
	return slices.DeleteFunc(slices.Clone(n.Values), func(v schema.Value) bool {
		return slices.Contains([]string{"title", "default", "examples", "deprecated"}, v.Keyword)
	})
}
