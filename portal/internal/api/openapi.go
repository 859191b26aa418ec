package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

	"github.com/mcpgov/mcpgov/portal/manifest"
)

// conventions are the rules that neither a route's summary nor its schemas show.
const conventions = `To rename an object, PUT it under the new name with renamedFrom. If-Match is then about the old name, and If-None-Match about the new one.

If-Match: * only replaces. A version in a body is never a condition. Other fields that reads add, such as warnings, are ignored too, except unknown: an object that has it can be saved only over the one that it was read from.

A mapping's source holds the description as text, and the files that it refers to as files. The server reads no file. A mapping that is saved without a source keeps its description.

A dry run of a call that would be refused is still a 200, so read its outcome.

To roll back only what a plan showed, send the plan's from with the rollback, which then gets 412 if the configuration has changed.`

// descriptionRoutes are public: they hold nothing of any tenant, and an editor
// fetches them without a credential.
func descriptionRoutes() []route {
	description := sync.OnceValues(func() (json.RawMessage, error) { return describe(routes()) })
	schema := sync.OnceValue(manifest.Schema)
	return []route{{
		method: http.MethodGet, path: "/openapi.json", id: "getDescription", public: true,
		summary: "Read this description",
		handler: answering(func(*call) (json.RawMessage, error) { return description() }),
	}, {
		method: http.MethodGet, path: "/manifest.schema.json", id: "getManifestSchema", public: true,
		summary: "Read the JSON Schema of a manifest",
		handler: answering(func(*call) (json.RawMessage, error) { return schema(), nil }),
	}}
}

// An object is a JSON object of the description.
type object = map[string]any

// describe returns the OpenAPI 3.1 description of the routes.
func describe(routes []route) (json.RawMessage, error) {
	s := newSchemas()
	paths := map[string]object{}
	for _, r := range routes {
		if paths[r.path] == nil {
			paths[r.path] = object{}
		}
		paths[r.path][strings.ToLower(r.method)] = r.describe(s)
	}
	refused := object{
		"description": "A refusal: 401, 403, 404, 409 (in use), 412 (stale), 413, 422 (invalid, with errors) or 503.",
		"content":     content(s.of(reflect.TypeFor[problemDetails]()), problemType),
	}
	data, err := json.Marshal(object{
		"openapi":  "3.1.0",
		"info":     object{"title": "mcpgov admin API", "version": "1", "description": conventions},
		"servers":  []object{{"url": "../v1"}}, // Relative, so it holds under any mount.
		"security": []object{{"bearer": []string{}}},
		"paths":    paths,
		"components": object{
			"schemas":         s.definitions,
			"responses":       object{"Refused": refused},
			"securitySchemes": object{"bearer": object{"type": "http", "scheme": "bearer"}},
		},
	})
	// The reflector knows of no other place for definitions than $defs.
	return json.RawMessage(strings.ReplaceAll(string(data), `"#/$defs/`, `"#/components/schemas/`)), err
}

func (r route) describe(s *schemas) object {
	subject, _, _ := strings.Cut(strings.TrimPrefix(r.path, inTenant)[1:], "/")
	operation := object{
		"operationId": r.id,
		"summary":     r.summary,
		"tags":        []string{subject},
		"parameters":  r.describeParameters(),
		"responses": object{
			strconv.Itoa(r.success()): r.describeSuccess(s),
			"default":                 object{"$ref": "#/components/responses/Refused"},
		},
	}
	if r.public {
		operation["security"] = []object{}
	}
	if r.in != nil {
		operation["requestBody"] = object{
			"description": fmt.Sprintf("JSON or YAML, of at most %d MiB.", r.bodyLimit()>>20),
			"required":    !r.bodyOptional,
			"content":     content(s.ofBody(r.in), jsonType),
		}
	}
	return operation
}

func (r route) describeParameters() []object {
	parameters := []object{}
	for segment := range strings.SplitSeq(r.path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			parameters = append(parameters, object{"name": name, "in": "path", "required": true, "schema": text.schema()})
		}
	}
	add := func(in string, p parameter) {
		parameters = append(parameters, object{"name": p.name, "in": in, "description": p.description, "schema": p.form.schema()})
	}
	for _, p := range r.parameters() {
		add("query", p)
	}
	if r.versioned && r.method != http.MethodGet {
		add("header", parameter{"If-Match", "The ETag that the object must still have.", text})
	}
	if r.versioned && r.method == http.MethodPut && r.success() != http.StatusNoContent {
		add("header", parameter{"If-None-Match", "With *, the object must not exist yet.", text})
	}
	return parameters
}

func (r route) describeSuccess(s *schemas) object {
	response := object{"description": http.StatusText(r.success())}
	switch {
	case r.out == reflect.TypeFor[noContent]():
		return response
	case r.out == reflect.TypeFor[yamlText]():
		response["content"] = content(text.schema(), yamlType)
	case r.out == reflect.TypeFor[ndjson]():
		response["content"] = content(text.schema(), ndjsonType)
	case r.paged:
		response["content"] = content(s.ofPage(r.out), jsonType)
	default:
		response["content"] = content(s.of(r.out), jsonType)
	}
	if r.versioned {
		response["headers"] = object{"ETag": object{"description": "The object's version, for If-Match.", "required": true, "schema": text.schema()}}
	}
	return response
}

func content(schema *jsonschema.Schema, mediaType string) object {
	return object{mediaType: object{"schema": schema}}
}
