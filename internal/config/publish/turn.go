package publish

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Served is an endpoint as one version of its mapping publishes it.
type Served struct {
	mapping.Listing
	endpoint *mapping.Endpoint
	rules    mapping.Rules
	library  *Library
}

// Served returns the endpoints that a mapping of the library's API publishes, by key.
func (l *Library) Served(m mapping.Mapping) map[string]Served {
	served := make(map[string]Served, len(m.Published))
	for _, listing := range m.Published {
		if e := l.Endpoint(listing.Key); e != nil {
			served[listing.Key] = Served{listing, e, m.Endpoints[listing.Key], l}
		}
	}
	return served
}

// Serve is [Library.Served] for one endpoint. Its listing lacks a default name.
func (l *Library) Serve(e *mapping.Endpoint, rules mapping.Rules) Served {
	return Served{l.listing(e, rules), e, rules, l}
}

// SameOperation reports whether a server is sure to take the requests of both for the same operation.
func SameOperation(a, b Served) bool {
	return a.Method == b.Method && a.Path == b.Path && a.Overrides == b.Overrides && slices.Equal(constants(a.endpoint), constants(b.endpoint))
}

// Turn says how a tool would do something else, or escape what governs it, if its endpoint
// went from one version to another. It completes "it would", and is "" if there is no such way.
func Turn(was, is Served) string {
	if !SameOperation(was, is) {
		return "call another operation"
	}
	if turn := RulesTurn(was.rules, is.rules); turn != "" {
		return turn
	}
	switch {
	case was.library.Hints(was.endpoint, was.rules) != is.library.Hints(is.endpoint, is.rules):
		return "have other hints, which approvals and records go by,"
	case was.rules.ContentType != is.rules.ContentType || !carriedAlike(was.endpoint, is.endpoint):
		return "send its arguments, or ask for its result, in another way"
	case Widens(was, is):
		return "take new or changed arguments"
	}
	return ""
}

// RulesTurn is [Turn] for rules alone.
func RulesTurn(was, is mapping.Rules) string {
	switch {
	case !txn.Same(filledOrNamed(was), filledOrNamed(is)):
		return "fill or name request fields differently"
	case len(Shown(was, is)) > 0:
		return "show fields that are hidden"
	}
	return ""
}

// constants returns what every request of an endpoint carries, besides its method and
// its path's segments, that a server may choose an operation by.
func constants(e *mapping.Endpoint) (sent []string) {
	switch {
	case e.SOAP != nil:
		sent = []string{e.SOAP.Action}
	case e.REST != nil:
		for _, name := range slices.Sorted(maps.Keys(e.REST.Headers)) {
			sent = append(sent, strings.ToLower(name)+": "+e.REST.Headers[name])
		}
	}
	return sent
}

// filledOrNamed returns the rules that fill a field of a request, or give it the name that conditions read.
func filledOrNamed(r mapping.Rules) map[string]mapping.Field {
	fields := map[string]mapping.Field{}
	for path, rule := range r.Request {
		if (rule.As != "" || rule.Conceals() && !rule.Hide) && !slices.Contains(r.Gone.Fields, path) {
			fields[path] = mapping.Field{As: rule.As, Fixed: rule.Fixed, FromClaim: rule.FromClaim}
		}
	}
	return fields
}

// carriedAlike reports whether the arguments that two endpoints share go to the same places in
// a request, and whether their responses are read in the same way, which hiding depends on.
func carriedAlike(a, b *mapping.Endpoint) bool {
	switch {
	case a.ReturnsFile != b.ReturnsFile:
		return false
	case a.REST != nil && b.REST != nil:
		return a.REST.Accept == b.REST.Accept && txn.Same(a.REST.Body, b.REST.Body) && !movesParameter(a, b) && !movesParameter(b, a)
	case a.SOAP != nil && b.SOAP != nil:
		return txn.Same(a.SOAP, b.SOAP)
	}
	return a.Upstream != "" && a.Upstream == b.Upstream
}

// movesParameter reports whether an endpoint lacks a parameter of another, unless its argument has gone with it.
func movesParameter(from, to *mapping.Endpoint) bool {
	return slices.ContainsFunc(from.REST.Parameters, func(p mapping.Parameter) bool {
		return !slices.Contains(to.REST.Parameters, p) && (hasArgument(to, p.Argument) || !hasArgument(from, p.Argument))
	})
}

// Widens reports whether a model may be able to pass what it could not.
func Widens(was, is Served) bool {
	if was.endpoint == is.endpoint && txn.Same(was.rules, is.rules) {
		return false
	}
	before, beforeErr := was.library.Shape(was.endpoint, was.rules, nil, correlation.Policy{})
	after, afterErr := is.library.Shape(is.endpoint, is.rules, nil, correlation.Policy{})
	return beforeErr != nil || afterErr != nil || before.ChangeTo(after).Widens
}
