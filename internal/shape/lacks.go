package shape

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/access"
)

// Lacks returns those of the exposed paths that lead to no argument. An object
// that declares fields has no others unless it says so, and one that declares
// none may have any.
func (s *Shape) Lacks(paths []access.ArgumentPath) (lacking []access.ArgumentPath) {
	if len(paths) == 0 {
		return nil
	}
	root, err := s.arguments()
	for _, path := range paths {
		if err != nil || ruledOut(s.request, path) || !has([]*schema.Node{root}, path) {
			lacking = append(lacking, path)
		}
	}
	return lacking
}

// ArgumentTypes returns a function that gives the types that are declared at an exposed
// path. Where none is, that is every type.
func (s *Shape) ArgumentTypes() func(access.ArgumentPath) schema.Types {
	root, err := s.arguments()
	return func(path access.ArgumentPath) (types schema.Types) {
		if err != nil {
			return schema.AnyType
		}
		nodes, typing := []*schema.Node{root}, schema.Typing{}
		for _, step := range path {
			nodes = declaredAt(schema.At(nodes...), step)
		}
		for _, n := range nodes {
			types |= typing.Of(n)
		}
		return cmp.Or(types, schema.AnyType)
	}
}

// declaredAt returns the schemas of what one step leads to.
func declaredAt(place schema.Place, step string) []*schema.Node {
	if step != access.Each {
		if declared := place.Property(step); len(declared) > 0 {
			return declared
		}
		return place.Rest()
	}
	next := slices.Concat(place.Rest(), place.Items())
	for _, name := range place.Names() {
		next = append(next, place.Property(name)...)
	}
	return next
}

// ruledOut reports whether the path has a name that a rule took away, which not
// even an open object accepts.
func ruledOut(object *fieldmap.ObjectRules, path access.ArgumentPath) bool {
	for _, step := range path {
		if object == nil {
			return false
		}
		if step == access.Each && object.Rest == nil {
			continue // A list's items have its rules.
		}
		f, ok := object.Argument([]byte(step))
		if f == nil || !ok {
			return !ok
		}
		object = f.Next
	}
	return false
}

func has(nodes []*schema.Node, path access.ArgumentPath) bool {
	if len(nodes) == 0 || !slices.ContainsFunc(path, func(step string) bool { return step != access.Each }) {
		return len(nodes) > 0
	}
	place, step := schema.At(nodes...), path[0]
	names, next, holders := place.Names(), declaredAt(place, step), schema.Object
	switch {
	case step == access.Each:
		holders |= schema.Array
	case slices.Contains(names, step):
	case place.Any(func(n *schema.Node) bool { return slices.Contains(n.Refused, step) }):
		return false
	case len(next) == 0 && place.Any(func(n *schema.Node) bool { return slices.Contains(n.Required, step) }):
		return true
	}
	if len(next) > 0 || len(names) > 0 {
		return has(slices.DeleteFunc(slices.Clone(next), func(n *schema.Node) bool { return n.Never }), path[1:])
	}
	closed := place.Any(func(n *schema.Node) bool { return n.Closed })
	return !closed && slices.ContainsFunc(nodes, func(n *schema.Node) bool { return schema.Typing{}.Of(n)&holders != 0 })
}
