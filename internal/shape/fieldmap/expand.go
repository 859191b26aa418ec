package fieldmap

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxLevels bounds the unfolding of rules over a tangle of recursive definitions.
const maxLevels = 20_000

const nameTaken = "%q is already the name of the field %q beside it; choose another"

// A state is a position in a document, as far as the rules can tell positions
// apart. There are finitely many, and each becomes a Level.
type state struct {
	site *site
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
	sites    sites
	levels   []*Level
	states   []state // of the levels not yet filled
	problems *problem.List
}

// unfold returns nil if there would be more levels than the limit. The first is the root.
func unfold(t *tree, side string, limit int, problems *problem.List) *unfolder {
	u := &unfolder{known: map[string]*Level{}, sites: sites{}, problems: problems}
	start := state{site: u.sites.of(t.root.nodes), literal: t.root}
	if t.root.kept {
		start.keep = t.root
	}
	u.level(start)
	// Filling a level finds more of them.
	for i := 0; len(u.states) > 0; i++ {
		if len(u.levels) > limit {
			problems.Addf(side, "the rules recur in more than %d ways; put fewer rules inside recursive definitions", limit)
			return nil
		}
		u.fill(u.levels[i], u.states[0])
		u.states = u.states[1:]
	}
	return u
}

func (u *unfolder) level(s state) *Level {
	key := binary.AppendUvarint(nil, uint64(s.site.id))
	for _, group := range [][]*branch{{s.literal}, {s.keep}, s.recurring, s.anchors} {
		for _, b := range group {
			if b != nil {
				key = binary.AppendUvarint(key, uint64(b.id+1))
			}
		}
		key = append(key, 0)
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

	// The members that the description lacks go last, so that they yield their names.
	members := slices.Clip(s.site.names)
	declared := len(members)
	if s.literal != nil {
		for _, name := range slices.Sorted(maps.Keys(s.literal.children)) {
			if s.site.members[name] == nil {
				members = append(members, name)
			}
		}
	}
	holders, rules := map[string]*Field{}, map[*Field]string{}
	for i, name := range members {
		f, rule := u.field(s, s.site.member(name))
		level.Fields, rules[f] = append(level.Fields, f), rule
		switch other := holders[f.Exposed]; {
		case f.Fate != Shown:
		case other == nil:
			holders[f.Exposed] = f
		case i >= declared:
			f.Fate, f.Exposed = Hidden, f.Source
		case f.Renamed():
			u.problems.Addf(rule, nameTaken, f.Exposed, other.Source)
		default:
			u.problems.Addf(rules[other], nameTaken, f.Exposed, f.Source)
		}
	}
	slices.SortFunc(level.Fields, func(a, b *Field) int { return cmp.Compare(a.Source, b.Source) })
	level.Rest, _ = u.field(s, s.site.rest)
}

// field works out the rule for one member, and which of the rules as written
// decides its name or fate. A literal path outranks a recurrence, and a deeper
// recurrence a shallower one. Last come the rules of what the member stands in for.
func (u *unfolder) field(s state, member *slot) (f *Field, rule string) {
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
			f.probe, f.probed, f.named = own.probe, own.probed, true
		}
		f.ruled = f.ruled || b.path != "" || b.whole
		if !decided && (own.Fate != Shown || own.Exposed != "" || literal && b.released) {
			f.Exposed, f.Fate, f.Fixed, f.Claim = cmp.Or(own.Exposed, f.Source), own.Fate, own.Fixed, own.Claim
			decided, rule = true, b.path
		}
		f.Description = cmp.Or(f.Description, own.Description)
		fixed, claim := b.fills(literal)
		f.Implied = f.Implied || (fixed || claim) && b.complete(literal)
		f.scoping = f.scoping || claim
	}
	// A substitute keeps its own name, and is never sent just to be filled.
	for _, b := range s.heads(member) {
		if f.ruled = f.ruled || b.path != ""; !decided && b.field.Fate != Shown {
			f.Fate, decided = Hidden, true
		}
		next.recurring = append(next.recurring, b)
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

	next.site = member.inside(u.sites)
	for _, anchor := range s.anchors {
		if !member.repeats(anchor) {
			continue
		}
		next.recurring = append(next.recurring, anchor)
		// A recurrence narrows a field that is kept whole. It never widens one that is not.
		if next.keep == nil && anchor.kept && !anchor.whole {
			next.keep = anchor
		}
	}
	if next.literal != nil || next.keep != nil || !next.site.empty() {
		next.recurring = deepestFirst(next.recurring)
		f.Next = u.level(next)
	}
	return f, rule
}

// heads returns the branches of the members that a member stands in for.
func (s state) heads(member *slot) (branches []*branch) {
	for _, head := range member.heads {
		for _, b := range append([]*branch{s.literal}, s.recurring...) {
			if c := b.child(head, false); c != nil {
				branches = append(branches, c)
			}
		}
	}
	return branches
}

// prune unlinks the levels from which no rule can be reached, so that those
// parts of a document are copied without being looked at. It returns the root.
func (u *unfolder) prune() *Level {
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
	if !live[u.levels[0]] {
		return nil
	}
	return u.levels[0]
}

func deepestFirst(branches []*branch) []*branch {
	return slices.Compact(slices.SortedFunc(slices.Values(branches), func(a, b *branch) int {
		return cmp.Or(b.depth-a.depth, a.id-b.id)
	}))
}
