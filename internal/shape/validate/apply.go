package validate

import (
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A subject is a value to which checks are being applied.
type subject struct {
	jsontree.Value
	// opened is where the run's open definitions for this value begin.
	opened int
	// tracked means that an unevaluated keyword wants to know of every check that fits.
	tracked bool
}

// enter reports whether a value fits a check, and adds to out where it does not.
func (r *run) enter(c *check, v jsontree.Value, out *faults) bool {
	fitted := len(r.fitted)
	ok := r.apply(c, subject{Value: v, opened: len(r.open)}, out)
	r.fitted = r.fitted[:fitted]
	return ok
}

// descend is enter for a member or an item.
func (r *run) descend(c *check, l level, v jsontree.Value, out *faults) bool {
	r.push(l)
	ok := r.enter(c, v, out)
	r.pop()
	return ok
}

// apply is enter for a further check of the same value.
func (r *run) apply(c *check, v subject, out *faults) bool {
	r.spend(1 + (len(r.open)-v.opened+len(c.subs))/16)
	switch {
	case c.node.Never:
		return r.fail(out, func() fault { return fault{kind: forbidden} })
	case c.node.Name != "" && slices.Contains(r.open[v.opened:], c):
		return r.violates(out, func() string { return "does not fit its schema" })
	case !r.hasType(c, v.Value):
		return r.fail(out, func() fault { return fault{kind: mistyped, wants: wantedTypes(c.node.Types)} })
	case c.only != nil && !r.isAmong(c.only, v.Value):
		return r.fail(out, c.only.fault)
	}
	open, fitted := len(r.open), len(r.fitted)
	if c.node.Name != "" {
		r.open = append(r.open, c)
	}
	unevaluated := c.unevaluated(v.Value)
	v.tracked = v.tracked || unevaluated != nil

	ok := c.enum == nil || r.isAmong(c.enum, v.Value) || r.fail(out, c.enum.fault)
	if ok || !out.done() {
		ok = r.own(c, v, out) && ok
	}
	if len(c.subs) > 0 && (ok || !out.done()) {
		ok = r.inPlace(c, v, out) && ok
	}
	if unevaluated != nil && (ok || !out.done()) {
		ok = r.rest(c, unevaluated, v.Value, r.fitted[fitted:], out) && ok
	}
	if r.open = r.open[:open]; !ok {
		r.fitted = r.fitted[:fitted]
	} else if v.tracked {
		r.fitted = append(r.fitted, c)
	}
	return ok
}

// own applies the keywords for the type of the value.
func (r *run) own(c *check, v subject, out *faults) bool {
	switch v.Kind() {
	case jsontree.Object:
		return r.object(c, v, out)
	case jsontree.Array:
		return r.array(c, v.Value, out)
	case jsontree.String:
		return r.text(c, v.Value, out)
	case jsontree.Number:
		return r.numeric(c, v.Value, out)
	default:
		return true
	}
}

// inPlace applies the subschemas that are for the value itself.
func (r *run) inPlace(c *check, v subject, out *faults) bool {
	ok := true
	if c.not != nil && r.surely(func() bool { return r.apply(c.not, v, nil) }) {
		ok = r.violates(out, func() string { return `has a form that its schema's "not" rules out` })
	}
	for _, part := range c.allOf {
		if ok || !out.done() {
			ok = r.apply(part, v, out) && ok
		}
	}
	for _, branches := range [...][]*check{c.oneOf, r.selected(c, v.Value)} {
		if len(branches) > 0 && (ok || !out.done()) {
			ok = r.either(branches, v, out) && ok
		}
	}
	if c.when != nil && (ok || !out.done()) {
		next := c.otherwise
		if r.surely(func() bool { return r.apply(c.when, v, nil) }) {
			next = c.then
		}
		ok = (next == nil || r.apply(next, v, out)) && ok
	}
	return ok
}

// surely makes a test whose success may count against the document, and so must assume nothing.
func (r *run) surely(test func() bool) bool {
	hopeful, asking := r.hopeful, r.asking
	r.hopeful, r.asking = false, true
	ok := test()
	r.hopeful, r.asking = hopeful, asking
	return ok
}

// selected returns the branches of an anyOf that a value may fit. Of subtypes, that is the one
// which its selector names, so that a fault is told of that subtype alone.
func (r *run) selected(c *check, v jsontree.Value) []*check {
	if len(c.anyOf) < 2 || v.Kind() != jsontree.Object || !c.node.HasSubtypes() {
		return c.anyOf
	}
	var only []*check
	for i, branch := range c.anyOf {
		name, selector := branch.node.Selector()
		fits := !branch.node.Never && !slices.Contains(branch.node.Required, name)
		if value := v.Get(name); selector != nil && value.Exists() {
			fits = r.enter(branch.properties[name], value, nil)
		}
		if fits && only != nil {
			return c.anyOf
		} else if fits {
			only = c.anyOf[i : i+1]
		}
	}
	if only == nil {
		return c.anyOf
	}
	return only
}

// either applies a union. Only if no branch fits does it collect the faults of each.
func (r *run) either(branches []*check, v subject, out *faults) (ok bool) {
	if len(branches) == 1 {
		return r.apply(branches[0], v, out)
	}
	for _, branch := range branches {
		if !ok || v.tracked {
			ok = r.apply(branch, v, nil) || ok
		}
	}
	if ok || !out.room() {
		return ok
	}
	each := make([][]fault, len(branches))
	for i, branch := range branches {
		var found faults
		if r.apply(branch, v, &found) { // It fits by a pattern that is assumed this time.
			return true
		}
		each[i] = found.list
	}
	out.list = append(out.list, explainUnion(r.here(), each)...)
	out.cut = len(out.list) >= maxFound
	return false
}

// unevaluated returns the schema for the entries of v that no other keyword speaks of.
func (c *check) unevaluated(v jsontree.Value) *check {
	switch typeOf(v) {
	case schema.Object:
		return c.otherMembers
	case schema.Array:
		return c.otherItems
	default:
		return nil
	}
}

// rest applies unevaluated to the entries that neither c nor a check that fits has spoken of.
func (r *run) rest(c, unevaluated *check, v jsontree.Value, fitted []*check, out *faults) bool {
	ok := true
	for l, entry := range entries(v) {
		if r.evaluates(c, l, entry) ||
			slices.ContainsFunc(fitted, func(other *check) bool { return other.unevaluated(v) != nil || r.evaluates(other, l, entry) }) {
			continue
		}
		if ok = r.descend(unevaluated, l, entry, out) && ok; !ok && out.done() {
			break
		}
	}
	return ok
}

func (r *run) evaluates(c *check, l level, entry jsontree.Value) bool {
	if r.spend(1); !l.name.Exists() {
		return c.items != nil || l.index < len(c.prefixItems) || c.contains != nil && r.descend(c.contains, l, entry, nil)
	}
	return c.additional != nil || c.properties[string(l.name.Chars())] != nil ||
		slices.ContainsFunc(c.subs, func(s sub) bool { return s.pattern != nil && r.matches(s.pattern, l.name) })
}
