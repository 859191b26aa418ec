package web

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// rowsSetting edits a map, with a row for each entry.
func rowsSetting[V any](path, label string, field *map[string]V, show func(V) string, read func(string) (V, error)) setting {
	s := setting{control: control{Name: path, Label: label}, Widget: "rows", RowPrefix: "entry"}
	stored, storedNames := *field, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		s.Rows, storedNames[asSent("input", name)] = append(s.Rows, namedValue{name, show(stored[name])}), name
	}
	s.setRows = func(typed []namedValue) (err error) {
		*field = map[string]V{}
		for _, row := range typed {
			if name, ok := storedNames[row.Name]; ok && untouched("textarea", show(stored[name]), row.Value) {
				(*field)[name] = stored[name]
			} else if (*field)[row.Name], err = read(row.Value); err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

func textRowsSetting(path, label string, field *map[string]string) setting {
	return rowsSetting(path, label, field, func(text string) string { return text }, func(typed string) (string, error) { return typed, nil })
}

// claimsSetting is for the custom claims that a key has, and those that a policy asks for.
func claimsSetting(field *map[string]access.Values) setting {
	return rowsSetting("claims", "Custom claims", field,
		func(values access.Values) string { return byCommas.show(values) },
		func(typed string) (access.Values, error) { return byCommas.read(typed) })
}

// claimSettings are the controls of all that a caller claims.
func claimSettings(c *access.Claims) []setting {
	return []setting{
		listSetting("roles", "Roles", &c.Roles), listSetting("groups", "Groups", &c.Groups), scopesSetting(&c.Scopes),
		claimsSetting(&c.Custom),
	}
}

// A namedValue is a row of the template "setting-rows".
type namedValue struct{ Name, Value string }

// namedValues returns a setting's rows that are not blank.
func (v *visit) namedValues(s *setting, problems *problem.List) (rows []namedValue) {
	path, names, values := s.Name, v.r.PostForm[s.RowPrefix+"-name"], v.r.PostForm[s.RowPrefix+"-value"]
	seen := map[string]bool{}
	for i := range min(len(names), len(values)) {
		row := namedValue{strings.TrimSpace(names[i]), strings.TrimSpace(strings.ReplaceAll(values[i], "\r\n", "\n"))}
		switch {
		case row == namedValue{}:
			continue
		case row.Name == "":
			problems.Addf(path, "the value %.40q needs a name", row.Value)
		case seen[row.Name]:
			problems.Addf(path, "%.40q is there twice; keep one row", row.Name)
		}
		seen[row.Name] = true
		rows = append(rows, row)
	}
	return rows
}
