package fieldmap

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxObjects bounds the expansion of rules over definitions that refer to each other.
const maxObjects = 20_000

const nameTaken = "%q is already the name of the field %q beside it; choose another"

// A state is a position in a document, as far as the rules can tell positions
// apart. There are finitely many, and each gets its own ObjectRules.
type state struct {
	schema *objectSchema
	// literal is the branch whose path is exactly this position's.
	literal *branch
	// recurring are branches that apply because of a recurrence, deepest first.
	recurring []*branch
	// mayRecur are the branches above that may yet recur, deepest first.
	mayRecur []*branch
	// keep is the branch whose kept children are all that stays here, or nil.
	keep *branch
}

type expander struct {
	known    map[string]*ObjectRules
	schemas  objectSchemas
	objects  []*ObjectRules
	states   []state // of the objects not yet filled
	problems *problem.List
}

// expand makes the rules for each state that the tree can reach, the root first. It returns nil if
// there would be more than the limit.
func expand(t *tree, side string, limit int, problems *problem.List) *expander {
	u := &expander{known: map[string]*ObjectRules{}, schemas: objectSchemas{}, problems: problems}
	start := state{schema: u.schemas.of(t.root.nodes), literal: t.root}
	if t.root.kept {
		start.keep = t.root
	}
	u.object(start)
	// Filling an object finds more of them.
	for i := 0; len(u.states) > 0; i++ {
		if len(u.objects) > limit {
			problems.Addf(side, "the rules recur in more than %d ways; put fewer rules inside recursive definitions", limit)
			return nil
		}
		u.fill(u.objects[i], u.states[0])
		u.states = u.states[1:]
	}
	return u
}

func (u *expander) object(s state) *ObjectRules {
	key := binary.AppendUvarint(nil, uint64(s.schema.id))
	for _, group := range [][]*branch{{s.literal}, {s.keep}, s.recurring, s.mayRecur} {
		for _, b := range group {
			if b != nil {
				key = binary.AppendUvarint(key, uint64(b.id+1))
			}
		}
		key = append(key, 0)
	}
	object := u.known[string(key)]
	if object == nil {
		object = &ObjectRules{Only: s.keep != nil}
		u.known[string(key)] = object
		u.objects, u.states = append(u.objects, object), append(u.states, s)
	}
	return object
}

func (u *expander) fill(object *ObjectRules, s state) {
	for _, b := range append([]*branch{s.literal}, s.recurring...) {
		if b != nil && len(b.recursive) > 0 && (len(b.children) > 0 || b.values != nil) {
			s.mayRecur = append(slices.Clip(s.mayRecur), b)
		}
	}
	s.mayRecur = deepestFirst(s.mayRecur)

	// The members that the description lacks go last, so that they yield their names.
	members := slices.Clip(s.schema.names)
	declared := len(members)
	if s.literal != nil {
		for _, yields := range [...]bool{false, true} {
			for _, name := range slices.Sorted(maps.Keys(s.literal.children)) {
				if s.schema.members[name] == nil && s.literal.children[name].yieldsName() == yields {
					members = append(members, name)
				}
			}
		}
	}
	byExposed, rules := map[string]*Field{}, map[*Field]string{}
	object.Fields = make([]Field, len(members))
	for i, name := range members {
		f := &object.Fields[i]
		rule := u.field(f, s, s.schema.member(name))
		rules[f] = rule
		switch other := byExposed[f.Exposed]; {
		case f.Handling != Shown:
		case other == nil:
			byExposed[f.Exposed] = f
		case i >= declared && s.literal.children[name].yieldsName():
			f.Handling, f.Exposed = Hidden, f.Source
		case f.Renamed():
			u.problems.Addf(rule, nameTaken, f.Exposed, other.Source)
		default:
			u.problems.Addf(rules[other], nameTaken, f.Exposed, f.Source)
		}
	}
	slices.SortFunc(object.Fields, func(a, b Field) int { return cmp.Compare(a.Source, b.Source) })
	object.Rest = new(Field)
	u.field(object.Rest, s, s.schema.rest)
}

// field sets f to the rule for one member, and returns which of the rules as written
// decides its name or handling. A literal path outranks a recurrence, and a deeper
// recurrence a shallower one. Last come the rules of what the member stands in for.
func (u *expander) field(f *Field, s state, member *memberSchema) (rule string) {
	*f = Field{Source: member.name, Exposed: member.name}
	next := state{literal: s.literal.child(member.name, member.rest), mayRecur: s.mayRecur}
	for _, b := range s.recurring {
		if c := b.child(member.name, member.rest); c != nil && !c.local && len(member.nodes) > 0 {
			next.recurring = append(next.recurring, c)
		}
	}
	decided, d := false, details{}
	for i, b := range append([]*branch{next.literal}, next.recurring...) {
		if b == nil {
			continue
		}
		literal, own := i == 0, b.field
		if literal {
			f.tells, f.hasProvenance, f.named = own.tells, own.hasProvenance, true
			if f.unchecked = b.unchecked; b.unchecked {
				d.within = b.parent.name
			}
		}
		f.ruled = f.ruled || b.path != "" || b.whole
		if !decided && (own.Handling != Shown || own.Exposed != "" || literal && b.shown) {
			f.Exposed, f.Handling, d.fixed, d.claim = cmp.Or(own.Exposed, f.Source), own.Handling, b.details.fixed, b.details.claim
			decided, rule = true, b.path
		}
		d.description = cmp.Or(d.description, b.details.description)
		fixed, claim := b.fills(literal)
		f.Implied = f.Implied || (fixed || claim) && b.complete(literal)
		f.holdsClaim = f.holdsClaim || claim
	}
	if d.description != "" || d.fixed != nil || d.claim != nil || d.within != "" {
		f.details = new(d)
	}
	// A substitute keeps its own name, and is never sent just to be filled.
	for _, b := range s.heads(member) {
		if f.ruled = f.ruled || b.path != ""; !decided && b.field.Handling != Shown {
			f.Handling, decided = Hidden, true
		}
		next.recurring = append(next.recurring, b)
	}

	switch kept := s.keep.child(member.name, member.rest); {
	case s.keep == nil:
	case kept == nil || !kept.kept:
		f.Handling = cmp.Or(f.Handling, NotKept)
	case !kept.whole:
		next.keep = kept
	}
	if f.Handling != Shown {
		f.Implied, f.holdsClaim = false, false
		if !f.hasProvenance {
			return rule
		}
	}
	if next.literal == nil && next.keep == nil && len(next.recurring)+len(next.mayRecur) == 0 {
		return rule
	}

	next.schema = member.inside(u.schemas)
	for _, outer := range s.mayRecur {
		if !member.repeats(outer) {
			continue
		}
		next.recurring = append(next.recurring, outer)
		// A recurrence narrows a field that is kept whole. It never widens one that is not.
		if next.keep == nil && outer.kept && !outer.whole {
			next.keep = outer
		}
	}
	if next.literal != nil || next.keep != nil || !next.schema.empty() {
		next.recurring = deepestFirst(next.recurring)
		f.Next = u.object(next)
	}
	return rule
}

// heads returns the branches of the members that a member stands in for.
func (s state) heads(member *memberSchema) (branches []*branch) {
	for _, head := range member.heads {
		for _, b := range append([]*branch{s.literal}, s.recurring...) {
			if c := b.child(head, false); c != nil {
				branches = append(branches, c)
			}
		}
	}
	return branches
}

// prune unlinks the objects from which no rule can be reached, so that those
// parts of a document are copied without being looked at. It returns the root.
func (u *expander) prune() *ObjectRules {
	live, above := map[*ObjectRules]bool{}, map[*ObjectRules][]*ObjectRules{}
	var queue []*ObjectRules
	for _, object := range u.objects {
		for _, f := range object.withRest() {
			above[f.Next] = append(above[f.Next], object)
			if object.Only || f.masked() || f.Description() != "" || f.hasProvenance {
				queue = append(queue, object)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if !live[queue[0]] {
			live[queue[0]] = true
			queue = append(queue, above[queue[0]]...)
		}
	}
	for object := range live {
		for _, f := range object.withRest() {
			if !live[f.Next] {
				f.Next, f.Implied, f.holdsClaim = nil, false, false
			}
		}
		object.index()
	}
	if !live[u.objects[0]] {
		return nil
	}
	return pack(u.objects[0])
}

func deepestFirst(branches []*branch) []*branch {
	return slices.Compact(slices.SortedFunc(slices.Values(branches), func(a, b *branch) int {
		return cmp.Or(b.depth-a.depth, a.id-b.id)
	}))
}
