package openapi_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const clean = `{"openapi": "3.0.0", "paths": {"/a": {"get": {"summary": "\ud83d\ude00 a\/b",
	"responses": {"200": {"content": {"application/json": {"schema": {"type": "string"}}}}}}}}}`

const typed = `openapi: 3.0
x-shared: &ok
  responses:
    200: {content: {application/json: {schema: {type: string}}}}
  summary: overridden
paths:
  /a:
    get:
      summary: 😀 a/b
      parameters:
      <<: *ok
`

func TestFilesAsPeopleSaveThemImportLikeCleanOnes(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	want := mustImport(t, clean).Endpoints
	require.Len(t, want, 1)
	for name, description := range map[string]string{
		"anchors and unquoted numbers": typed,
		"BOM":                          "\ufeff" + clean,
		"UTF-16":                       utf16,
		"CRLF":                         strings.ReplaceAll(typed, "\n", "\r\n"),
		"document markers":             "---\n" + typed + "---\n",
		"no-break spaces in text":      typed + "x-a: Note:\u00a0b\nx-b: |\n  \u00a0c:\u00a0d\n",
		"a trailing comma":             strings.NewReplacer(`"string"}`, `"string",}`, `\ud83d\ude00 a\/b`, "😀 a/b").Replace(clean),
		"a harmless repeat":            typed + "openapi: 3.0\n",
		"flow YAML":                    `{openapi: 3.0.0, paths: {/a: {get: {summary: 😀 a/b, responses: {200: {content: {application/json: {schema: {type: string}}}}}}}},}`,
	} {
		assert.Equal(t, want, mustImport(t, description).Endpoints, name)
	}
}

func TestAnUnreadableDescriptionIsRefusedWithTheCause(t *testing.T) {
	var laughs, repeats strings.Builder
	laughs.WriteString("a0: &a0 [x, x]\n")
	for i := range 40 {
		fmt.Fprintf(&laughs, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	repeats.WriteString("openapi: 3.0.0\nx-item: {get: {parameters: [{name: p, in: query, description: " + strings.Repeat("x", 1<<20) + "}]}}\npaths:\n")
	for i := range 100 {
		fmt.Fprintf(&repeats, "  /%d: {$ref: '#/x-item'}\n", i)
	}
	for _, c := range []struct{ description, cause string }{
		{"", "empty"},
		{"<html></html>", "not an OpenAPI description"},
		{"openapi: 4.0.0", `version "4.0.0" is not supported`},
		{"openapi: 3.1.0", `no "paths"`},
		{"openapi: 3.1.0\npaths:\n\t/a: {}", "line 3: a tab indents"},
		{"openapi: 3.1.0\npaths: [\n  a: b: c", "line 3: invalid YAML"},
		{"```yaml\n" + typed + "```\n", "line 1: this is a Markdown code fence"},
		{"\n```json\n" + clean + "\n```\n", "line 2: this is a Markdown code fence"},
		{"// Exported.\n{\n\"openapi\": \"3.1.0\"}", "line 1: JSON and YAML have no // or /* comments"},
		{"{\"openapi\": \"3.1.0\", \"paths\": {\n\"/a\": { // Reads.\n\"get\": {}}}}", "line 2: JSON and YAML have no // or /* comments"},
		{"{\"openapi\": \"3.1.0\",\n/* None. */ \"paths\": {}}", "line 2: JSON and YAML have no // or /* comments"},
		{"{\n\u00a0\u00a0\"openapi\": \"3.1.0\"}", "line 2: a no-break space"},
		{"openapi:\u00a03.1.0\npaths: {}", "line 1: a no-break space"},
		{"openapi: 3.1.0\npaths:\n  /a:\n\u00a0\u00a0\u00a0\u00a0get: {}", "line 4: a no-break space"},
		{"openapi: 3.1.0\npaths:\n  /a:\n    get:\n      operationId:\u00a0a", "line 5: a no-break space"},
		{"{\n\"openapi\": \"3.1.0\",\n\"paths\": {", "line 3: invalid JSON"},
		{clean + clean, "more text after"},
		{"openapi: 3.1.0\ntitle: caf\xe9", "line 2: the text is not UTF-8"},
		{"openapi: 3.1.0\nopenapi: 3.0.0", `line 2: the key "openapi" is also on line 1`},
		{typed + "---\n" + typed, "second YAML document"},
		{strings.Repeat(" ", 32<<20+1), "larger than 32 MiB"},
		{strings.Repeat(`{"a":`, 300), "nest more than 256"},
		{"a: &a [*a]", "nest more than 256"},
		{laughs.String(), "aliases expand"},
		{repeats.String(), "references expand"},
	} {
		_, err := openapi.Import([]byte(c.description))
		assert.ErrorContains(t, err, c.cause)
	}
}

func TestReferencesAreRelativeToTheirOwnFile(t *testing.T) {
	api, err := openapi.ImportFS(fstest.MapFS{
		"v1/api.yaml": {Data: []byte(`openapi: 3.1.0
paths: {/pets: {$ref: paths/pets.yaml}}
components: {schemas: {Pet: {type: string}}}`)},
		"v1/paths/pets.yaml": {Data: []byte(`get: {responses: {200: {content: {application/json: {schema: {$ref: ../../shared/Pet.json}}}}}}
put: {parameters: [{$ref: ../../../outside.yaml}]}
post: {parameters: [{$ref: gone.yaml}]}`)},
		"shared/Pet.json": {Data: []byte(`{"items": {"$ref": "../v1/api.yaml#/components/schemas/Pet"}}`)},
		"unused.yaml":     {},
	}, "v1/api.yaml")
	require.NoError(t, err)
	requireSound(t, api)
	require.Len(t, api.Endpoints, 1)
	assert.JSONEq(t, `{"items":{"$ref":"#/$defs/Pet_2"}}`, string(api.Definitions["Pet"]))
	assert.ElementsMatch(t, []string{"paths/pets.yaml", "../shared/Pet.json"}, slices.Collect(maps.Keys(api.Source.Files)))
	require.Len(t, api.Skipped, 2)
	assert.Equal(t, "v1/paths/pets.yaml, line 2", api.Skipped[0].Position)
	assert.Contains(t, api.Skipped[0].Reason, "outside the files")
	assert.Contains(t, api.Skipped[1].Reason, `"gone.yaml"`)
}

func FuzzImport(f *testing.F) {
	f.Add(clean)
	f.Add(typed)
	f.Add(returning("3.1.0", `{$ref: "#/components/schemas/A", nullable: true}`,
		`A: {type: array, minItems: 1, enum: [1], items: {$ref: "#/components/schemas/A"}, dependencies: {a: [b]}}`))
	f.Add(v2 + "\npaths: {'/{a}?b={c}': {post: {parameters: [{name: f, in: formData, type: file}, {name: a, in: path, type: array}]}}}")
	f.Add(v3 + "\npaths: {/a: {put: " + bodyOf("multipart/form-data", `{allOf: [{properties: {a.b: {format: binary}}}], required: [c]}`) + "}}")
	f.Fuzz(func(t *testing.T, description string) {
		if api, err := openapi.Import([]byte(description)); err == nil {
			requireSound(t, api)
		}
	})
}
