package validate

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A fault is one thing wrong with one value.
type fault struct {
	path []string
	kind faultKind
	// wants are the types, values or names that would be accepted.
	wants []string
	text  string
	// branches are the faults under each of the nearest branches of a union.
	branches [][]fault
}

type faultKind uint8

const (
	other    faultKind = iota
	mistyped           // not of a wanted type
	unlisted           // not a wanted value
	missing
	forbidden // where the schema is false
	unknown
)

// explain turns the library's tree of errors into faults.
func explain(e *jsonschema.ValidationError) (faults []fault) {
	at := e.InstanceLocation
	members := func(names []string, kind faultKind, text string) []fault {
		for _, name := range names {
			faults = append(faults, fault{path: append(slices.Clip(at), name), kind: kind, text: text})
		}
		return faults
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			faults = append(faults, explain(cause)...)
		}
		return faults
	case *kind.AnyOf:
		return explainUnion(e)
	case *kind.Required:
		return members(k.Missing, missing, "is required")
	case *kind.DependentRequired:
		return members(k.Missing, missing, "is required when "+k.Prop+" is given")
	case *kind.AdditionalProperties:
		return members(k.Properties, unknown, "")
	case *kind.PropertyNames:
		reason := "is not accepted"
		if causes := sorted(explain(e.Causes[0])); len(causes) > 0 {
			reason = causes[0].phrase(0)
		}
		return []fault{{path: at, text: fmt.Sprintf("has the name %q, which %s", clip(k.Property, maxToken), reason)}}
	case *kind.FalseSchema:
		return []fault{{path: at, kind: forbidden}}
	case *kind.Type:
		f := fault{path: at, kind: mistyped}
		for _, name := range k.Want {
			f.wants = append(f.wants, article(name))
		}
		return []fault{f}
	case *kind.Const:
		return []fault{{path: at, kind: unlisted, wants: literals(k.Want)}}
	case *kind.Enum:
		return []fault{{path: at, kind: unlisted, wants: literals(k.Want...)}}
	}
	return []fault{{path: at, text: constraintText(e.ErrorKind)}}
}

func constraintText(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Format:
		return "must be " + k.Want
	case *kind.Pattern:
		return "must match the pattern " + clip(k.Want, 300)
	case *kind.MinLength:
		return "must have at least " + counted(k.Want, "character")
	case *kind.MaxLength:
		return "must have at most " + counted(k.Want, "character")
	case *kind.MinItems:
		return "must have at least " + counted(k.Want, "item")
	case *kind.MaxItems:
		return "must have at most " + counted(k.Want, "item")
	case *kind.MinProperties:
		return "must have at least " + counted(k.Want, "field")
	case *kind.MaxProperties:
		return "must have at most " + counted(k.Want, "field")
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.UniqueItems:
		return fmt.Sprintf("must not repeat an item; items %d and %d are equal", k.Duplicates[0], k.Duplicates[1])
	case *kind.Contains:
		return `must have an item that fits its schema's "contains"`
	case *kind.MinContains:
		return "must have at least " + counted(k.Want, "item") + ` fitting its schema's "contains"`
	case *kind.MaxContains:
		return "must have at most " + counted(k.Want, "item") + ` fitting its schema's "contains"`
	case *kind.Not:
		return `has a form that its schema's "not" rules out`
	}
	return "does not fit its schema"
}

// explainUnion reports on the branch that the caller most likely meant.
func explainUnion(e *jsonschema.ValidationError) []fault {
	at := e.InstanceLocation
	var offered []fault // by branches that are for another kind of value altogether
	var near [][]fault
	for _, cause := range e.Causes {
		faults := sorted(explain(cause))
		i := slices.IndexFunc(faults, func(f fault) bool { return len(f.path) == len(at) && (f.isChoice() || f.kind == forbidden) })
		if i >= 0 {
			offered = append(offered, faults[i])
		} else {
			near = append(near, faults)
		}
	}
	if len(near) == 0 {
		return []fault{mergeChoices(offered)}
	}

	// A member with the wrong constant marks a branch that was not meant.
	isTag := func(f fault) bool { return f.kind == unlisted && len(f.path) == len(at)+1 }
	without := func(mark func(fault) bool) [][]fault {
		return slices.DeleteFunc(slices.Clone(near), func(faults []fault) bool { return slices.ContainsFunc(faults, mark) })
	}
	if meant := without(isTag); len(meant) > 0 {
		near = meant
	} else if len(near) > 1 {
		for _, tag := range near[0] {
			tags := slices.DeleteFunc(slices.Concat(near...), func(f fault) bool { return !isTag(f) || !slices.Equal(f.path, tag.path) })
			if len(tags) >= len(near) {
				return []fault{mergeChoices(tags)}
			}
		}
	}
	// So does a missing member, if another branch has all that it requires.
	if meant := without(func(f fault) bool { return f.kind == missing && len(f.path) == len(at)+1 }); len(meant) > 0 {
		near = meant
	}
	slices.SortStableFunc(near, func(a, b []fault) int { return len(a) - len(b) })
	if len(near) == 1 || len(near[0]) < len(near[1]) && near[0][0].kind != missing {
		return near[0]
	}
	if !slices.ContainsFunc(near, func(faults []fault) bool { return !slices.EqualFunc(faults, near[0], fault.equal) }) {
		return near[0]
	}
	return []fault{{path: at, branches: near}}
}

// mergeChoices merges faults at one path that each offer some types or values.
func mergeChoices(faults []fault) fault {
	merged := fault{path: faults[0].path, kind: forbidden}
	for _, f := range faults {
		if f.isChoice() && merged.kind != unlisted {
			merged.kind = f.kind
		}
		for _, want := range f.wants {
			if len(merged.wants) <= maxChoices*10 && !slices.Contains(merged.wants, want) {
				merged.wants = append(merged.wants, want)
			}
		}
	}
	return merged
}

func (f fault) isChoice() bool { return f.kind == mistyped || f.kind == unlisted }

func (f fault) equal(g fault) bool {
	return slices.Equal(f.path, g.path) && f.kind == g.kind && f.text == g.text && slices.Equal(f.wants, g.wants) && f.branches == nil && g.branches == nil
}

// literals writes values as JSON. Past what a message shows, one more is enough.
func literals(values ...any) []string {
	values = values[:min(len(values), maxChoices+1)]
	texts := make([]string, len(values))
	for i, value := range values {
		text, _ := jsontree.Marshal(value) // It was decoded from JSON.
		texts[i] = clip(string(text), 100)
	}
	return texts
}

func article(typeName string) string {
	switch typeName {
	case "null":
		return typeName
	case "object", "array", "integer":
		return "an " + typeName
	}
	return "a " + typeName
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}
