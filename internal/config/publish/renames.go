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

// A lineage says which earlier endpoints those of an API descend from.
type lineage struct {
	// operations are the method and path that each earlier key had.
	operations map[string]string
	// forebears are by present key: the endpoint of that key, and any with its operation.
	forebears map[string][]forebear
	// renames are those of this republish.
	renames []mapping.Rename
}

type forebear struct {
	key string
	// arguments holds the present names of the path variables that had others.
	arguments map[string]string
}

var pathVariable = regexp.MustCompile(`\{[^{}]*\}`)

func operationOf(s source.Source) string {
	method, path := s.Operation()
	return method + " " + path
}

// unnamed returns what stays the same of an operation when it is only spelled differently.
func unnamed(operation string) string {
	if !strings.Contains(operation, " /") {
		return operation // In a SOAP element, the braces hold a namespace.
	}
	return strings.TrimSuffix(pathVariable.ReplaceAllLiteralString(operation, "{}"), "/")
}

// trace finds the forebears of each endpoint. Stored are the rules of the previous version.
func trace(now, before *Library, published []mapping.Listing, stored map[string]mapping.Rules) lineage {
	l := lineage{operations: map[string]string{}, forebears: map[string][]forebear{}}
	keys := map[string][]string{}
	note := func(key, operation string) {
		if _, path, _ := strings.Cut(operation, " "); operation != "" && l.operations[key] == "" {
			if l.operations[key] = operation; path != "" {
				keys[unnamed(operation)] = append(keys[unnamed(operation)], key)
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
	for _, key := range slices.Sorted(maps.Keys(now.endpoints)) {
		s := now.Source(now.endpoints[key])
		own, earlier := l.operations[key], []string(nil)
		if own != "" {
			earlier = []string{key}
		}
		if operation := unnamed(operationOf(s)); unnamed(own) != operation {
			earlier = append(earlier, keys[operation]...)
		}
		for i, from := range earlier {
			f := forebear{from, before.renamedVariables(from, l.operations[from], s)}
			l.forebears[key] = append(l.forebears[key], f)
			if i > 0 || from != key && (now.Endpoint(from) != nil || succeeded[from]) {
				continue // Its rules have another heir, so this one only hides what they hide.
			}
			if succeeded[from] = true; from != key {
				l.renames = append(l.renames, mapping.Rename{Endpoint: key, From: from})
			}
			for _, name := range slices.Sorted(maps.Keys(f.arguments)) {
				l.renames = append(l.renames, mapping.Rename{Endpoint: key, Argument: f.arguments[name], From: name})
			}
		}
	}
	return l
}

// renamedVariables pairs the path variables of an operation, which the library may
// have under the key, with those of its successor, by their places.
func (l *Library) renamedVariables(key, operation string, successor source.Source) map[string]string {
	present := successor.PathArguments()
	if len(present) == 0 || unnamed(operation) != unnamed(operationOf(successor)) {
		return nil
	}
	var former map[string]string
	was := l.Endpoint(key)
	if was != nil {
		former = l.Source(was).PathArguments()
	}
	argument := func(arguments map[string]string, variable string) string {
		name := strings.Trim(variable, "{}")
		return cmp.Or(arguments[name], name)
	}
	renamed, earlier := map[string]string{}, pathVariable.FindAllString(operation, -1)
	for i, variable := range pathVariable.FindAllString(operationOf(successor), len(earlier)) {
		if from, to := argument(former, earlier[i]), argument(present, variable); from != to {
			renamed[from] = to
			if original := strings.Trim(earlier[i], "{}"); was != nil && !takes(was, original) {
				renamed[original] = to // A rule may have either name.
			}
		}
	}
	return renamed
}

// takes reports whether an endpoint has an argument of the name.
func takes(e *mapping.Endpoint, name string) bool {
	var input struct{ Properties map[string]json.RawMessage }
	return json.Unmarshal(e.Input, &input) == nil && input.Properties[name] != nil
}

// remember returns the earlier renames brought up to date, and then the latest.
// It leaves out those whose former names are in use again.
func remember(earlier, latest []mapping.Rename, now *Library) []mapping.Rename {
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
		return e != nil && takes(e, r.From)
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

// renamed returns rules under the present keys and names of path variables.
func renamed(endpoints map[string]mapping.Rules, renames []mapping.Rename) map[string]mapping.Rules {
	out := map[string]mapping.Rules{}
	maps.Copy(out, endpoints)
	for _, r := range renames {
		if former, ok := out[r.From]; ok && r.Argument == "" {
			if present, both := out[r.Endpoint]; both {
				former = carry(present, former, nil)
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
