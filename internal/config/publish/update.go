package publish

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Version is a mapping as it is stored. The zero Version comes before the first.
type Version struct {
	mapping.Mapping
	// Description is its API. If that is nil, it counts as having shown no fields.
	Description *mapping.API
}

// An update works out the rules that a mapping has after a save, from those that are
// given and those of its previous version.
type update struct {
	now, before *Library
	previous    Version
	matches
	// earlier are the previous version's rules, and stored the same under the present names.
	earlier, stored map[string]mapping.Rules
	// given are those of the save under the present names, and rules what is to be in force.
	given, rules map[string]mapping.Rules
	allRenames   []mapping.Rename
	// hide are the names that the mapping is to hide.
	hide []string
	// goneNames is [update.hiddenByGone], worked out once.
	goneNames func() (request, response map[string]bool)
}

func newUpdate(kinds source.Kinds, given map[string]mapping.Rules, api *mapping.API, previous Version) *update {
	u := &update{now: NewLibrary(kinds, api), previous: previous, earlier: map[string]mapping.Rules{}, rules: map[string]mapping.Rules{}}
	switch previous.Description {
	case api:
		u.before = u.now
	case nil:
		u.before = NewLibrary(kinds, &mapping.API{})
	default:
		u.before = NewLibrary(kinds, previous.Description)
	}
	for key, rules := range Renamed(given, previous.Renames) {
		if rules.Gone.Operation != "" && !lists(previous.Publication, key) {
			u.earlier[key] = rules // They come from an export.
		}
	}
	maps.Copy(u.earlier, previous.Endpoints)
	u.matches = matchEndpoints(u.now, u.before, previous.Published, u.earlier)
	u.allRenames = mergeRenames(previous.Renames, u.renames, u.now)
	u.stored = Renamed(u.earlier, u.renames)
	u.given = Renamed(given, slices.Concat(u.allRenames, u.renames))

	for key, rules := range u.stored {
		if conceals(rules) {
			u.rules[key] = keepHidden(mapping.Rules{}, rules, nil)
		}
	}
	for key, rules := range u.given {
		u.rules[key] = keepHidden(rules, u.stored[key], aliasesOf(u.now.Endpoint(key)))
		if rules.Keep != nil && txn.Same(u.rules[key], mapping.Rules{}) {
			delete(u.rules, key) // All that they said was to end the list.
		}
	}
	for key, predecessors := range u.predecessors {
		for _, f := range predecessors {
			if f.key != key && !slices.Contains(u.renames, mapping.Rename{Endpoint: key, From: f.key}) {
				u.inherit(key, withArguments(u.earlier[f.key], f.arguments))
			}
		}
	}
	u.tieHints()
	u.goneNames = sync.OnceValues(u.hiddenByGone)
	return u
}

// inherit makes an endpoint hide what the rules of another hid of the same operation.
// Only a rule that this save changes can say otherwise.
func (u *update) inherit(key string, from mapping.Rules) {
	if !conceals(from) {
		return
	}
	overruled := func(fields, stored, inherited map[string]mapping.Field) map[string]mapping.Field {
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(path string, rule mapping.Field) bool {
			was, had := stored[path]
			return inherited[path].Conceals() && !rule.Conceals() && had && txn.Same(rule, was)
		})
		return fields
	}
	rules, stored := u.rules[key], u.stored[key]
	rules.Request, rules.Response = overruled(rules.Request, stored.Request, from.Request), overruled(rules.Response, stored.Response, from.Response)
	u.rules[key], u.stored[key] = keepHidden(rules, from, nil), keepHidden(stored, from, nil)
}

// Unchanged reports whether saving rules over the API that a mapping has would leave it as it is.
func Unchanged(kinds source.Kinds, rules map[string]mapping.Rules, stored Version) bool {
	alike := func(a, b map[string]mapping.Rules) bool { return maps.EqualFunc(a, b, txn.Same) }
	return alike(rules, stored.Endpoints) || alike(newUpdate(kinds, rules, stored.Description, stored).rules, stored.Endpoints)
}

// finalRules returns the rules that an endpoint is published with, and their warnings.
func (u *update) finalRules(e *mapping.Endpoint) (mapping.Rules, []mapping.Warning, error) {
	rules, withholdErr := u.withholdAdded(e)
	rules.Gone.Fields = u.onceDescribed(e.Key)
	mismatch, err := u.now.check(*e, rules)
	rules.Gone.Fields = nil
	var problems problem.List
	for _, missing := range mismatch.Missing {
		if rules.Gone.Fields = append(rules.Gone.Fields, missing.Path); !u.allowsMissing(e.Key, missing, rules) {
			problems.Add(missing.Where, missing.Err)
		}
	}
	rules.Gone.Fields = slices.Compact(slices.Sorted(slices.Values(rules.Gone.Fields)))
	problems.Add("", cmp.Or(err, withholdErr))
	return rules, append(lastingWarnings(e.Key, rules, mismatch), overruledRules(e.Key, rules, u.hide)...), problems.Err()
}

// withholdAdded returns an endpoint's rules, with those that withhold what it has gained.
func (u *update) withholdAdded(e *mapping.Endpoint) (rules mapping.Rules, err error) {
	rules = u.rules[e.Key]
	rules.Gone = mapping.Gone{}
	f, ok := u.bestPredecessor(e.Key)
	if !ok {
		if request, response := u.goneNames(); len(request)+len(response) > 0 && u.previous.Digest != "" {
			return u.now.withholdByName(e, u.filledAsGone(e, rules), request, response)
		}
		return rules, nil
	}
	earlier, listed := u.earlier[f.key], lists(u.previous.Publication, f.key)
	hides := conceals(earlier) || conceals(rules) && listed || u.losesHiddenField(f.key, e)
	if !hides || u.now == u.before && listed && !dropsWithheld(rules, earlier) {
		return rules, nil
	}
	return u.now.withhold(e, rules, u.shownBy(f.key, rules).withArguments(f.arguments))
}

// filledAsGone gives a new endpoint the fixed values and claims of those that the API
// lacks, wherever they fit. To withhold such a field would widen what a call reaches.
func (u *update) filledAsGone(e *mapping.Endpoint, rules mapping.Rules) mapping.Rules {
	for _, key := range slices.Sorted(maps.Keys(u.rules)) {
		for path, rule := range u.rules[key].Request {
			if _, ruled := rules.Request[path]; ruled || u.now.Endpoint(key) != nil || rule.FromClaim == "" && len(rule.Fixed) == 0 {
				continue
			}
			filled := rules
			filled.Request = map[string]mapping.Field{path: rule}
			if mismatch, err := u.now.check(*e, mapping.Rules{Request: filled.Request}); err == nil && len(mismatch.Missing) == 0 {
				maps.Copy(filled.Request, rules.Request)
				rules = filled
			}
		}
	}
	return rules
}

// hiddenByGone returns the names, in lower case, that the endpoints which the API lacks kept from a model.
func (u *update) hiddenByGone() (request, response map[string]bool) {
	request, response = map[string]bool{}, map[string]bool{}
	note := func(names map[string]bool, fields map[string]mapping.Field) {
		for path, rule := range fields {
			if rule.Conceals() {
				names[lastName(path)] = true
			}
		}
	}
	for key, rules := range u.rules {
		if u.now.Endpoint(key) != nil || !conceals(rules) {
			continue
		}
		note(request, rules.Request)
		note(response, rules.Response)
		if len(rules.Keep) > 0 {
			for _, name := range u.shownBy(key, rules).Unkept {
				response[name] = true
			}
		}
	}
	return request, response
}

// bestPredecessor returns the predecessor that tells which of an endpoint's fields are new. One
// that hid something goes first, and then one with the same operation.
func (u *update) bestPredecessor(key string) (predecessor, bool) {
	rank := func(f predecessor) (rank int) {
		if conceals(u.earlier[f.key]) {
			rank += 2
		}
		if normalized(u.operations[f.key]) == normalized(operationOf(u.now.Source(u.now.Endpoint(key)))) {
			rank++
		}
		return rank
	}
	if len(u.predecessors[key]) == 0 {
		return predecessor{}, false
	}
	return slices.MaxFunc(u.predecessors[key], func(a, b predecessor) int { return rank(a) - rank(b) }), true
}

// dropsWithheld reports whether rules leave out or replace one that withheld a field.
func dropsWithheld(rules, earlier mapping.Rules) bool {
	side := func(fields, earlier map[string]mapping.Field) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(earlier)), func(path string) bool { return earlier[path].Withheld && !fields[path].Withheld })
	}
	return side(rules.Request, earlier.Request) || side(rules.Response, earlier.Response)
}

// shownBy returns what an earlier endpoint showed, or would have under the present
// rules. A field that was withheld has never been shown, whatever its rule is now.
func (u *update) shownBy(key string, rules mapping.Rules) (s shown) {
	earlier, e := u.earlier[key], u.before.Endpoint(key)
	if e == nil || !lists(u.previous.Publication, key) {
		_ = json.Unmarshal(earlier.Gone.Outline, &s) // Without one, nothing was shown.
		return s
	}
	withWithheld := func(fields, earlier map[string]mapping.Field) map[string]mapping.Field {
		all := map[string]mapping.Field{}
		maps.Copy(all, fields)
		for path, rule := range earlier {
			if rule.Withheld {
				all[path] = rule
			}
		}
		return all
	}
	rules.Request, rules.Response = withWithheld(rules.Request, earlier.Request), withWithheld(rules.Response, earlier.Response)
	return u.before.shown(e, rules)
}

// allowsMissing reports whether a rule may name a field that the description lacks. A new one may not.
func (u *update) allowsMissing(key string, missing fieldmap.MissingField, rules mapping.Rules) bool {
	stored, withheld := u.stored[key], rules.Response[missing.Path].Withheld
	if missing.Request {
		tied := mapping.Provenance{Next: mapping.NextPage{Argument: stored.Provenance.Next.Argument}}
		stored, withheld = mapping.Rules{Request: stored.Request, Provenance: tied}, rules.Request[missing.Path].Withheld
	} else {
		stored.Request, stored.Provenance.Next.Argument = nil, ""
	}
	return withheld || slices.Contains(paths(stored), missing.Path) || slices.Contains(u.given[key].Gone.Fields, missing.Path)
}

// unpublishedRules returns the rules of an endpoint that is not published, ready for its
// return. They are not ok if they are about an endpoint or a field that never had any.
func (u *update) unpublishedRules(key string) (rules mapping.Rules, ok bool) {
	rules = u.rules[key]
	stored, had := u.stored[key]
	known := paths(stored)
	if !had && u.operations[key] == "" || slices.ContainsFunc(paths(rules), func(path string) bool { return !slices.Contains(known, path) }) {
		return rules, false
	}
	rules.Gone = mapping.Gone{Operation: u.operations[key]}
	if conceals(rules) {
		rules.Gone.Outline, _ = json.Marshal(u.shownBy(key, rules)) // It holds only names and numbers.
	}
	return rules, true
}
