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

// An edition is the rules of a mapping on their way from one version to the next.
type edition struct {
	now, before *Library
	previous    Version
	lineage
	// earlier are the previous version's rules, and stored the same under the present names.
	earlier, stored map[string]mapping.Rules
	// given are those of the save under the present names, and rules what is to be in force.
	given, rules map[string]mapping.Rules
	remembered   []mapping.Rename
	// heirless is [edition.hiddenByGone], worked out once.
	heirless func() (request, response map[string]bool)
}

func newEdition(kinds source.Kinds, given map[string]mapping.Rules, api *mapping.API, previous Version) *edition {
	ed := &edition{now: NewLibrary(kinds, api), previous: previous, earlier: map[string]mapping.Rules{}, rules: map[string]mapping.Rules{}}
	switch previous.Description {
	case api:
		ed.before = ed.now
	case nil:
		ed.before = NewLibrary(kinds, &mapping.API{})
	default:
		ed.before = NewLibrary(kinds, previous.Description)
	}
	for key, rules := range renamed(given, previous.Renames) {
		if rules.Gone.Operation != "" && !lists(previous.Publication, key) {
			ed.earlier[key] = rules // They come from an export.
		}
	}
	maps.Copy(ed.earlier, previous.Endpoints)
	ed.lineage = trace(ed.now, ed.before, previous.Published, ed.earlier)
	ed.remembered = remember(previous.Renames, ed.renames, ed.now)
	ed.stored = renamed(ed.earlier, ed.renames)
	ed.given = renamed(given, slices.Concat(ed.remembered, ed.renames))

	for key, rules := range ed.stored {
		if conceals(rules) {
			ed.rules[key] = carry(mapping.Rules{}, rules, nil)
		}
	}
	for key, rules := range ed.given {
		ed.rules[key] = carry(rules, ed.stored[key], aliasesOf(ed.now.Endpoint(key)))
		if rules.Keep != nil && txn.Same(ed.rules[key], mapping.Rules{}) {
			delete(ed.rules, key) // All that they said was to end the list.
		}
	}
	for key, forebears := range ed.forebears {
		for _, f := range forebears {
			if f.key != key && !slices.Contains(ed.renames, mapping.Rename{Endpoint: key, From: f.key}) {
				ed.inherit(key, withArguments(ed.earlier[f.key], f.arguments))
			}
		}
	}
	ed.tieHints()
	ed.heirless = sync.OnceValues(ed.hiddenByGone)
	return ed
}

// inherit makes an endpoint hide what the rules of another hid of the same operation.
// Only a rule that this save changes can say otherwise.
func (ed *edition) inherit(key string, from mapping.Rules) {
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
	rules, stored := ed.rules[key], ed.stored[key]
	rules.Request, rules.Response = overruled(rules.Request, stored.Request, from.Request), overruled(rules.Response, stored.Response, from.Response)
	ed.rules[key], ed.stored[key] = carry(rules, from, nil), carry(stored, from, nil)
}

// Restates reports whether saving rules over the API that a mapping has would leave it as it is.
func Restates(kinds source.Kinds, rules map[string]mapping.Rules, stored Version) bool {
	alike := func(a, b map[string]mapping.Rules) bool { return maps.EqualFunc(a, b, txn.Same) }
	return alike(rules, stored.Endpoints) || alike(newEdition(kinds, rules, stored.Description, stored).rules, stored.Endpoints)
}

// settle returns the rules that an endpoint is published with, and their warnings.
func (ed *edition) settle(e *mapping.Endpoint) (mapping.Rules, []mapping.Warning, error) {
	rules, guardErr := ed.guarded(e)
	fit, err := ed.now.prove(*e, rules)
	var problems problem.List
	for _, gap := range fit.Gaps {
		if rules.Gone.Fields = append(rules.Gone.Fields, gap.Path); !ed.excuses(e.Key, gap, rules) {
			problems.Add(gap.Where, gap.Err)
		}
	}
	rules.Gone.Fields = slices.Compact(slices.Sorted(slices.Values(rules.Gone.Fields)))
	problems.Add("", cmp.Or(err, guardErr))
	return rules, standing(e.Key, rules, fit), problems.Err()
}

// guarded returns an endpoint's rules, with those that withhold what it has gained.
func (ed *edition) guarded(e *mapping.Endpoint) (rules mapping.Rules, err error) {
	rules = ed.rules[e.Key]
	rules.Gone = mapping.Gone{}
	f, ok := ed.model(e.Key)
	if !ok {
		if request, response := ed.heirless(); len(request)+len(response) > 0 && ed.previous.Digest != "" {
			return ed.now.withholdNamesakes(e, ed.filledAsGone(e, rules), request, response)
		}
		return rules, nil
	}
	earlier, listed := ed.earlier[f.key], lists(ed.previous.Publication, f.key)
	guards := conceals(earlier) || conceals(rules) && listed
	if !guards || ed.now == ed.before && listed && !releases(rules, earlier) {
		return rules, nil
	}
	return ed.now.withhold(e, rules, ed.shownBy(f.key, rules).withArguments(f.arguments))
}

// filledAsGone gives a new endpoint the fixed values and claims of those that the API
// lacks, wherever they fit. To withhold such a field would widen what a call reaches.
func (ed *edition) filledAsGone(e *mapping.Endpoint, rules mapping.Rules) mapping.Rules {
	for _, key := range slices.Sorted(maps.Keys(ed.rules)) {
		for path, rule := range ed.rules[key].Request {
			if _, ruled := rules.Request[path]; ruled || ed.now.Endpoint(key) != nil || rule.FromClaim == "" && len(rule.Fixed) == 0 {
				continue
			}
			filled := rules
			filled.Request = map[string]mapping.Field{path: rule}
			if fit, err := ed.now.prove(*e, mapping.Rules{Request: filled.Request}); err == nil && len(fit.Gaps) == 0 {
				maps.Copy(filled.Request, rules.Request)
				rules = filled
			}
		}
	}
	return rules
}

// hiddenByGone returns the names, in lower case, that the endpoints which the API lacks kept from a model.
func (ed *edition) hiddenByGone() (request, response map[string]bool) {
	request, response = map[string]bool{}, map[string]bool{}
	note := func(names map[string]bool, fields map[string]mapping.Field) {
		for path, rule := range fields {
			if rule.Conceals() {
				names[lastName(path)] = true
			}
		}
	}
	for key, rules := range ed.rules {
		if ed.now.Endpoint(key) != nil || !conceals(rules) {
			continue
		}
		note(request, rules.Request)
		note(response, rules.Response)
		if len(rules.Keep) > 0 {
			for _, name := range ed.shownBy(key, rules).Unkept {
				response[name] = true
			}
		}
	}
	return request, response
}

// model returns the forebear that tells which of an endpoint's fields are new. One
// that hid something goes first, and then one with the same operation.
func (ed *edition) model(key string) (forebear, bool) {
	rank := func(f forebear) (rank int) {
		if conceals(ed.earlier[f.key]) {
			rank += 2
		}
		if unnamed(ed.operations[f.key]) == unnamed(operationOf(ed.now.Source(ed.now.Endpoint(key)))) {
			rank++
		}
		return rank
	}
	if len(ed.forebears[key]) == 0 {
		return forebear{}, false
	}
	return slices.MaxFunc(ed.forebears[key], func(a, b forebear) int { return rank(a) - rank(b) }), true
}

// releases reports whether rules leave out or replace one that withheld a field.
func releases(rules, earlier mapping.Rules) bool {
	side := func(fields, earlier map[string]mapping.Field) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(earlier)), func(path string) bool { return earlier[path].Withheld && !fields[path].Withheld })
	}
	return side(rules.Request, earlier.Request) || side(rules.Response, earlier.Response)
}

// shownBy returns what an earlier endpoint showed, or would have under the present
// rules. A field that was withheld has never been shown, whatever its rule is now.
func (ed *edition) shownBy(key string, rules mapping.Rules) (s shown) {
	earlier, e := ed.earlier[key], ed.before.Endpoint(key)
	if e == nil || !lists(ed.previous.Publication, key) {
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
	return ed.before.shown(e, rules)
}

// excuses reports whether a rule may name a field that the description lacks. A new one may not.
func (ed *edition) excuses(key string, gap fieldmap.Gap, rules mapping.Rules) bool {
	stored, withheld := ed.stored[key], rules.Response[gap.Path].Withheld
	if gap.Request {
		stored, withheld = mapping.Rules{Request: stored.Request}, rules.Request[gap.Path].Withheld
	} else {
		stored.Request = nil
	}
	return withheld || slices.Contains(paths(stored), gap.Path) || slices.Contains(ed.given[key].Gone.Fields, gap.Path)
}

// waiting returns the rules of an endpoint that is not published, ready for its
// return. They are not ok if they are about an endpoint or a field that never had any.
func (ed *edition) waiting(key string) (rules mapping.Rules, ok bool) {
	rules = ed.rules[key]
	stored, had := ed.stored[key]
	known := paths(stored)
	if !had && ed.operations[key] == "" || slices.ContainsFunc(paths(rules), func(path string) bool { return !slices.Contains(known, path) }) {
		return rules, false
	}
	rules.Gone = mapping.Gone{Operation: ed.operations[key]}
	if conceals(rules) {
		rules.Gone.Outline, _ = json.Marshal(ed.shownBy(key, rules)) // It holds only names and numbers.
	}
	return rules, true
}
