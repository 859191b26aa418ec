package manifest

import (
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Schema returns the JSON Schema of a manifest, for editors. It is generated from
// the Go types. Applying checks more than it can, such as references.
func Schema() json.RawMessage {
	r := jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: schemaOf}
	s := r.Reflect(Manifest{})
	s.Title = "mcpgov manifest"
	return json.RawMessage(encode(s))
}

// schemaOf returns the schema of a type that reflection would get wrong, or nil.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	switch reflect.Zero(t).Interface().(type) {
	case mapping.Duration:
		return &jsonschema.Schema{Type: "string", Examples: []any{"30s", "2m"}}
	case access.Values:
		scalars := []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{AnyOf: scalars}, {Type: "array", Items: &jsonschema.Schema{AnyOf: scalars}}}}
	case mapping.SourceType:
		return enum(mapping.OpenAPI, mapping.WSDL, mapping.MCP)
	case mapping.AuthType:
		return enum(mapping.Bearer, mapping.Basic, mapping.APIKey, mapping.OAuth2, mapping.MutualTLS, mapping.WSSecurity, mapping.SOAPHeaders)
	case toolset.Status:
		return enum(toolset.Active, toolset.Inactive)
	case discovery.Mode:
		return enum(discovery.Modes()...)
	case prompt.Mode:
		return enum(prompt.Append, prompt.Override)
	case correlation.Strategy:
		return enum(correlation.Strategies()...)
	}
	return nil
}

func enum[T ~string](values ...T) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Enum: convert(values, func(v T) any { return v })}
}
