package fieldmap

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxLevels bounds the unfolding of rules over a tangle of recursive definitions.
const maxLevels = 20_000

// A state is a position in a document, as far as the rules can tell positions
// apart. There are finitely many, and each becomes a Level.
type state struct {
	place schema.Place
	// literal is the branch whose path is exactly this position's.
	literal *branch
	// recurring are branches that apply because of a recurrence, deepest first.
	recurring []*branch
	// anchors are the branches above that may yet recur, deepest first.
	anchors []*branch
	// keep is the branch whose kept children are all that stays here, or nil.
	keep *branch
}

type unfolder struct {
	known    map[string]*Level
	levels   []*Level
	states   []state // of the levels not yet filled
	problems *problem.List
}

func unfold(t *tree, side string, problems *problem.List) *Level {
	u := unfolder{known: map[string]*Level{}, problems: problems}
	start := state{place: schema.Within(t.root.nodes...), literal: t.root}
	if t.root.kept {
		start.keep = t.root
	}
	root := u.level(start)
	// Filling a level finds more of them.
	for i := 0; len(u.states) > 0; i++ {
		if i == maxLevels {
			problems.Addf(side, "the rules recur in more than %d ways; put fewer rules inside recursive definitions", maxLevels)
			return nil
		}
		u.fill(u.levels[i], u.states[0])
		u.states = u.states[1:]
	}
	if !u.prune()[root] {
		return nil
	}
	return root
}

func (u *unfolder) level(s state) *Level {
	key := fmt.Appendf(nil, "%p %p", s.literal, s.keep)
	for _, group := range [][]*branch{s.recurring, s.anchors} {
		key = append(key, ';')
		for _, b := range group {
			key = fmt.Appendf(key, "%d ", b.id)
		}
	}
	for _, n := range s.place {
		// A node without members of its own only leads to those that follow.
		if n.Name != "" || slices.ContainsFunc(n.Subs, func(s schema.Sub) bool { return s.Keyword == schema.Properties || s.Keyword.OnRest() }) {
			key = fmt.Appendf(key, "%p", n)
		}
	}
	level := u.known[string(key)]
	if level == nil {
		level = &Level{Only: s.keep != nil}
		u.known[string(key)] = level
		u.levels, u.states = append(u.levels, level), append(u.states, s)
	}
	return level
}

func (u *unfolder) fill(level *Level, s state) {
	for _, b := range append([]*branch{s.literal}, s.recurring...) {
		if b != nil && len(b.recursive) > 0 && (len(b.children) > 0 || b.values != nil) {
			s.anchors = append(slices.Clip(s.anchors), b)
		}
	}
	s.anchors = deepestFirst(s.anchors)

	members := s.place.Names()
	if s.literal != nil {
		members = slices.AppendSeq(members, maps.Keys(s.literal.children))
		slices.Sort(members)
	}
	holders, rules := map[string]*Field{}, map[*Field]string{}
	for _, name := range slices.Compact(members) {
		nodes := s.place.Property(name)
		f, rule := u.field(s, step{name: name, nodes: nodes})
		level.Fields, rules[f] = append(level.Fields, f), rule
		if f.Fate != Shown {
			continue
		}
		if other := holders[f.Exposed]; other != nil {
			renamed := f
			if !f.Renamed() {
				renamed, other = other, f
			}
			u.problems.Addf(rules[renamed], "%q is already the name of the field %q beside it; choose another", f.Exposed, other.Source)
		}
		holders[f.Exposed] = f
	}
	level.Rest, _ = u.field(s, step{rest: true, nodes: s.place.Rest()})
}

// field works out the rule for one member, and which of the rules as written
// decides its name or fate. A literal path outranks a recurrence, and a deeper
// recurrence a shallower one.
func (u *unfolder) field(s state, member step) (f *Field, rule string) {
	f = &Field{Source: member.name, Exposed: member.name}
	next := state{literal: s.literal.child(member.name, member.rest), anchors: s.anchors}
	for _, b := range s.recurring {
		if c := b.child(member.name, member.rest); c != nil && !c.local && len(member.nodes) > 0 {
			next.recurring = append(next.recurring, c)
		}
	}
	decided := false
	for i, b := range append([]*branch{next.literal}, next.recurring...) {
		if b == nil {
			continue
		}
		literal, own := i == 0, b.field
		if literal {
			f.probe, f.probed = own.probe, own.probed
		}
		if !decided && (own.Fate != Shown || own.Exposed != "") {
			f.Exposed, f.Fate, f.Fixed, f.Claim = cmp.Or(own.Exposed, f.Source), own.Fate, own.Fixed, own.Claim
			decided, rule = true, b.path
		}
		f.Description = cmp.Or(f.Description, own.Description)
		fixed, claim := b.fills(literal)
		f.Implied = f.Implied || (fixed || claim) && b.complete(literal)
		f.scoping = f.scoping || claim
	}

	switch kept := s.keep.child(member.name, member.rest); {
	case s.keep == nil:
	case kept == nil || !kept.kept:
		f.Fate = cmp.Or(f.Fate, Unkept)
	case !kept.whole:
		next.keep = kept
	}
	if f.Fate != Shown {
		f.Implied, f.scoping = false, false
		if !f.probed {
			return f, rule
		}
	}
	if next.literal == nil && next.keep == nil && len(next.recurring)+len(next.anchors) == 0 {
		return f, rule
	}

	next.place = schema.Within(member.nodes...)
	for _, anchor := range s.anchors {
		if !anchor.recursIn(next.place) {
			continue
		}
		next.recurring = append(next.recurring, anchor)
		// A recurrence narrows a field that is kept whole. It never widens one that is not.
		if next.keep == nil && anchor.kept && !anchor.whole {
			next.keep = anchor
		}
	}
	next.recurring = deepestFirst(next.recurring)
	f.Next = u.level(next)
	return f, rule
}

// prune unlinks the levels from which no rule can be reached, so that those
// parts of a document are copied without being looked at. It returns the others.
func (u *unfolder) prune() map[*Level]bool {
	live, above := map[*Level]bool{}, map[*Level][]*Level{}
	var queue []*Level
	for _, level := range u.levels {
		for _, f := range append(slices.Clip(level.Fields), level.Rest) {
			above[f.Next] = append(above[f.Next], level)
			if level.Only || f.masked() || f.Description != "" || f.probed {
				queue = append(queue, level)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if !live[queue[0]] {
			live[queue[0]] = true
			queue = append(queue, above[queue[0]]...)
		}
	}
	for level := range live {
		for _, f := range append(slices.Clip(level.Fields), level.Rest) {
			if !live[f.Next] {
				f.Next, f.Implied, f.scoping = nil, false, false
			}
		}
		level.index()
	}
	return live
}

func deepestFirst(branches []*branch) []*branch {
	return slices.Compact(slices.SortedFunc(slices.Values(branches), func(a, b *branch) int {
		return cmp.Or(b.depth-a.depth, a.id-b.id)
	}))
}
