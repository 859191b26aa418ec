package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An input is the root of an endpoint's schema.
type input struct {
	Properties map[string]json.RawMessage `json:"properties"`
	Required   []string                   `json:"required"`
}

func inputOf(e *mapping.Endpoint) (in input) {
	_ = json.Unmarshal(e.Input, &in) // Publishing has checked it, and none declares nothing.
	return in
}

// ruleOf returns the rule of a top-level argument, which may go by its original name.
func (in input) ruleOf(e *mapping.Endpoint, rules mapping.Rules, argument string) (path string, rule mapping.Field) {
	if _, ruled := rules.Request[argument]; !ruled && e.Aliases[argument] != "" && in.Properties[e.Aliases[argument]] == nil {
		argument = e.Aliases[argument]
	}
	return argument, rules.Request[argument]
}

// ReadsInput holds if [requiresHeader] or [builder.checkOverride] may find anything there.
func (e endpoint) ReadsInput() bool {
	return mayDeclareOverride(e.Endpoint) || slices.ContainsFunc(e.Endpoint.REST.Parameters, func(p mapping.Parameter) bool { return p.In == mapping.InHeader })
}

// requiresHeader reports whether a REST endpoint has a required parameter for the header.
func requiresHeader(e *mapping.Endpoint, name string) bool {
	return slices.ContainsFunc(e.REST.Parameters, func(p mapping.Parameter) bool {
		return p.In == mapping.InHeader && strings.EqualFold(p.Name, name) && slices.Contains(inputOf(e).Required, p.Argument)
	})
}

// CarriesNull holds only for JSON. An argument that is no parameter is in the body.
func (e endpoint) CarriesNull(route *source.Route, is func(argument string) bool) bool {
	binding := e.Endpoint.REST
	for _, p := range binding.Parameters {
		if is(p.Argument) {
			return p.In != mapping.InPath && isJSON(p.ContentType)
		}
	}
	if binding.Body == nil || binding.Body.Binary {
		return false
	}
	format := FormatOf(cmp.Or(route.ContentType, contentTypes(binding.Body)[0]))
	return format == JSON || format == YAML
}

// EmbedsJSON holds for a field of a form that has no style.
func (e endpoint) EmbedsJSON(is func(argument string) bool) bool {
	binding := e.Endpoint.REST
	return binding.Body != nil && binding.Body.Argument == "" &&
		!slices.ContainsFunc(binding.Parameters, func(p mapping.Parameter) bool { return is(p.Argument) }) &&
		!slices.ContainsFunc(binding.Body.Fields, func(f mapping.BodyField) bool { return f.Style != "" && is(cmp.Or(f.Argument, f.Name)) })
}

// checkFixed reports the fixed arguments that no request could carry, as a
// [problem.List] with paths below the rules.
func checkFixed(e *mapping.Endpoint, rules mapping.Rules) error {
	if len(rules.Request) == 0 {
		return nil
	}
	declared, fixed := inputOf(e), map[string]json.RawMessage{}
	for argument := range declared.Properties {
		if _, rule := declared.ruleOf(e, rules, argument); len(rule.Fixed) > 0 {
			fixed[argument] = rule.Fixed
		}
	}
	args, err := json.Marshal(fixed)
	if err == nil {
		_, err = NewRequest(context.Background(), &url.URL{}, e, rules.ContentType, args)
	}
	var problems problem.List
	faults, _ := errors.AsType[problem.List](err)
	for _, fault := range faults {
		if fixed[fault.Path] != nil { // The others are of arguments that a call would give.
			path, _ := declared.ruleOf(e, rules, fault.Path)
			problems.Addf("request."+path+".fixed", "%s", fault.Message)
		}
	}
	return problems.Err()
}
