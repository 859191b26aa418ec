package fieldmap

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// An openError is a path that leads to where the description says nothing of what may follow.
type openError struct{ error }

// AsOpenAs returns a body's schema that has gained a property, such that it leaves the other
// fields open if the body's own did.
func AsOpenAs(body, extended *schema.Node) *schema.Node {
	if extended == body || !leavesFieldsOpen(body) {
		return extended
	}
	open := *extended
	open.Subs = append(slices.Clip(open.Subs), schema.Sub{Keyword: schema.AdditionalProperties, Node: &schema.Node{}})
	return &open
}

// leavesFieldsOpen reports whether a value may be an object with fields that its schemas do not
// list: they list none, or they say outright that there may be any others.
func leavesFieldsOpen(nodes ...*schema.Node) bool {
	place := schema.At(nodes...)
	if !admits(nodes, schema.Object) || len(place.Items()) > 0 {
		return false
	}
	if rest := place.Rest(); len(rest) > 0 {
		return slices.ContainsFunc(rest, func(n *schema.Node) bool { return len(n.Subs) == 0 && schema.Typing{}.Of(n) == schema.AnyType })
	}
	return !place.Any(hasMembers)
}

func leavesItemsOpen(nodes []*schema.Node) bool {
	place := schema.At(nodes...)
	return admits(nodes, schema.Array) && len(place.Items()) == 0 && !place.Any(hasMembers)
}

func admits(nodes []*schema.Node, types schema.Types) bool {
	return slices.ContainsFunc(nodes, func(n *schema.Node) bool { return schema.Typing{}.Of(n)&types != 0 })
}

// orOpen returns an [openError] if the description neither has the path nor contradicts it.
func (s *search) orOpen(notFound error) error {
	left := s.path[s.stuckAt:]
	if list := strings.HasPrefix(left, "[]"); list && !leavesItemsOpen(s.stuckOn) || !list && !leavesFieldsOpen(s.stuckOn...) {
		return notFound
	}
	// Nothing else would catch a path in another notation, which would match no field.
	for _, name := range Names(left) {
		if name == "" || name == "$" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "[]") || name[0] == '/' {
			return errors.New(`the description has no such field, and this is not a path; write names joined by dots, with [] for the items of a list, as in "orders[].id"`)
		}
	}
	return openError{notFound}
}

// markUnchecked marks the steps that the description lacks.
func markUnchecked(readings [][]step) {
	for _, steps := range readings {
		for i := range steps {
			steps[i].unchecked = steps[i].nodes == nil
		}
	}
}

// yieldsName reports whether a member that the description lacks gives way to another that is shown
// under the same name. One on an unchecked path does not, unless it is only another reading of that path.
func (b *branch) yieldsName() bool { return !b.unchecked || strings.Contains(b.name, ".") }
