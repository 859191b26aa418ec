package publish

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A warner gathers the warnings about one endpoint.
type warner struct {
	key      string
	warnings []mapping.Warning
}

func (w *warner) addf(kind mapping.WarningKind, format string, args ...any) {
	w.warnings = append(w.warnings, mapping.Warning{Kind: kind, Endpoint: w.key, Message: fmt.Sprintf("Endpoint %q ", w.key) + fmt.Sprintf(format, args...)})
}

// addList warns of some fields, if there are any.
func (w *warner) addList(kind mapping.WarningKind, format string, fields []string) {
	if len(fields) > 0 {
		w.addf(kind, format, abridged(fields))
	}
}

// abridged lists the first of some names, in order.
func abridged(names []string) string {
	const named = 20
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if more := len(names) - named; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:named], ", "), more)
	}
	return strings.Join(names, ", ")
}

// where lists the rules that pass a test, as "response.ssn".
func where(rules mapping.Rules, test func(request bool, path string, rule mapping.Field) bool) (found []string) {
	for side, fields := range map[string]map[string]mapping.Field{"request": rules.Request, "response": rules.Response} {
		for path, rule := range fields {
			if test(side == "request", path, rule) {
				found = append(found, side+"."+path)
			}
		}
	}
	return found
}

func sideOf(rules mapping.Rules, request bool) map[string]mapping.Field {
	if request {
		return rules.Request
	}
	return rules.Response
}

// lastingWarnings returns the warnings that last as long as an endpoint's rules do.
func lastingWarnings(key string, rules mapping.Rules, mismatch shape.Mismatch) []mapping.Warning {
	w := warner{key: key}
	if rules.Gone.Operation != "" {
		w.addf(mapping.RulesGone, "is not in the description. Its rules wait for it, or for %s under another key.", rules.Gone.Operation)
		return w.warnings
	}
	w.addList(mapping.FieldsWithheld, "withholds %s, which a republish added. Give each a rule: hide: false shows it, and hide: true ends this warning.",
		where(rules, func(_ bool, path string, rule mapping.Field) bool {
			return rule.Withheld && !slices.Contains(rules.Gone.Fields, path)
		}))
	w.addList(mapping.RulesGone, "has rules for %s, which the description lacks. They stay in force.", rules.Gone.Fields)
	w.addList(mapping.PathsUnchecked, "has rules for %s, which could not be checked: the description lists no fields there. "+
		"They are in force, so compare them with a real response.", mismatch.Unchecked)
	if mismatch.Unsendable != nil {
		w.addf(mapping.EndpointBlocked, "is denied to everyone until its rules are mended: %v.", mismatch.Unsendable)
	}
	return w.warnings
}

// SaveWarnings returns the warnings about one save: what it left out and is hidden all
// the same, and what it shows. Saved is the mapping as it was given, and before and after as stored.
func SaveWarnings(saved, before, after mapping.Mapping) []mapping.Warning {
	warnings := hideWarnings(saved, before, after)
	given, earlier := Renamed(saved.Endpoints, after.Renames), Renamed(before.Endpoints, after.Renames)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(earlier)), maps.Keys(after.Endpoints))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		w, stated, was, is := warner{key: key}, given[key], earlier[key], after.Endpoints[key]
		unstated := where(is, func(request bool, path string, rule mapping.Field) bool {
			_, hasRule := sideOf(stated, request)[path]
			return rule.Conceals() && !rule.Withheld && !hasRule
		})
		w.addList(mapping.RulesUnstated, "still hides %s, though no rule for that is stated. State the rule, or show the field with hide: false.", unstated)
		if len(is.Keep) > 0 && stated.Keep == nil {
			w.addf(mapping.RulesUnstated, "still shows only the fields of its stored keep list. State the list, or end it with keep: [].")
		}

		w.addList(mapping.FieldsShown, "now shows what was hidden: %s.", Shown(was, is))
		warnings = append(warnings, w.warnings...)
	}
	return warnings
}

// Shown lists what one set of rules hid and another does not, as "response.ssn".
func Shown(was, is mapping.Rules) []string {
	hidden := map[bool]map[string]mapping.Field{true: byCanonicalPath(is.Request, nil), false: byCanonicalPath(is.Response, nil)}
	shown := where(was, func(request bool, path string, rule mapping.Field) bool {
		return rule.Conceals() && !hidden[request][canonicalPath(path, nil)].Conceals()
	})
	for _, path := range is.Keep {
		if len(was.Keep) > 0 && !slices.Contains(was.Keep, path) {
			shown = append(shown, "response."+path)
		}
	}
	if len(was.Keep) > 0 && len(is.Keep) == 0 {
		shown = append(shown, "the fields that its keep list left out")
	}
	for _, path := range quoted(is.Provenance) {
		if path != "" && !slices.Contains(quoted(was.Provenance), path) && hidesResponse(was, path) {
			shown = append(shown, "response."+path)
		}
	}
	slices.Sort(shown)
	return slices.Compact(shown)
}

// quoted returns the fields whose values a result's provenance gives, even if a rule hides them.
func quoted(p mapping.Provenance) []string { return []string{p.LastUpdated, p.Next.Field} }

// hidesResponse reports whether rules keep a field of the response from a model, by itself or with what holds it.
func hidesResponse(rules mapping.Rules, path string) bool {
	holds := func(outer string) bool { // A rule also hides a name that differs only in case.
		return strings.HasPrefix(strings.ToLower(canonicalPath(path, nil))+".", strings.ToLower(canonicalPath(outer, nil))+".")
	}
	hiding := where(rules, func(request bool, outer string, rule mapping.Field) bool {
		return !request && rule.Conceals() && holds(outer)
	})
	return len(hiding) > 0 || len(rules.Keep) > 0 && !slices.ContainsFunc(rules.Keep, holds)
}
