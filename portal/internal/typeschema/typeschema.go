// Package typeschema has the JSON Schemas that a Go type does not tell, alike for
// the manifest's schema and the admin API's description.
package typeschema

import (
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Of returns the schema of a type that reflection would get wrong, or nil.
func Of(t reflect.Type) *jsonschema.Schema {
	switch reflect.Zero(t).Interface().(type) {
	case mapping.Duration:
		return &jsonschema.Schema{Type: "string", Examples: []any{"30s", "2m"}}
	case access.Values:
		scalars := []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{AnyOf: scalars}, {Type: "array", Items: &jsonschema.Schema{AnyOf: scalars}}}}
	case mapping.SourceType:
		return enum(mapping.OpenAPI, mapping.WSDL, mapping.MCP)
	case mapping.Kind:
		return enum(mapping.Prompt, mapping.Resource, mapping.Template)
	case mapping.Relay:
		return enum(mapping.Elicitation, mapping.Sampling, mapping.Roots)
	case mapping.AuthType:
		return enum(mapping.AuthTypes()...)
	case toolset.Status:
		return enum(toolset.Active, toolset.Inactive)
	case discovery.Mode:
		return enum(discovery.Modes()...)
	case discovery.Keywords:
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}
	case prompt.Mode:
		return enum(prompt.Append, prompt.Override)
	case correlation.Strategy:
		return enum(correlation.Strategies()...)
	}
	return nil
}

func enum[T ~string](values ...T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, v)
	}
	return s
}
