package openapi_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func mustImport(t *testing.T, description string) *mapping.API {
	t.Helper()
	api, err := openapi.Import([]byte(description))
	require.NoError(t, err)
	requireSound(t, api)
	return api
}

// returning describes one operation that returns a schema, which may refer to others.
func returning(version, schema, others string) string {
	return fmt.Sprintf(`openapi: %s
paths: {/a: {get: {responses: {200: {content: {application/json: {schema: %s}}}}}}}
components: {schemas: {%s}}`, version, schema, others)
}

func TestSchemasBecome2020WithTheSameMeaning(t *testing.T) {
	for source, want := range map[string]string{
		`{type: array}`:                                                                  `{"type":"array","items":{}}`,
		`{type: string, nullable: true}`:                                                 `{"type":["string","null"]}`,
		`{type: string, x-nullable: true}`:                                               `{"type":["string","null"]}`,
		`{type: string, enum: [a], nullable: true}`:                                      `{"type":["string","null"],"enum":["a",null]}`,
		`{description: d, nullable: true, allOf: [{type: string}]}`:                      `{"description":"d","anyOf":[{"allOf":[{"type":"string"}]},{"type":"null"}]}`,
		`{minimum: 1, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false}`:      `{"exclusiveMinimum":1,"maximum":9}`,
		`{exclusiveMaximum: 5, minimum: -.inf}`:                                          `{"exclusiveMaximum":5}`,
		`{maximum: 9007199254740993, default: 19.90, enum: [1e3, 18446744073709551617]}`: `{"maximum":9007199254740993,"default":19.90,"enum":[1e3,18446744073709551617]}`,
		`{enum: [+1, .5, 0x1F, 1_000, -007]}`:                                            `{"enum":[1,0.5,31,1000,-7]}`,
		`{type: string, enum: [1.10, true, 2024-01-02, no, 007]}`:                        `{"type":"string","enum":["1.10","true","2024-01-02","no","007"]}`,
		`{type: integer, enum: ["1", 1], minimum: "0"}`:                                  `{"type":"integer","enum":[1],"minimum":0}`,
		`{example: {x-a: 1, nullable: true}}`:                                            `{"examples":[{"x-a":1,"nullable":true}]}`,
		`{items: [{type: string}], additionalItems: false}`:                              `{"prefixItems":[{"type":"string"}],"items":false}`,
		`{properties: {a: {required: true}, b: false}, required: [c, c]}`:                `{"properties":{"a":{},"b":{"not":{}}},"required":["c","a"]}`,
		`{dependencies: {a: [b], c: {required: [d]}}}`:                                   `{"dependentRequired":{"a":["b"]},"dependentSchemas":{"c":{"required":["d"]}}}`,
		`{$id: x, $schema: y, $anchor: z, xml: {}, x-mcp-header: h, externalDocs: {}}`:   `{}`,
		`{properties: {title: {}, format: {}, xml: {}, x-id: {}, $ref: {}}}`:             `{"properties":{"title":{},"format":{},"xml":{},"x-id":{},"$ref":{}}}`,
		`{allOf: [{type: array}], unevaluatedItems: false}`:                              `{"allOf":[{"type":"array"}],"unevaluatedItems":false}`,
		`{oneOf: [{}, {}], discriminator: {propertyName: t}}`:                            `{"anyOf":[{},{}]}`,
		`{pattern: '^(?!a)(.)\1$', readOnly: true, writeOnly: true}`:                     `{"pattern":"^(?!a)(.)\\1$","readOnly":true,"writeOnly":true}`,
		`{properties: {f: {type: file}}}`:                                                `{"properties":{"f":{"type":"string","contentEncoding":"base64"}}}`,
	} {
		api := mustImport(t, returning("3.0.3", source, ""))
		require.Empty(t, api.Skipped, source)
		assert.Equal(t, want, string(api.Endpoints[0].Output), source)
	}
}

func TestConstraintsBesideAReferenceCountFrom31(t *testing.T) {
	for version, want := range map[string]string{
		"3.0.3": `{"$ref":"#/$defs/A","description":"d"}`,
		"3.1.0": `{"$ref":"#/$defs/A","description":"d","maxLength":3}`,
	} {
		api := mustImport(t, returning(version, `{$ref: "#/components/schemas/A", description: d, maxLength: 3}`, `A: {type: string}`))
		assert.Equal(t, want, string(api.Endpoints[0].Output))
	}
}

func TestEveryKindOfReferenceReachesADefinition(t *testing.T) {
	for _, c := range []struct{ ref, others, name, want string }{
		{"#/components/schemas/F", `F: {items: {$ref: "#/components/schemas/F"}}, Unused: {}`, "F", `{"items":{"$ref":"#/$defs/F"}}`},
		{"#/components/schemas/F", `F: {$recursiveAnchor: true, items: {$recursiveRef: "#"}}`, "F", `{"items":{"$ref":"#/$defs/F"}}`},
		{"#/components/schemas/a~1b%20c", `a/b c: {type: string}`, "a_b_c", `{"type":"string"}`},
		{"#/components/schemas/A/allOf/0", `A: {allOf: [{type: string}]}`, "schema", `{"type":"string"}`},
		{"#here", `A: {$anchor: here, type: string}`, "A", `{"type":"string"}`},
		{"https://example.com/a", `A: {$id: "https://example.com/a", type: string}`, "A", `{"type":"string"}`},
	} {
		api := mustImport(t, returning("3.1.0", fmt.Sprintf("{$ref: %q}", c.ref), c.others))
		assert.Equal(t, map[string]json.RawMessage{c.name: json.RawMessage(c.want)}, api.Definitions, c.ref)
	}
}

func TestAChildThatExtendsTheUnionListingItDoesNotLoop(t *testing.T) {
	api := mustImport(t, returning("3.0.3", `{$ref: "#/components/schemas/Pet"}`, `
  Pet: {required: [kind], oneOf: [{$ref: "#/components/schemas/Cat"}]},
  Cat: {allOf: [{$ref: "#/components/schemas/Pet"}, {required: [lives]}]}`))
	require.Empty(t, api.Skipped)
	assert.JSONEq(t, `{"allOf":[{"$ref":"#/$defs/Pet_2"},{"required":["lives"]}]}`, string(api.Definitions["Cat"]))
	assert.JSONEq(t, `{"required":["kind"]}`, string(api.Definitions["Pet_2"]))
}

func TestAnUnusableSchemaSkipsItsOperationWithTheCause(t *testing.T) {
	for schema, reason := range map[string]string{
		`{items: {$ref: "#/components/schemas/Gone"}}`: `line 3: the reference "#/components/schemas/Gone" cannot be followed`,
		`{$ref: "https://example.com/a.json"}`:         `"https://example.com/a.json" cannot be followed: it is a URL`,
		`{$ref: "other.yaml"}`:                         "another file",
		`{$ref: null}`:                                 "in quotes",
		`{allOf: [{$ref: "#/components/schemas/A"}]}`:  "defined in terms of itself",
		`{type: strnig}`:                               `"strnig" is not a type`,
		`{maxLength: -1}`:                              "maxLength must be a whole number",
		`{minimum: low}`:                               "minimum must be a number",
		`{pattern: [a-z]}`:                             "pattern must be a string",
	} {
		api := mustImport(t, returning("3.1.0", `{$ref: "#/components/schemas/A"}`, "A: "+schema))
		require.Len(t, api.Skipped, 1, schema)
		assert.Contains(t, api.Skipped[0].Reason, reason)
		assert.Empty(t, api.Definitions, schema)
	}
}

func TestALargeFieldOfASharedBodyIsStoredOnce(t *testing.T) {
	long := strings.Repeat("long ", 100)
	api := mustImport(t, `openapi: 3.0.0
paths:
  /a:
    put: &op {requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/A"}}}}}
    post: *op
components: {schemas: {A: {properties: {small: {type: string}, large: {description: "`+long+`"}}}}}`)
	names := slices.Collect(maps.Keys(api.Definitions))
	require.Len(t, names, 1)
	assert.Contains(t, string(api.Definitions[names[0]]), long)
	require.Len(t, api.Endpoints, 2)
	for _, e := range api.Endpoints {
		assert.JSONEq(t, `{"type":"object","properties":{"small":{"type":"string"},"large":{"$ref":"#/$defs/`+names[0]+`"}}}`, string(e.Input))
	}
}
