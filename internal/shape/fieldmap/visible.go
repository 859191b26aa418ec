package fieldmap

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// VisibleFields are the fields that a model sees on one side of an endpoint. Each
// item is a kind of object, and the first is the root. Like a schema, it may have cycles.
type VisibleFields [][]Member

// A Member is a field in [VisibleFields], or the values of a map.
type Member struct {
	// Name is "*" for the values of a map.
	Name string
	// Next is the index of the object that the member holds, or [NoObject].
	Next int
	// Required means that a request cannot go without the member.
	Required bool
	// Ruled means that a rule is for this member, and Named that a path ends at it or leads through it.
	Ruled, Named bool

	// lists is "[]" for each list between the object's field and the member.
	lists string
}

// NoObject is the [Member.Next] of a member that has no fields.
const NoObject = -1

// Below returns the member's source path, given that of the field which holds it.
func (m Member) Below(path string) string {
	if path += m.lists; path == "" {
		return m.Name
	}
	return path + "." + m.Name
}

// A Side is what [VisibleFields] are made from. Its rules need not fit its schema.
type Side struct {
	Schema  *schema.Node
	Aliases map[string]string
	Rules   map[string]mapping.Field
	Keep    []string
	// Request is false for a response.
	Request bool
}

// VisibleFields fails only if the rules would recur in more ways than the limit, or than
// can be served. Zero sets no limit of its own.
func (s Side) VisibleFields(limit int) (VisibleFields, error) {
	limit = min(cmp.Or(limit, maxObjects), maxObjects)
	t := newTree(s.Schema)
	for _, path := range slices.Sorted(maps.Keys(s.Rules)) {
		readings, _ := resolve(s.Schema, s.Aliases, path)
		for _, steps := range readings {
			b := t.add(steps)
			if b.path = path; s.Rules[path].Conceals() {
				b.field.Handling = Hidden
			}
		}
	}
	for _, path := range s.Keep {
		readings, _ := resolve(s.Schema, nil, path)
		for _, steps := range readings {
			_ = t.keep(steps) // What is both kept and hidden is hidden.
		}
	}
	var problems problem.List
	u := expand(t, "", limit, &problems)
	if u == nil {
		return nil, problems
	}
	o := visibleBuilder{Side: s, known: map[string]int{}}
	o.object([]*schema.Node{s.Schema}, u.objects[0])
	for len(o.objects) < len(o.pending) { // Listing an object's members finds more objects.
		if len(o.objects) == maxObjects {
			return nil, fmt.Errorf("the description has more than %d kinds of object here", maxObjects)
		}
		o.objects = append(o.objects, o.members(o.pending[len(o.objects)]))
	}
	return o.objects, nil
}

type visibleBuilder struct {
	Side
	objects VisibleFields
	known   map[string]int
	pending []position
}

// A position is a place under its rules, taken apart into the value itself, its items, their items and so on.
type position struct {
	layers [][]*schema.Node
	rules  *ObjectRules
}

// object returns the index of the object that nodes describe, or NoObject.
func (o *visibleBuilder) object(nodes []*schema.Node, object *ObjectRules) int {
	p, key := position{rules: object}, []byte(nil)
	for seen := map[*schema.Node]bool{}; len(nodes) > 0; {
		place := schema.At(nodes...)
		for _, n := range place {
			if seen[n] = true; hasMembers(n) {
				key = fmt.Appendf(key, "%d%p ", len(p.layers), n)
			}
		}
		p.layers = append(p.layers, nodes)
		nodes = slices.DeleteFunc(place.Items(), func(n *schema.Node) bool { return seen[n] })
	}
	if key == nil {
		return NoObject
	}
	key = fmt.Appendf(key, "%p", object)
	index, ok := o.known[string(key)]
	if !ok {
		index = len(o.pending)
		o.known[string(key)], o.pending = index, append(o.pending, p)
	}
	return index
}

func (o *visibleBuilder) members(p position) (members []Member) {
	present := func(n *schema.Node) bool {
		return o.Request && !schema.IsReadOnly(n) || !o.Request && !schema.IsWriteOnly(n)
	}
	whole, listed := schema.Within(p.layers[0]...), map[string]bool{}
	add := func(m Member, nodes []*schema.Node, f *Field) {
		if f == nil {
			f = &Field{}
		}
		if !listed[m.Name] && f.Handling == Shown && slices.ContainsFunc(nodes, present) {
			m.Next, m.Ruled, m.Named = o.object(nodes, f.Next), f.ruled, f.named
			listed[m.Name], members = true, append(members, m)
		}
	}
	for depth, owners := range p.layers {
		place, lists := schema.At(owners...), strings.Repeat("[]", depth)
		for _, name := range place.Names() {
			required := o.Request && slices.ContainsFunc(owners, func(n *schema.Node) bool { return schema.Requires(n, name) })
			add(Member{Name: name, Required: required, lists: lists}, whole.Property(name), p.rules.Field(name))
		}
		if rest := place.Rest(); p.rules != nil {
			add(Member{Name: "*", lists: lists}, rest, p.rules.Rest)
		} else {
			add(Member{Name: "*", lists: lists}, rest, nil)
		}
	}
	return members
}
