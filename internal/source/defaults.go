package source

import (
	"encoding/json"
	"net/http"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Defaults are the optional methods of a [Source], for one whose arguments are JSON throughout.
type Defaults struct{ Endpoint *mapping.Endpoint }

// BuildBytes is zero.
func (Defaults) BuildBytes(json.RawMessage) int64 { return 0 }

// Methods heeds an override in a header or the query.
func (Defaults) Methods(req *http.Request) []string { return MethodsOf(req) }

// Input is the endpoint's own.
func (d Defaults) Input(mapping.Rules) json.RawMessage { return d.Endpoint.Input }

// ReadsInput is false.
func (Defaults) ReadsInput() bool { return false }

// Check refuses a choice of media type.
func (Defaults) Check(rules mapping.Rules) error {
	if rules.ContentType != "" {
		return problem.List{{Path: "contentType", Message: "only a REST endpoint has a choice of media type"}}
	}
	return nil
}

// CheckFixed accepts any value.
func (Defaults) CheckFixed(mapping.Rules) error { return nil }

// Overrides returns none.
func (Defaults) Overrides(mapping.Rules) (asked, meant []string) { return nil, nil }

// Hints takes any write to be destructive.
func (d Defaults) Hints(mapping.Rules) mapping.Hints {
	h := d.Endpoint.Hints
	h.Destructive = !h.ReadOnly
	return h
}

// Supplied returns none.
func (Defaults) Supplied(*mapping.AuthProfile, correlation.Policy) []string { return nil }

// PathArguments returns none.
func (Defaults) PathArguments() map[string]string { return nil }

// CarriesNull is true.
func (Defaults) CarriesNull(*Route, func(string) bool) bool { return true }

// EmbedsJSON is false.
func (Defaults) EmbedsJSON(func(string) bool) bool { return false }

// EmbedsCredentials is false.
func (Defaults) EmbedsCredentials() bool { return false }

// Resource returns none.
func (Defaults) Resource(*mapping.Target) string { return "" }

// Converses is false.
func (Defaults) Converses() bool { return false }
