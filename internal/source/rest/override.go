package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Overrides goes by every request that the endpoint can make under its rules, and names
// [AnyMethod] if a caller may choose. A POST that only carries an override is not meant.
// Any other method is, since most servers heed an override only on a POST.
func (e endpoint) Overrides(rules mapping.Rules) (asked, meant []string) {
	own := e.Endpoint.REST.Method
	methods, always := overridesOf(e.Endpoint, rules, e.definitions)
	if !always || own != http.MethodPost {
		methods.Add(own)
	}
	slices.Sort(methods)
	return slices.DeleteFunc(slices.Clone(methods), func(method string) bool { return method == own }), methods
}

// overridesOf returns the methods that an endpoint's overrides can name, and
// whether every request has an override.
func overridesOf(e *mapping.Endpoint, rules mapping.Rules, definitions map[string]json.RawMessage) (methods source.Methods, always bool) {
	for name, text := range e.REST.Headers {
		methods.AddOverride(name, text)
	}
	_, query, _ := strings.Cut(e.REST.Path, "?")
	methods.AddQuery(query)
	always = len(methods) > 0

	if !mayDeclareOverride(e) {
		return methods, always
	}
	declared := inputOf(e)
	for argument := range declared.Properties {
		if !overrides(e.REST, argument) {
			continue
		}
		_, rule := declared.ruleOf(e, rules, argument)
		if rule.Hide {
			continue
		}
		choices := []json.RawMessage{rule.Fixed}
		if len(rule.Fixed) == 0 {
			choices = choicesOf(declared.Properties[argument], definitions)
		}
		sent := len(rule.Fixed) > 0 || rule.FromClaim != "" || slices.Contains(declared.Required, argument)
		if len(choices) == 0 {
			methods.Add(AnyMethod)
		}
		for _, choice := range choices {
			var method string
			if json.Unmarshal(choice, &method) != nil {
				method = AnyMethod
			}
			sent = sent && strings.Trim(method, ", \t") != ""
			methods.Add(method)
		}
		always = always || sent
	}
	return methods, always
}

// mayDeclareOverride spares most endpoints the decoding of their schema.
func mayDeclareOverride(e *mapping.Endpoint) bool {
	if !jsontext.Value(e.Input).IsValid() {
		return true
	}
	if properties := jsontree.Root(e.Input).Get("properties"); properties.Exists() && properties.Kind() == jsontree.Object {
		for argument := range properties.Members {
			if overrides(e.REST, string(argument.Chars())) {
				return true
			}
		}
	}
	return false
}

var errOverrideKey = errors.New("has a key that is not allowed: servers take it for the request's method")

// checkOverride lets only an argument that the endpoint declares choose the method,
// since hints and quarantines know of no other.
func (b *builder) checkOverride(e *mapping.Endpoint, m member) {
	if !overrides(b.binding, m.name) || len(b.problems) >= maxProblems {
		return
	}
	var methods source.Methods
	methods.Add(m.value.text())
	switch {
	case inputOf(e).Properties[m.name] == nil:
		b.problems.Add(m.name, errors.New("is not allowed: servers take it for the request's method"))
	case len(methods) == 0, slices.Contains(methods, http.MethodTrace), slices.Contains(methods, http.MethodConnect):
		b.problems.Add(m.name, errors.New("must name an HTTP method other than TRACE and CONNECT"))
	}
}

// overrides reports whether an argument is sent under the name of a method override.
func overrides(binding *mapping.REST, argument string) bool {
	for _, p := range binding.Parameters {
		if p.Argument == argument {
			return (p.In == mapping.InHeader || p.In == mapping.InQuery) && names.MethodOverride(p.Name)
		}
	}
	if binding.Body == nil || binding.Body.Argument != "" {
		return false
	}
	for _, f := range binding.Body.Fields {
		if cmp.Or(f.Argument, f.Name) == argument {
			return names.MethodOverride(f.Name)
		}
	}
	return names.MethodOverride(argument)
}

// choicesOf returns the only values that a schema allows, or nil if it does not list them.
func choicesOf(property json.RawMessage, definitions map[string]json.RawMessage) []json.RawMessage {
	node, err := schema.NewDefinitions(definitions).Parse(property)
	if err != nil {
		return nil
	}
	for _, n := range schema.Certain(node) {
		if choices := n.Choices(); choices != nil {
			return choices
		}
	}
	return nil
}
