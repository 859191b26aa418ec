package publish

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// matches pairs the endpoints of an API with those of its previous version.
type matches struct {
	// operations are the method and path that each earlier key had.
	operations map[string]string
	// predecessors are by present key: the endpoint of that key, and any with its operation.
	predecessors map[string][]predecessor
	// renames are those of this republish.
	renames []mapping.Rename
}

// A predecessor is an endpoint of the previous version whose rules a present one takes over.
type predecessor struct {
	key string
	// arguments holds the present names of the path variables that had others.
	arguments map[string]string
}

var pathVariable = regexp.MustCompile(`\{[^{}]*\}`)

func operationOf(s source.Source) string {
	method, path := s.Operation()
	return method + " " + path
}

// normalized returns what stays the same of an operation when it is only spelled differently.
func normalized(operation string) string {
	if !strings.Contains(operation, " /") {
		return operation // In a SOAP element, the braces hold a namespace.
	}
	return strings.TrimSuffix(pathVariable.ReplaceAllLiteralString(operation, "{}"), "/")
}

// matchEndpoints finds the predecessors of each endpoint. Stored are the rules of the previous version.
func matchEndpoints(now, before *Library, published []mapping.Listing, stored map[string]mapping.Rules) matches {
	m := matches{operations: map[string]string{}, predecessors: map[string][]predecessor{}}
	keys := map[string][]string{}
	note := func(key, operation string) {
		if _, path, _ := strings.Cut(operation, " "); operation != "" && m.operations[key] == "" {
			if m.operations[key] = operation; path != "" {
				keys[normalized(operation)] = append(keys[normalized(operation)], key)
			}
		}
	}
	for _, listing := range published {
		note(listing.Key, listing.Method+" "+listing.Path)
	}
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		note(key, stored[key].Gone.Operation)
	}

	succeeded := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(now.places)) {
		s := now.Source(now.Endpoint(key))
		own, earlier := m.operations[key], []string(nil)
		if own != "" {
			earlier = []string{key}
		}
		if operation := normalized(operationOf(s)); normalized(own) != operation {
			earlier = append(earlier, keys[operation]...)
		}
		for i, from := range earlier {
			f := predecessor{from, before.renamedVariables(from, m.operations[from], s)}
			m.predecessors[key] = append(m.predecessors[key], f)
			if i > 0 || from != key && (now.Endpoint(from) != nil || succeeded[from]) {
				continue // Its rules go to another endpoint, so this one only hides what they hide.
			}
			if succeeded[from] = true; from != key {
				m.renames = append(m.renames, mapping.Rename{Endpoint: key, From: from})
			}
			for _, name := range slices.Sorted(maps.Keys(f.arguments)) {
				m.renames = append(m.renames, mapping.Rename{Endpoint: key, Argument: f.arguments[name], From: name})
			}
		}
	}
	return m
}

// renamedVariables pairs the path variables of an operation, which the library may
// have under the key, with those of its successor, by their places.
func (l *Library) renamedVariables(key, operation string, successor source.Source) map[string]string {
	present := successor.PathArguments()
	if len(present) == 0 || normalized(operation) != normalized(operationOf(successor)) {
		return nil
	}
	var former map[string]string
	was := l.Endpoint(key)
	if was != nil {
		former = l.Source(was).PathArguments()
	}
	argument := func(arguments map[string]string, variable string) string {
		name := strings.Trim(variable, "{}")
		return cmp.Or(arguments[name], arguments[strings.TrimPrefix(name, "+")], name)
	}
	renamed, earlier := map[string]string{}, pathVariable.FindAllString(operation, -1)
	for i, variable := range pathVariable.FindAllString(operationOf(successor), len(earlier)) {
		if from, to := argument(former, earlier[i]), argument(present, variable); from != to {
			renamed[from] = to
			if original := strings.Trim(earlier[i], "{}"); was != nil && !hasArgument(was, original) {
				renamed[original] = to // A rule may have either name.
			}
		}
	}
	return renamed
}

// hasArgument reports whether an endpoint has an argument of the name.
func hasArgument(e *mapping.Endpoint, name string) bool {
	var input struct{ Properties map[string]json.RawMessage }
	return json.Unmarshal(e.Input, &input) == nil && input.Properties[name] != nil
}

// mergeRenames returns the earlier renames brought up to date, and then the latest.
// It leaves out those whose former names are in use again.
func mergeRenames(earlier, latest []mapping.Rename, now *Library) []mapping.Rename {
	all := slices.Clone(earlier)
	for i, r := range all {
		if j := slices.IndexFunc(latest, func(n mapping.Rename) bool { return n.Argument == "" && n.From == r.Endpoint }); j >= 0 {
			r.Endpoint = latest[j].Endpoint
		}
		if to := argumentRenames(latest, r.Endpoint)[r.Argument]; to != "" {
			r.Argument = to
		}
		all[i] = r
	}
	return slices.DeleteFunc(append(all, latest...), func(r mapping.Rename) bool {
		if r.Argument == "" {
			return now.Endpoint(r.From) != nil
		}
		e := now.Endpoint(r.Endpoint)
		return e != nil && hasArgument(e, r.From)
	})
}

func argumentRenames(renames []mapping.Rename, key string) map[string]string {
	arguments := map[string]string{}
	for _, r := range renames {
		if r.Endpoint == key && r.Argument != "" {
			arguments[r.From] = r.Argument
		}
	}
	return arguments
}

// Renamed returns rules under the present keys and names of path variables.
func Renamed(endpoints map[string]mapping.Rules, renames []mapping.Rename) map[string]mapping.Rules {
	out := map[string]mapping.Rules{}
	maps.Copy(out, endpoints)
	for _, r := range renames {
		if former, ok := out[r.From]; ok && r.Argument == "" {
			if present, both := out[r.Endpoint]; both {
				former = keepHidden(present, former, nil)
			}
			out[r.Endpoint] = former
			delete(out, r.From)
		}
	}
	for key, rules := range out {
		out[key] = withArguments(rules, argumentRenames(renames, key))
	}
	return out
}

// withArguments moves rules to their arguments' present names, unless those have rules already.
func withArguments(rules mapping.Rules, present map[string]string) mapping.Rules {
	if len(present) == 0 || len(rules.Request) == 0 {
		return rules
	}
	moved := make(map[string]mapping.Field, len(rules.Request))
	for path, rule := range rules.Request {
		if _, taken := rules.Request[present[path]]; present[path] != "" && (!taken || present[present[path]] != "") {
			path = present[path]
		}
		moved[path] = rule
	}
	rules.Request = moved
	return rules
}
