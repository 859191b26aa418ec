package publish

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// HiddenNames returns the names that a mapping hides after a save: those that are given, and
// those that are stored and not shown. They are sorted, and each is there once.
func HiddenNames(given mapping.Mapping, stored []string) (hide []string) {
	if given.Hide != nil && len(given.Hide) == 0 {
		return nil
	}
	for _, name := range slices.Concat(given.Hide, without(stored, given.Show)) {
		if name = strings.TrimSpace(name); len(without([]string{name}, hide)) > 0 {
			hide = append(hide, name)
		}
	}
	slices.Sort(hide)
	return hide
}

// without returns the names that others lacks, in any case.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(name, strings.TrimSpace(other)) })
	})
}

// unmatchedNames warns of each hidden name that no response is described as having.
func (l *Library) unmatchedNames(endpoints []mapping.Endpoint, hide []string) (warnings []mapping.Warning) {
	if len(hide) == 0 {
		return nil
	}
	described := slices.Sorted(maps.Keys(l.shapes.ResponseNames(endpoints...)))
	for _, name := range hide {
		if slices.ContainsFunc(described, l.shapes.HiddenNames([]string{name}).Has) {
			continue
		}
		hint := names.Suggest(name, described)
		if strings.ContainsAny(name, ".[*, ") {
			hint = "; give each field's own name by itself, with no path and no pattern."
		} else if hint == "" {
			hint = ". It is hidden wherever it appears."
		}
		warnings = append(warnings, mapping.Warning{Kind: mapping.NameUnmatched, Message: fmt.Sprintf("No described response has the hidden field %q%s", name, hint)})
	}
	return warnings
}

// overruledRules warns of the rules that would show a field whose name the mapping hides.
func overruledRules(key string, rules mapping.Rules, hide []string) []mapping.Warning {
	w, hidden := warner{key: key}, fieldmap.NewHiddenNames(hide)
	isHidden := func(path string) bool { return slices.ContainsFunc(fieldmap.Names(path), hidden.Has) }
	overruled := where(rules, func(request bool, path string, rule mapping.Field) bool {
		return !request && !rule.Hide && isHidden(path)
	})
	for _, path := range append(slices.Clone(rules.Keep), rules.Provenance.LastUpdated, rules.Provenance.Next.Field) {
		if isHidden(path) {
			overruled = append(overruled, "response."+path)
		}
	}
	w.addList(mapping.RulesOverruled, "does not show %s, whatever its rules say, because the mapping hides that name everywhere.", overruled)
	return w.warnings
}

// losesHiddenField reports whether an endpoint has fewer fields with a hidden name than
// its predecessor had. The API may have given one another name.
func (u *update) losesHiddenField(from string, e *mapping.Endpoint) bool {
	before := u.before.Endpoint(from)
	if len(u.hide) == 0 || u.now == u.before || before == nil {
		return false
	}
	count := func(l *Library, e *mapping.Endpoint) (n int) {
		hidden := l.shapes.HiddenNames(u.hide)
		for name, declarations := range l.shapes.ResponseNames(*e) {
			if hidden.Has(name) {
				n += declarations
			}
		}
		return n
	}
	return count(u.now, e) < count(u.before, before)
}

// hideWarnings is [SaveWarnings] for the names that a mapping hides.
func hideWarnings(given, before, after mapping.Mapping) (warnings []mapping.Warning) {
	if unstated := without(after.Hide, given.Hide); len(unstated) > 0 {
		warnings = append(warnings, mapping.Warning{Kind: mapping.RulesUnstated, Message: fmt.Sprintf(
			"Every response still hides %s, which hide does not list. List it there, or under show.", abridged(unstated))})
	}
	if shown := without(before.Hide, after.Hide); len(shown) > 0 {
		warnings = append(warnings, mapping.Warning{Kind: mapping.FieldsShown, Message: fmt.Sprintf("Responses now show what was hidden: %s.", abridged(shown))})
	}
	return warnings
}

// ShownNames lists what one list of hidden names has and another lacks.
func ShownNames(was, is []string) []string { return without(was, is) }
