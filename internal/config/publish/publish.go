// Package publish decides what publishing a mapping yields: which endpoints can
// be served, under which names, and whether the rules fit them.
package publish

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/mcpapp"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Mapping publishes m over an API, and returns it with its publication and the rules
// that are then in force. It adds whatever refuses that to problems. An endpoint
// that is unsound in itself is skipped, so that it does not cost the others.
func Mapping(kinds source.Kinds, m mapping.Mapping, api *mapping.API, previous Version, problems *problem.List) mapping.Mapping {
	p := mapping.Publication{Instructions: api.Instructions, Skipped: slices.Clone(api.Skipped), Flagged: slices.Clone(api.Flagged)}
	u := newUpdate(kinds, m.Endpoints, api, previous)
	u.hide, p.Warnings = m.Hide, u.now.unmatchedNames(api.Endpoints, m.Hide)
	m.Endpoints = map[string]mapping.Rules{}
	seen := map[string]bool{}
	for _, e := range api.Endpoints {
		if e.Key == "" || seen[e.Key] {
			problems.Addf("source", "the endpoint key %q is empty or repeated", e.Key)
			continue
		}
		seen[e.Key] = true
		if err := unrelayed(e, m.Relay); err != nil {
			p.Skipped = append(p.Skipped, mapping.Note{Key: e.Key, Reason: err.Error()})
			continue
		}
		rules, warnings, err := u.finalRules(&e)
		if err != nil {
			if _, invalid := u.now.check(e, mapping.Rules{}); invalid != nil {
				p.Skipped = append(p.Skipped, mapping.Note{Key: e.Key, Reason: invalid.Error()})
				continue
			}
			problems.Add("endpoints."+e.Key, err)
		}
		if _, stated := u.rules[e.Key]; stated || conceals(rules) {
			m.Endpoints[e.Key] = rules
		}
		p.Published, p.Warnings = append(p.Published, u.now.listing(&e, rules)), append(p.Warnings, warnings...)
		p.Flagged = append(p.Flagged, u.now.staleHints(&e, rules)...)
	}
	assignNames(p.Published, previous.Published, problems)
	for _, key := range slices.Sorted(maps.Keys(u.rules)) {
		if _, published := m.Endpoints[key]; published {
			continue
		}
		rules, ok := u.unpublishedRules(key)
		if !ok {
			problems.Add("endpoints."+key, UnknownEndpoint(m.Name, p, key))
		}
		m.Endpoints[key], p.Warnings = rules, append(p.Warnings, lastingWarnings(key, rules, shape.Mismatch{})...)
	}
	p.Renames = slices.DeleteFunc(u.allRenames, func(r mapping.Rename) bool {
		_, hasRules := m.Endpoints[r.Endpoint]
		return !hasRules
	})
	m.Publication = p
	return m
}

func (l *Library) listing(e *mapping.Endpoint, rules mapping.Rules) mapping.Listing {
	s := l.Source(e)
	method, path := s.Operation()
	asked, _ := s.Overrides(rules)
	listing := mapping.Listing{
		Key: e.Key, Kind: e.Kind, Name: rules.Name, Title: cmp.Or(rules.Title, e.Title), Method: method, Path: path, Overrides: strings.Join(asked, " "),
		App: mcpapp.Page(e.Listed),
	}
	if e.Kind.HasURI() {
		listing.Name, listing.DefaultName = listedURI(e), listedURI(e)
	}
	return listing
}

// Function returns an error unless the schemas of an exposed function can be served.
func Function(definitions map[string]json.RawMessage, input, output json.RawMessage) error {
	return checkShape(FunctionShape(definitions, input, output))
}

// FunctionShape returns a function as a model sees it, which is as its schemas say.
func FunctionShape(definitions map[string]json.RawMessage, input, output json.RawMessage) (*shape.Shape, error) {
	return shape.NewLibrary(definitions).Compile(mapping.Endpoint{Input: input, Output: output}, mapping.Rules{}, nil)
}

// check compiles everything that serving the endpoint will need.
func (l *Library) check(e mapping.Endpoint, rules mapping.Rules) (shape.Mismatch, error) {
	var problems problem.List
	problems.Add("", checkItem(e, rules))
	problems.Add("", l.Source(&e).Check(rules))
	s, mismatch, err := l.shapes.Resolve(l.served(e, rules), rules, nil)
	problems.Add("", checkShape(s, err))
	if len(problems) == 0 {
		return mismatch, l.Source(&e).CheckFixed(rules)
	}
	return mismatch, problems.Err()
}

func checkShape(s *shape.Shape, err error) error {
	if err == nil {
		_, err = s.Validator()
	}
	return err
}

func lists(p mapping.Publication, key string) bool {
	return slices.ContainsFunc(p.Published, func(l mapping.Listing) bool { return l.Key == key })
}

// UnknownEndpoint explains why a key is not one of a mapping's endpoints.
func UnknownEndpoint(mappingName string, p mapping.Publication, key string) error {
	for _, skipped := range p.Skipped {
		if skipped.Key == key {
			return fmt.Errorf("mapping %q skipped the endpoint %q: %s", mappingName, key, skipped.Reason)
		}
	}
	keys := make([]string, len(p.Published))
	for i, l := range p.Published {
		if keys[i] = l.Key; l.Name == key {
			return fmt.Errorf("%q is the name of an endpoint of mapping %q; use its key, %q", key, mappingName, l.Key)
		}
	}
	return fmt.Errorf("mapping %q has no endpoint %.100q%s", mappingName, key, names.Suggest(key, keys))
}
