package api

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mcpgov/mcpgov/portal/internal/typeschema"
	"github.com/mcpgov/mcpgov/toolset"
)

// schemas derives JSON Schemas from Go types, and gathers those that they refer to.
type schemas struct {
	reflector   jsonschema.Reflector
	definitions jsonschema.Definitions
}

func newSchemas() *schemas {
	return &schemas{
		reflector:   jsonschema.Reflector{Anonymous: true, Namer: schemaName, Mapper: typeschema.Of},
		definitions: jsonschema.Definitions{},
	}
}

func (s *schemas) of(t reflect.Type) *jsonschema.Schema {
	schema := s.reflector.ReflectFromType(t)
	maps.Copy(s.definitions, schema.Definitions)
	schema.Definitions, schema.Version = nil, ""
	return schema
}

// ofBody returns the schema of a request's body, less what the path says in its place.
func (s *schemas) ofBody(t reflect.Type) *jsonschema.Schema {
	schema := s.of(t)
	body := s.definitions[schemaName(t)]
	inPath := func(field string) bool { return field == "name" || field == "tenant" }
	if !slices.ContainsFunc(body.Required, inPath) {
		return schema
	}
	rest := *body
	rest.Required = slices.DeleteFunc(slices.Clone(body.Required), inPath)
	return &rest
}

func (s *schemas) ofPage(item reflect.Type) *jsonschema.Schema {
	properties := jsonschema.NewProperties()
	properties.Set("items", &jsonschema.Schema{Type: "array", Items: s.of(item)})
	properties.Set("next", &jsonschema.Schema{Type: "string", Description: "Goes back as `after`. It is absent on the last page."})
	return &jsonschema.Schema{Type: "object", Properties: properties, Required: []string{"items"}}
}

// schemaName tells apart the types of one name, as in OversightTool and RegistryTool.
func schemaName(t reflect.Type) string {
	if t.Name() == "" {
		return ""
	}
	if t == reflect.TypeFor[toolset.Toolset]() { // "Toolset" is the one that is shown.
		return "ToolsetDraft"
	}
	upper := func(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
	pkg, name := upper(path.Base(t.PkgPath())), upper(t.Name())
	if t.PkgPath() == reflect.TypeFor[schemas]().PkgPath() || pkg == name {
		return strings.TrimPrefix(name, "Shown")
	}
	return pkg + name
}
