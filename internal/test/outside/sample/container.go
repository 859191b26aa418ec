package sample

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// object makes an object of the chosen schemas, and drops the optional fields that all refuses.
func (g *generator) object(chosen, all schemas, depth int) (any, error) {
	var required, optional []string
	least := 0
	for _, s := range chosen {
		required = append(required, s.Required...)
		optional = slices.AppendSeq(optional, maps.Keys(s.Properties))
		least = max(least, orElse(s.MinProperties, 0))
	}
	slices.Sort(optional)
	optional = slices.Compact(optional)
	optional = append(optional, g.freeNames(chosen, least-len(optional))...)
	g.Shuffle(len(optional), func(i, j int) { optional[i], optional[j] = optional[j], optional[i] })

	object := map[string]any{}
	for i := 0; i < len(required); i++ {
		name := required[i]
		if _, done := object[name]; done {
			continue
		}
		value, err := g.value(chosen.field(name), depth+1)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		object[name] = value
		for _, s := range chosen {
			required = append(required, s.DependentRequired[name]...)
		}
	}

	full := maps.Clone(object)
	var added []string
	for _, name := range optional {
		if _, done := full[name]; done || len(full) >= least && !g.wantsOptional(depth) {
			continue
		}
		if value, err := g.value(chosen.field(name), depth+1); err == nil {
			full[name], added = value, append(added, name)
		}
	}
	if all.validate(full) == nil {
		return full, nil
	}
	// Some fields exclude each other.
	for _, name := range added {
		object[name] = full[name]
		if len(object) > least && all.validate(object) != nil {
			delete(object, name)
		}
	}
	return object, nil
}

// freeNames invents at least n names, and one for each kind of field that a map allows.
func (g *generator) freeNames(chosen schemas, n int) []string {
	var names []string
	var rules schemas
	for _, s := range chosen {
		if _, isMap := s.AdditionalProperties.(*jsonschema.Schema); isMap {
			n = max(n, 1)
		}
		if s.PropertyNames != nil {
			rules = append(rules, s.PropertyNames)
		}
		var patterns []string
		for pattern := range s.PatternProperties {
			patterns = append(patterns, pattern.String())
		}
		slices.Sort(patterns)
		for _, pattern := range patterns {
			if name, err := g.matching(pattern, 1); err == nil {
				names = append(names, name)
			}
		}
	}
	for range n {
		if rules == nil {
			names = append(names, g.letters(6))
			continue
		}
		value, err := g.value(rules, maxDepth)
		if name, ok := value.(string); ok && err == nil {
			names = append(names, name)
		}
	}
	return names
}

// field returns the schemas of an object's field.
func (all schemas) field(name string) schemas {
	var found schemas
	for _, s := range all {
		before := len(found)
		if declared, ok := s.Properties[name]; ok {
			found = append(found, declared)
		}
		for pattern, matched := range s.PatternProperties {
			if pattern.MatchString(name) {
				found = append(found, matched)
			}
		}
		if other, ok := s.AdditionalProperties.(*jsonschema.Schema); ok && len(found) == before {
			found = append(found, other)
		}
	}
	return found
}

func (g *generator) array(chosen schemas, depth int) (any, error) {
	least, most, want, unique := 0, math.MaxInt, 0, false
	if g.wantsOptional(depth) {
		want = 1
		if depth <= 2 {
			want = 2 // It takes two to show a separator.
		}
	}
	for _, s := range chosen {
		least = max(least, orElse(s.MinItems, 0))
		most = min(most, orElse(s.MaxItems, most))
		unique = unique || s.UniqueItems
		if s.Contains != nil {
			least = max(least, orElse(s.MinContains, 1))
		}
		if want > 0 {
			want = max(want, len(s.PrefixItems))
		}
	}
	want = min(max(want, least), most)

	array := []any{}
	for repeats := 0; len(array) < want && repeats < attempts*want; {
		item, err := g.value(chosen.item(len(array)), depth+1)
		switch {
		case err != nil && len(array) < least:
			return nil, fmt.Errorf("item %d: %w", len(array), err)
		case err != nil:
			want = len(array)
		case unique && slices.ContainsFunc(array, func(other any) bool { return reflect.DeepEqual(item, other) }):
			repeats++
		default:
			array = append(array, item)
		}
	}
	return array, nil
}

// item returns the schemas of an array's item.
func (all schemas) item(i int) schemas {
	var found schemas
	for _, s := range all {
		if i < len(s.PrefixItems) {
			found = append(found, s.PrefixItems[i])
		} else if s.Items2020 != nil {
			found = append(found, s.Items2020)
		}
		if s.Contains != nil && i < orElse(s.MinContains, 1) {
			found = append(found, s.Contains)
		}
	}
	return found
}

func orElse(bound *int, otherwise int) int {
	if bound == nil {
		return otherwise
	}
	return *bound
}
