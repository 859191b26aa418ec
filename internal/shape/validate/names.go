package validate

import (
	"bytes"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// An applied is one of the schemas that describe a value.
type applied struct {
	*check
	// A conditional schema, such as one under "then", declares names but closes no object.
	conditional bool
}

// A union is an anyOf or a oneOf whose branch is still to be chosen.
type union struct {
	owner   applied
	keyword schema.Keyword
}

// unknownNames counts the members of a value, at any depth, that none of its schemas
// declares or that a rule refuses, and adds them to out.
func (r *run) unknownNames(v jsontree.Value, schemas []applied, rules *fieldmap.ObjectRules, out *faults) int {
	switch types := typeOf(v); {
	case types&(schema.Object|schema.Array) == 0:
		if types != schema.Null && rules.HasClaim() {
			return r.mustBeObject(out)
		}
		return 0
	case len(schemas) == 0 && rules == nil:
		return 0
	}
	return r.compose(v, nil, schemas, nil, rules, out)
}

// compose adds to known the further schemas and all that they are composed of, and
// then chooses a branch of each open union in turn.
func (r *run) compose(v jsontree.Value, known, further []applied, open []union, rules *fieldmap.ObjectRules, out *faults) int {
	start, first := len(r.schemas), len(r.unions)
	defer func() { r.schemas, r.unions = r.schemas[:start], r.unions[:first] }()
	r.schemas, r.unions = append(append(r.schemas, known...), further...), append(r.unions, open...)
	for i := start + len(known); i < len(r.schemas); i++ {
		a := r.schemas[i]
		r.spend(1 + (1+len(a.subs))*(len(r.schemas)-start)/64)
		for _, s := range a.subs {
			part := applied{check: s.check, conditional: a.conditional || s.keyword.IsConditional()}
			switch u := (union{a, s.keyword}); {
			case s.keyword.IsUnion() && !slices.Contains(r.unions[first:], u):
				r.unions = append(r.unions, u)
			case (s.keyword == schema.AllOf || s.keyword.IsConditional()) && !slices.Contains(r.schemas[start:], part):
				r.schemas = append(r.schemas, part)
			}
		}
	}
	switch schemas := r.schemas[start:]; {
	case len(r.unions) > first:
		return r.choose(v, schemas, r.unions[first:], rules, out)
	case v.Kind() == jsontree.Object:
		return r.members(v, schemas, rules, out)
	default:
		return r.items(v, schemas, rules, out)
	}
}

// choose goes on with the branch of the first open union that knows the most names.
func (r *run) choose(v jsontree.Value, schemas []applied, open []union, rules *fieldmap.ObjectRules, out *faults) int {
	u := open[0]
	branches, fit := r.branches(u, v)
	if !fit {
		// That is reported already. What no branch knows is still worth saying.
		return r.compose(v, schemas, branches, open[1:], rules, out)
	}
	if u.keyword == schema.OneOf && !u.owner.conditional && v.Kind() == jsontree.Object && !r.assumed {
		if a, b, found := r.exclusiveNames(u, branches); found {
			r.violates(out, func() string { return "has both " + a + " and " + b + ", which are alternatives; give only one" })
			return 1
		}
	}
	best, fewest := branches, 0
	for i := range branches {
		switch count := r.compose(v, schemas, branches[i:i+1], open[1:], rules, nil); {
		case count == 0:
			return 0
		case u.keyword == schema.OneOf && (fewest == 0 || count < fewest):
			best, fewest = branches[i:i+1], count
		}
	}
	if fewest > 0 && out == nil {
		return fewest
	}
	return r.compose(v, schemas, best, open[1:], rules, out)
}

// branches returns the branches that a value fits, if they are several. Otherwise it
// returns the one that fits or, failing that, those of its type. They are left on the stack.
func (r *run) branches(u union, v jsontree.Value) (_ []applied, several bool) {
	start := len(r.schemas)
	for _, s := range u.owner.subs {
		if s.keyword == u.keyword && s.types&typeOf(v) != 0 {
			r.schemas = append(r.schemas, applied{check: s.check, conditional: u.owner.conditional})
		}
	}
	typed := r.schemas[start:]
	if len(typed) < 2 {
		return typed, false
	}
	for _, a := range typed {
		if r.enter(a.check, v, nil) {
			r.schemas = append(r.schemas, a)
		}
	}
	if fitting := r.schemas[start+len(typed):]; len(fitting) > 0 {
		return fitting, len(fitting) > 1
	}
	return typed, false
}

// exclusiveNames finds two names that are each required by one branch and not by the other's.
func (r *run) exclusiveNames(u union, branches []applied) (a, b string, found bool) {
	required := func(branch applied) []string {
		return u.owner.subs[slices.IndexFunc(u.owner.subs, func(s sub) bool { return s.check == branch.check && s.keyword == u.keyword })].required
	}
	only := func(these, others []string) int {
		r.spend((len(u.owner.subs) + len(these)*len(others)) / 16)
		return slices.IndexFunc(these, func(name string) bool { return !slices.Contains(others, name) })
	}
	for i, branch := range branches {
		for _, other := range branches[:i] {
			earlier, later := required(other), required(branch)
			if x, y := only(earlier, later), only(later, earlier); x >= 0 && y >= 0 {
				return earlier[x], later[y], true
			}
		}
	}
	return "", "", false
}

func (r *run) members(object jsontree.Value, schemas []applied, rules *fieldmap.ObjectRules, out *faults) (count int) {
	closed, start := isClosed(schemas), len(r.schemas)
	var accepted []string
	for name, v := range object.Members {
		r.schemas = r.schemas[:start]
		declared := r.describe(schemas, name)
		field, allowed := rules.Argument(name.Chars())
		r.push(level{name: name})
		switch below := r.schemas[start:]; {
		case !allowed || !declared && (closed || refused(schemas, name)):
			count++
			r.fail(out, func() fault {
				if accepted == nil {
					accepted = declaredNames(schemas)
				}
				return fault{kind: unknown, wants: accepted}
			})
		case field.HoldsClaim() && v.Kind() == jsontree.Array:
			count += r.mustBeObject(out)
		case field != nil:
			count += r.unknownNames(v, below, field.Next, out)
		default:
			count += r.unknownNames(v, below, nil, out)
		}
		if r.pop(); out != nil && out.cut {
			break
		}
	}
	return count
}

func (r *run) items(array jsontree.Value, schemas []applied, rules *fieldmap.ObjectRules, out *faults) (count int) {
	start := len(r.schemas)
	for i, item := range array.Items {
		r.spend(1 + len(schemas)/4)
		r.schemas = r.schemas[:start]
		for _, a := range schemas {
			if i < len(a.prefixItems) {
				r.schemas = append(r.schemas, applied{check: a.prefixItems[i], conditional: a.conditional})
			} else if a.items != nil {
				r.schemas = append(r.schemas, applied{check: a.items, conditional: a.conditional})
			}
			for _, c := range [...]*check{a.contains, a.otherItems} {
				if c != nil {
					r.schemas = append(r.schemas, applied{check: c, conditional: true})
				}
			}
		}
		r.push(level{index: i})
		count += r.unknownNames(item, r.schemas[start:], rules, out)
		if r.pop(); out != nil && out.cut {
			break
		}
	}
	return count
}

// describe puts the schemas of a member on the stack, and reports whether any names it.
func (r *run) describe(schemas []applied, name jsontree.Value) (declared bool) {
	is := func(other string) bool { return other == string(name.Chars()) }
	for _, a := range schemas {
		r.spend(1 + len(a.subs)/16)
		before, property := len(r.schemas), a.properties[string(name.Chars())]
		if property != nil {
			r.schemas = append(r.schemas, applied{check: property, conditional: a.conditional})
		}
		for _, s := range a.subs {
			if s.pattern != nil && r.matches(s.pattern, name) {
				r.schemas = append(r.schemas, applied{check: s.check, conditional: a.conditional})
			}
		}
		if len(r.schemas) > before {
			declared = declared || property != nil || !refused(schemas, name)
			continue
		}
		declared = declared || slices.ContainsFunc(a.node.Required, is) ||
			slices.ContainsFunc(a.node.Dependents, func(d schema.Dependent) bool { return is(d.Name) || slices.ContainsFunc(d.Needs, is) })
		if a.additional != nil {
			r.schemas = append(r.schemas, applied{check: a.additional, conditional: a.conditional})
		}
		if a.otherMembers != nil {
			r.schemas = append(r.schemas, applied{check: a.otherMembers, conditional: true})
		}
	}
	return declared
}

func isClosed(schemas []applied) (closed bool) {
	for _, a := range schemas {
		closed = closed || a.node.Closed && !a.conditional
		for _, s := range a.subs {
			if s.pattern == nil && s.keyword.OnRest() && !s.node.Never {
				return false
			}
		}
	}
	return closed
}

func refused(schemas []applied, name jsontree.Value) bool {
	return slices.ContainsFunc(schemas, func(a applied) bool {
		return slices.ContainsFunc(a.node.Refused, func(other string) bool { return bytes.EqualFold(name.Chars(), []byte(other)) })
	})
}

func declaredNames(schemas []applied) []string {
	place := make(schema.Place, len(schemas))
	for i, a := range schemas {
		place[i] = a.node
	}
	names := place.Names()
	return slices.Clone(names[:min(len(names), maxChoices+1)])
}

func (r *run) mustBeObject(out *faults) (count int) {
	r.fail(out, func() fault { return fault{kind: mistyped, wants: wantedTypes(schema.Object)} })
	return 1
}
