// Package publish decides what publishing a mapping yields: which endpoints can
// be served, under which names, and whether the rules fit them.
package publish

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/names"
	"github.com/mcpgov/mcpgov/internal/rest"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Mapping publishes m over an API, and adds whatever refuses that to problems.
// Previous is the mapping's last version, or zero. An endpoint that is unsound
// in itself is skipped, so that it does not cost the others.
func Mapping(m mapping.Mapping, api *mapping.API, previous mapping.Mapping, problems *problem.List) mapping.Publication {
	p := mapping.Publication{Skipped: slices.Clone(api.Skipped), Flagged: slices.Clone(api.Flagged)}
	library := NewLibrary(api)
	prove := library.prove
	seen := map[string]bool{}
	for _, e := range api.Endpoints {
		if e.Key == "" || seen[e.Key] {
			problems.Addf("source", "the endpoint key %q is empty or repeated", e.Key)
			continue
		}
		seen[e.Key] = true
		rules := m.Endpoints[e.Key]
		if err := prove(e, rules); err != nil {
			if unsound := prove(e, mapping.Rules{}); unsound != nil {
				p.Skipped = append(p.Skipped, mapping.Note{Key: e.Key, Reason: unsound.Error()})
				continue
			}
			problems.Add("endpoints."+e.Key, err)
		}
		p.Published = append(p.Published, listing(e, rules, api.Definitions))
		p.Flagged = append(p.Flagged, library.lapsedHints(&e, rules)...)
	}
	name(p.Published, previous.Published, problems)
	checkKeys(m, p, previous, problems)
	return p
}

func listing(e mapping.Endpoint, rules mapping.Rules, definitions map[string]json.RawMessage) mapping.Listing {
	l := mapping.Listing{Key: e.Key, Name: rules.Name, Title: cmp.Or(rules.Title, e.Title)}
	switch {
	case e.REST != nil:
		l.Method, l.Path = e.REST.Method, e.REST.Path
		l.Overrides = strings.Join(rest.EndpointMethods(&e, rules, definitions)[1:], " ")
	case e.SOAP != nil:
		l.Method, l.Path = mapping.MethodSOAP, e.SOAP.Element
	default:
		l.Method, l.Path = mapping.MethodMCP, e.Upstream
	}
	return l
}

// Function returns an error unless the schemas of an exposed function can be served.
func Function(definitions map[string]json.RawMessage, input, output json.RawMessage) error {
	return proveShape(FunctionShape(definitions, input, output))
}

// FunctionShape returns a function as a model sees it, which is as its schemas say.
func FunctionShape(definitions map[string]json.RawMessage, input, output json.RawMessage) (*shape.Shape, error) {
	return shape.NewLibrary(definitions).Compile(mapping.Endpoint{Input: input, Output: output}, mapping.Rules{}, nil)
}

// prove compiles everything that serving the endpoint will need.
func (l *Library) prove(e mapping.Endpoint, rules mapping.Rules) error {
	var problems problem.List
	switch {
	case e.REST != nil && e.SOAP == nil && e.Upstream == "":
		problems.Add("", rest.Check(e.REST))
		problems.Add("contentType", rest.CheckContentType(e.REST, rules.ContentType))
	case e.REST != nil || (e.SOAP == nil) == (e.Upstream == ""):
		return errors.New("the endpoint must have exactly one of REST, SOAP and Upstream")
	case rules.ContentType != "":
		problems.Addf("contentType", "only a REST endpoint has a choice of media type")
	case e.SOAP != nil:
		problems.Add("", l.Codec.Check(e.SOAP))
	}
	problems.Add("", proveShape(l.shapes.Compile(e, rules, nil)))
	if e.REST != nil && len(problems) == 0 {
		return rest.CheckFixed(&e, rules)
	}
	return problems.Err()
}

func proveShape(s *shape.Shape, err error) error {
	if err == nil {
		_, err = s.Validator()
	}
	return err
}

// checkKeys refuses rules for an endpoint that is not published. Those of one
// that a republish dropped may wait for its return, unless they are about fields:
// the operation may be back under another key, and those fields unguarded.
func checkKeys(m mapping.Mapping, p mapping.Publication, previous mapping.Mapping, problems *problem.List) {
	for _, key := range slices.Sorted(maps.Keys(m.Endpoints)) {
		rules := m.Endpoints[key]
		_, hadRules := previous.Endpoints[key]
		mayWait := (hadRules || lists(previous.Publication, key)) && len(rules.Request)+len(rules.Response)+len(rules.Keep) == 0
		if !mayWait && !lists(p, key) {
			problems.Add("endpoints."+key, UnknownEndpoint(m.Name, p, key))
		}
	}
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
