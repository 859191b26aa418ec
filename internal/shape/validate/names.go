package validate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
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

// unknownNames finds the members of a value, at any depth, that none of its schemas
// declares or that a rule refuses.
func (r *run) unknownNames(value any, schemas []applied, rules *fieldmap.ObjectRules) []fault {
	switch types := typeOf(value); {
	case types&(schema.Object|schema.Array) == 0:
		if types != schema.Null && rules.HasClaim() {
			return []fault{r.mustBeObject()}
		}
		return nil
	case len(schemas) == 0 && rules == nil:
		return nil
	}
	return r.compose(value, schemas, 0, nil, rules)
}

// compose adds all that schemas[from:] are composed of, and then chooses a branch
// of each open union in turn.
func (r *run) compose(value any, schemas []applied, from int, open []union, rules *fieldmap.ObjectRules) []fault {
	open = slices.Clip(open)
	for i := from; i < len(schemas); i++ {
		r.spend(1)
		for _, s := range schemas[i].subs {
			part := applied{check: s.check, conditional: schemas[i].conditional || s.keyword.IsConditional()}
			switch u := (union{schemas[i], s.keyword}); {
			case s.keyword.IsUnion() && !slices.Contains(open, u):
				open = append(open, u)
			case (s.keyword == schema.AllOf || s.keyword.IsConditional()) && !slices.Contains(schemas, part):
				schemas = append(schemas, part)
			}
		}
	}
	if len(open) == 0 {
		if object, ok := value.(map[string]any); ok {
			return r.members(object, schemas, rules)
		}
		array, _ := value.([]any)
		return r.items(array, schemas, rules)
	}

	u := open[0]
	with := func(branches ...applied) []fault {
		return r.compose(value, slices.Concat(schemas, branches), len(schemas), open[1:], rules)
	}
	branches, fit := r.branches(u, value)
	if !fit {
		// That is reported already. What no branch knows is still worth saying.
		return with(branches...)
	}
	if u.keyword == schema.OneOf && !u.owner.conditional && typeOf(value) == schema.Object {
		if a, b, found := exclusiveNames(branches); found {
			return []fault{{path: slices.Clone(r.path), text: "has both " + a + " and " + b + ", which are alternatives; give only one"}}
		}
	}
	var best []fault
	for _, branch := range branches {
		faults := with(branch)
		if len(faults) == 0 {
			return nil
		}
		if best == nil || len(faults) < len(best) {
			best = faults
		}
	}
	if u.keyword == schema.AnyOf {
		return with(branches...)
	}
	return best
}

// branches returns the branches that a value fits, if they are several.
// Otherwise it returns the one that fits or, failing that, those of its type.
func (r *run) branches(u union, value any) (_ []applied, several bool) {
	var typed []applied
	for _, s := range u.owner.subs {
		if s.keyword == u.keyword && s.types&typeOf(value) != 0 {
			typed = append(typed, applied{check: s.check, conditional: u.owner.conditional})
		}
	}
	if len(typed) < 2 {
		return typed, false
	}
	fitting := slices.DeleteFunc(slices.Clone(typed), func(a applied) bool { return r.validate(a.check, value) != nil })
	if len(fitting) == 0 {
		return typed, false
	}
	return fitting, len(fitting) > 1
}

// exclusiveNames finds two names that are each required by one branch and not by the other's.
func exclusiveNames(branches []applied) (a, b string, found bool) {
	required := make([][]string, len(branches))
	only := func(these, others []string) int {
		return slices.IndexFunc(these, func(name string) bool { return !slices.Contains(others, name) })
	}
	for i, branch := range branches {
		for _, n := range schema.Certain(branch.node) {
			required[i] = append(required[i], n.Required...)
		}
		for _, earlier := range required[:i] {
			if x, y := only(earlier, required[i]), only(required[i], earlier); x >= 0 && y >= 0 {
				return earlier[x], required[i][y], true
			}
		}
	}
	return "", "", false
}

func (r *run) members(object map[string]any, schemas []applied, rules *fieldmap.ObjectRules) (faults []fault) {
	r.spend(len(object) * (1 + len(schemas)/8))
	closed := isClosed(schemas)
	var below []applied
	var accepted []string
	for name, value := range object {
		var declared bool
		below, declared = describe(below[:0], schemas, name)
		field, allowed := rules.Argument([]byte(name))
		r.path = append(r.path, name)
		switch {
		case !allowed || !declared && (closed || refused(schemas, name)):
			if accepted == nil {
				accepted = declaredNames(schemas)
			}
			faults = append(faults, fault{path: slices.Clone(r.path), kind: unknown, wants: accepted})
		case field.HoldsClaim() && typeOf(value) == schema.Array:
			faults = append(faults, r.mustBeObject())
		case field != nil:
			faults = append(faults, r.unknownNames(value, below, field.Next)...)
		default:
			faults = append(faults, r.unknownNames(value, below, nil)...)
		}
		r.path = r.path[:len(r.path)-1]
	}
	return faults
}

func (r *run) items(array []any, schemas []applied, rules *fieldmap.ObjectRules) (faults []fault) {
	r.spend(len(array) * len(schemas) / 8)
	var below []applied
	for i, item := range array {
		below = below[:0]
		for _, a := range schemas {
			position, prefix := 0, len(a.keywords.PrefixItems)
			for _, s := range a.subs {
				switch {
				case s.keyword == schema.PrefixItems:
					if position++; position == i+1 {
						below = append(below, applied{check: s.check, conditional: a.conditional})
					}
				case s.keyword == schema.Items && i >= prefix:
					below = append(below, applied{check: s.check, conditional: a.conditional})
				case s.keyword == schema.Contains, s.keyword == schema.UnevaluatedItems:
					below = append(below, applied{check: s.check, conditional: true})
				}
			}
		}
		r.path = append(r.path, strconv.Itoa(i))
		faults = append(faults, r.unknownNames(item, below, rules)...)
		r.path = r.path[:len(r.path)-1]
	}
	return faults
}

// describe appends the schemas of a member, and reports whether any names it.
func describe(below, schemas []applied, name string) (_ []applied, declared bool) {
	for _, a := range schemas {
		before := len(below)
		if property := a.properties[name]; property != nil {
			below = append(below, applied{check: property, conditional: a.conditional})
		}
		for _, s := range a.subs {
			if s.pattern != nil && s.pattern.MatchString(name) {
				below = append(below, applied{check: s.check, conditional: a.conditional})
			}
		}
		if len(below) > before {
			declared = declared || a.properties[name] != nil || !refused(schemas, name)
			continue
		}
		declared = declared || slices.Contains(a.node.Required, name) ||
			slices.ContainsFunc(a.node.Dependents, func(d schema.Dependent) bool { return d.Name == name || slices.Contains(d.Needs, name) })
		for _, s := range a.subs {
			if s.pattern == nil && s.keyword.OnRest() {
				below = append(below, applied{check: s.check, conditional: a.conditional || s.keyword == schema.UnevaluatedProperties})
			}
		}
	}
	return below, declared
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

func refused(schemas []applied, name string) bool {
	return slices.ContainsFunc(schemas, func(a applied) bool {
		return slices.ContainsFunc(a.node.Refused, func(other string) bool { return strings.EqualFold(name, other) })
	})
}

func declaredNames(schemas []applied) []string {
	place := make(schema.Place, len(schemas))
	for i, a := range schemas {
		place[i] = a.node
	}
	return place.Names()
}

func (r *run) mustBeObject() fault {
	return fault{path: slices.Clone(r.path), kind: mistyped, wants: []string{article("object")}}
}
