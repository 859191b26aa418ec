package shape

import (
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
	names, next, holders := place.Names(), place.Rest(), schema.Object
	switch {
	case step == access.Each:
		next, holders = slices.Concat(next, place.Items()), schema.Object|schema.Array
		for _, name := range names {
			next = append(next, place.Property(name)...)
		}
	case slices.Contains(names, step):
		next = place.Property(step)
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
