package validate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A fault is one thing wrong with one value.
type fault struct {
	path []token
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

// explainUnion reports on the branch that the caller most likely meant, given the faults of each.
func explainUnion(at []token, branches [][]fault) []fault {
	var offered []fault // by branches that are for another kind of value altogether
	var near [][]fault
	for _, branch := range branches {
		faults := sorted(branch)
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
func literals(values []json.RawMessage) []string {
	values = values[:min(len(values), maxChoices+1)]
	texts := make([]string, len(values))
	for i, raw := range values {
		var value any
		d := json.NewDecoder(bytes.NewReader(raw))
		d.UseNumber()
		_ = d.Decode(&value) // Compile has read it.
		text, _ := jsontree.Marshal(value)
		texts[i] = clip(string(text), 100)
	}
	return texts
}

// wantedTypes names types, the simplest first.
func wantedTypes(types schema.Types) (wants []string) {
	given := types.Names()
	for _, name := range [...]string{"null", "boolean", "number", "integer", "string", "array", "object"} {
		if slices.Contains(given, name) {
			wants = append(wants, article(name))
		}
	}
	return wants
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
