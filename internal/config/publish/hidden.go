package publish

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// keepHidden returns the given rules, and whatever the stored ones hide and the given
// ones do not mention. So a field is never shown by leaving its rule out.
func keepHidden(given, stored mapping.Rules, aliases map[string]string) mapping.Rules {
	var kept []string
	for _, path := range given.Keep {
		if !slices.Contains(stored.Keep, path) {
			kept = append(kept, path)
		}
	}
	given.Request = keepHiddenFields(given.Request, stored.Request, nil, aliases)
	given.Response = keepHiddenFields(given.Response, stored.Response, kept, nil)
	switch {
	case given.Keep == nil:
		given.Keep = stored.Keep
	case len(given.Keep) == 0:
		given.Keep = nil
	}
	given.Gone = stored.Gone
	return given
}

// keepHiddenFields is keepHidden for one side. Kept are the paths that are newly listed to be kept.
func keepHiddenFields(given, stored map[string]mapping.Field, kept []string, aliases map[string]string) map[string]mapping.Field {
	stated, had := byCanonicalPath(given, aliases), byCanonicalPath(stored, aliases)
	// A new rule inside a withheld field opens it. What else it holds is then withheld one by one.
	opened := map[string]bool{}
	open := func(id string) {
		for end := strings.LastIndexByte(id, '.'); end >= 0; end = strings.LastIndexByte(id[:end], '.') {
			opened[id[:end]] = true
		}
	}
	for id, rule := range stated {
		if _, old := had[id]; !old && !rule.Withheld {
			open(id)
		}
	}
	for _, path := range kept {
		id := canonicalPath(path, nil)
		open(id)
		stated[id], opened[id] = mapping.Field{}, true
	}

	fields := map[string]mapping.Field{}
	maps.Copy(fields, given)
	for path, rule := range stored {
		if _, hasRule := stated[canonicalPath(path, aliases)]; rule.Conceals() && !hasRule {
			fields[path] = rule
		}
	}
	for path, rule := range fields {
		rule.Withheld = rule.Withheld && rule.Hide
		if fields[path] = rule; rule.Withheld && opened[canonicalPath(path, aliases)] {
			delete(fields, path)
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return fields
}

// canonicalPath returns one spelling for all the paths of a field.
func canonicalPath(path string, aliases map[string]string) string {
	id := strings.Join(fieldmap.Names(path), ".")
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		if below, ok := strings.CutPrefix(path, aliases[alias]); ok && aliases[alias] != "" && (below == "" || below[0] == '.' || below[0] == '[') {
			return alias + strings.ReplaceAll(below, "[]", "")
		}
	}
	return id
}

func byCanonicalPath(fields map[string]mapping.Field, aliases map[string]string) map[string]mapping.Field {
	byPath := make(map[string]mapping.Field, len(fields))
	for path, rule := range fields {
		byPath[canonicalPath(path, aliases)] = rule
	}
	return byPath
}

// aliasesOf returns an endpoint's aliases, but for those whose original names mean other arguments.
func aliasesOf(e *mapping.Endpoint) map[string]string {
	if e == nil {
		return nil
	}
	aliases := maps.Clone(e.Aliases)
	maps.DeleteFunc(aliases, func(_, original string) bool { return hasArgument(e, original) })
	return aliases
}

// conceals reports whether rules keep anything from a model.
func conceals(r mapping.Rules) bool {
	return len(r.Keep) > 0 || anyField(r.Request, mapping.Field.Conceals) || anyField(r.Response, mapping.Field.Conceals)
}

func anyField(fields map[string]mapping.Field, test func(mapping.Field) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(fields)), test)
}

// paths returns every source path that rules name.
func paths(r mapping.Rules) []string {
	all := slices.Concat(slices.Collect(maps.Keys(r.Request)), slices.Collect(maps.Keys(r.Response)), r.Keep, fieldmap.ProvenancePaths(r.Provenance))
	return slices.DeleteFunc(append(all, r.Provenance.Next.Argument), func(path string) bool { return path == "" })
}
