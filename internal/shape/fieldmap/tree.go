package fieldmap

import (
	"maps"
	"reflect"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A branch is one member in the tree of all the paths that the rules name.
type branch struct {
	step
	id       int
	parent   *branch
	depth    int
	children map[string]*branch
	values   *branch // of a map

	// path locates the branch's rule in an error. It is empty if there is none.
	path    string
	field   Field
	details details
	// local marks a rule that belongs to a parameter, not to the body's definition.
	local bool
	// shown marks a rule that says only that the member is not hidden.
	shown bool
	// kept means that the member is on a kept path, and whole that one ends here.
	kept, whole bool
	// recursive are the recursive definitions that describe the member's value.
	recursive []*schema.Node
}

// A tree is the rules of a request or a response, arranged by path.
type tree struct {
	root     *branch
	branches []*branch
}

func newTree(root *schema.Node) *tree {
	t := &tree{}
	t.root = t.newBranch(nil, step{nodes: []*schema.Node{root}})
	t.root.recursive = append(t.root.recursive, originals(root)...)
	return t
}

// add returns the branch at the end of steps.
func (t *tree) add(steps []step) *branch {
	at := t.root
	for _, s := range steps {
		switch {
		case s.rest && at.values == nil:
			at.values = t.newBranch(at, s)
		case !s.rest && at.children[s.name] == nil:
			at.children[s.name] = t.newBranch(at, s)
		}
		at = at.child(s.name, s.rest)
		// A member that may be an object or a list is treated as a list only
		// if no rule takes it for an object.
		at.listed = at.listed && s.listed
	}
	return at
}

// keep adds a kept path, and returns the branch on it that is hidden, if any.
func (t *tree) keep(steps []step) (hidden *branch) {
	end := t.add(steps)
	end.whole = true
	for b := end; b != nil; b = b.parent {
		if b.kept = true; b.field.Handling == Hidden {
			hidden = b
		}
	}
	return hidden
}

func (t *tree) newBranch(parent *branch, s step) *branch {
	b := &branch{step: s, id: len(t.branches), parent: parent, children: map[string]*branch{}}
	if parent != nil {
		b.depth = parent.depth + 1
	}
	for _, n := range schema.Within(s.nodes...) {
		if n.Recursive() {
			b.recursive = append(b.recursive, n)
		}
	}
	t.branches = append(t.branches, b)
	return b
}

func (b *branch) child(name string, rest bool) *branch {
	switch {
	case b == nil:
		return nil
	case rest:
		return b.values
	}
	return b.children[name]
}

// recursIn reports whether a place is a recurrence of the branch's value.
func (b *branch) recursIn(place schema.Place) bool {
	return slices.ContainsFunc(b.recursive, func(def *schema.Node) bool {
		return place.Any(func(n *schema.Node) bool { return n.Is(def) })
	})
}

// fills reports what a request must carry inside this member even if the model
// leaves the member out. Nothing can be said of a list or a map, which may be
// empty. Unless literal, a recurrence is not entered, or there would be no end.
func (b *branch) fills(literal bool) (fixed, claim bool) {
	if b.listed || b.rest {
		return false, false
	}
	for above := b.parent; above != nil && !literal; above = above.parent {
		if above.recursIn(b.recursive) {
			return false, false
		}
	}
	for _, c := range b.children {
		fixedBelow, claimBelow := c.fills(literal)
		fixed = fixed || c.details.fixed != nil || fixedBelow && c.complete(literal)
		claim = claim || c.details.claim != nil || claimBelow
	}
	return fixed, claim
}

// complete reports whether filling alone gives the member all that it requires.
func (b *branch) complete(literal bool) bool {
	place := schema.At(b.nodes...)
	for _, n := range place {
		for _, name := range n.Required {
			if slices.ContainsFunc(place.Property(name), schema.IsReadOnly) {
				continue
			}
			c := b.children[name]
			if c == nil {
				return false
			}
			if fixed, claim := c.fills(literal); c.field.Handling != Filled && (!fixed && !claim || !c.complete(literal)) {
				return false
			}
		}
	}
	return true
}

// originals finds the recursive definitions whose properties were copied into
// root, as a body's are to make them arguments.
func originals(root *schema.Node) []*schema.Node {
	own := maps.Collect(root.Each(schema.Properties))
	if len(own) == 0 {
		return nil
	}
	copied := func(def *schema.Node) bool {
		count := 0
		for _, part := range schema.Certain(def) {
			for name, property := range part.Each(schema.Properties) {
				if twin := own[name]; twin != nil && twin.Types == property.Types && reflect.DeepEqual(twin.Subs, property.Subs) {
					count++
				} else if twin != nil && len(property.Subs) > 0 || twin == nil && !schema.IsReadOnly(property) {
					return false
				}
			}
		}
		return count > 0
	}
	var defs []*schema.Node
	for n := range root.Walk() {
		if n.Name != "" && copied(n) && n.Recursive() {
			defs = append(defs, n)
		}
	}
	return defs
}
