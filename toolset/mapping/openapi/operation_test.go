package openapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const v2, v3 = "swagger: 2.0", "openapi: 3.2.0"

func endpoint(t *testing.T, version, path, operation string) mapping.Endpoint {
	t.Helper()
	api := mustImport(t, fmt.Sprintf("%s\npaths: {%q: {post: %s}}", version, path, operation))
	require.Empty(t, api.Skipped)
	require.Len(t, api.Endpoints, 1)
	return api.Endpoints[0]
}

// sent returns the URI, media type and body of a call, joined by spaces.
func sent(t *testing.T, e mapping.Endpoint, args string) string {
	t.Helper()
	req, err := rest.NewRequest(t.Context(), &url.URL{Scheme: "http", Host: "api.test"}, &e, "", json.RawMessage(args))
	require.NoError(t, err)
	body, err := io.ReadAll(req.Body)
	require.NoError(t, err)
	return strings.TrimSpace(req.URL.RequestURI() + " " + req.Header.Get("Content-Type") + " " + string(body))
}

func bodyOf(mediaType, schema string) string {
	return fmt.Sprintf("{requestBody: {required: true, content: {%q: {schema: %s}}}}", mediaType, schema)
}

func TestImportedEndpointsSendWhatTheDescriptionDeclares(t *testing.T) {
	const list = `{"p":["a","b"]}`
	collection := func(format string) string {
		return "{parameters: [{name: p, in: query, type: array, collectionFormat: " + format + "}]}"
	}
	for _, c := range []struct{ version, path, operation, args, want string }{
		{v3, "/a", `{parameters: [{name: p, in: query, schema: {type: array}}]}`, list, "/a?p=a&p=b"},
		{v3, "/a", `{parameters: [{name: p, in: query, explode: false, schema: {type: array}}]}`, list, "/a?p=a,b"},
		{v3, "/{p}", `{parameters: [{name: p, in: path, style: matrix, schema: {type: string}}]}`, `{"p":"a"}`, "/;p=a"},
		{v3, "/a", `{parameters: [{name: p, in: query, content: {application/json: {}}}]}`, `{"p":[1]}`, "/a?p=%5B1%5D"},
		{v3, "/a", `{parameters: [{name: p, in: querystring, content: {application/json: {}}}]}`, `{"p":[1]}`, "/a?%5B1%5D"},
		{v3, "/a", `{parameters: [{name: p, in: querystring, content: {application/x-www-form-urlencoded: {}}}]}`, `{"p":{"k":1}}`, "/a?k=1"},
		{v2, "/a", collection(""), list, "/a?p=a,b"},
		{v2, "/a", collection("multi"), list, "/a?p=a&p=b"},
		{v2, "/a", collection("ssv"), list, "/a?p=a%20b"},
		{v2, "/a", collection("tsv"), list, "/a?p=a%09b"},
		{v2, "/a", collection("pipes"), list, "/a?p=a%7Cb"},
		{v2, "/a", `{parameters: [{name: p, in: formData, type: array}]}`, list, "/a application/x-www-form-urlencoded p=a,b"},
		{v2, "/a", `{consumes: ["*/*"], parameters: [{in: body, schema: {type: array}}]}`, `{"body":[1]}`, "/a application/json [1]"},
		{v3, "/a?beta=true", `{parameters: [{name: "f[id]", in: query, schema: {}}]}`, `{"f_id":1}`, "/a?beta=true&f%5Bid%5D=1"},
		{v3, "/a/{id}?q={text}#2", `{}`, `{"id":"1","q":"x"}`, "/a/1?q=x"},
		{v3, "/a/{id}", bodyOf("application/json", `{properties: {id: {}}}`), `{"id":"1","body_id":2}`, `/a/1 application/json {"id":2}`},
		{v3, "/a", bodyOf("text/plain", `{type: string}`), `{"body":"a\n\"b"}`, "/a text/plain a\n\"b"},
		{v3, "/a", bodyOf("application/xml", `{type: object}`), `{"body":"<a/>"}`, "/a application/xml <a/>"},
		{v3, "/a", bodyOf("application/pdf", `{}`), `{"body":"aGk="}`, "/a application/pdf hi"},
		{v3, "/a", bodyOf("*/*", `{type: string, format: binary}`), `{"body":"aGk="}`, "/a application/octet-stream hi"},
		{v3, "/a", `{requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {m: {}, j: {}}}, encoding: {m: {style: deepObject}}}}}}`,
			`{"m":{"k":1},"j":{}}`, "/a application/x-www-form-urlencoded m%5Bk%5D=1&j=%7B%7D"},
	} {
		assert.Equal(t, c.want, sent(t, endpoint(t, c.version, c.path, c.operation), c.args), c.operation)
	}
}

func TestUploadsAreFilesInEveryVersionsWords(t *testing.T) {
	for _, e := range []mapping.Endpoint{
		endpoint(t, v2, "/a", `{parameters: [{name: f, in: formData, type: file}]}`),
		endpoint(t, v3, "/a", bodyOf("multipart/form-data", `{properties: {f: {type: string, format: binary}}}`)),
		endpoint(t, v3, "/a", bodyOf("multipart/form-data", `{properties: {f: {contentMediaType: image/png}}}`)),
		endpoint(t, v3, "/a", bodyOf("multipart/form-data", `{properties: {f: {anyOf: [{format: binary}, {items: {format: binary}}]}}}`)),
	} {
		assert.Contains(t, string(e.Input), `"contentEncoding":"base64"`)
		assert.Regexp(t, `filename="f"\r\nContent-Type: .*\r\n\r\nhi\r\n`, sent(t, e, `{"f":"aGk="}`))
	}
}

func TestTheInputRootIsAlwaysAPlainObject(t *testing.T) {
	for schema, want := range map[string]string{
		`{oneOf: [{type: object}, {type: string}]}`: `"properties":{"body":{"oneOf":[{"type":"object"},{"type":"string"}]}},"required":["body"]`,
		`{type: array}`:  `"properties":{"body":{"type":"array","items":{}}},"required":["body"]`,
		`{type: object}`: `"properties":{"body":{"type":"object"}},"required":["body"]`,
		`{allOf: [{properties: {a: {type: string}}}, {properties: {a: {maxLength: 1}, b: {}}, required: [a]}]}`: `"properties":{"a":{"allOf":[{"type":"string"},{"maxLength":1}]},"b":{}},"required":["a"]`,
		`{properties: {id: {readOnly: true}, n: {}}, required: [id, n]}`:                                        `"properties":{"id":{"readOnly":true},"n":{}},"required":["n"]`,
		`{properties: {a: {}}, additionalProperties: {type: string}}`:                                           `"properties":{"a":{}},"additionalProperties":{"type":"string"}`,
	} {
		assert.Equal(t, `{"type":"object",`+want+`}`, string(endpoint(t, v3, "/a", bodyOf("application/json", schema)).Input))
	}
}

func TestARequiredHeaderThatIsNoArgumentIsSentAsDescribed(t *testing.T) {
	const body = `, requestBody: {required: true, content: {application/json: {schema: {properties: {a: {}}}}}}`
	for _, c := range []struct{ version, name, rest, body, want string }{
		{v3, "X-HTTP-Method-Override", "required: true, schema: {enum: [GET]}", "", "GET"},
		{v3, "x-http-method", "required: true, schema: {allOf: [{const: MERGE}]}", "", "MERGE"},
		{v2, "X-Method-Override", "required: true, type: string, default: PUT", "", "PUT"},
		{v3, "X-HTTP-Method-Override", "schema: {enum: [DELETE]}", "", ""},
		{v2, "accept", "required: true, enum: [text/csv, application/vnd.v2+json]", "", "application/vnd.v2+json"},
		{v2, "Content-Type", "required: true, type: string", "", "application/json"},
		{v3, "Content-Type", "required: true, schema: {enum: [application/vnd.api+json]}", body, "application/vnd.api+json"},
		{v3, "Content-Encoding", "required: true, schema: {enum: [gzip, identity]}", body, "identity"},
	} {
		e := endpoint(t, c.version, "/a", fmt.Sprintf("{parameters: [{name: %s, in: header, %s}]%s}", c.name, c.rest, c.body))
		assert.Empty(t, e.REST.Parameters, c)
		req, err := rest.NewRequest(t.Context(), &url.URL{}, &e, "", json.RawMessage(`{}`))
		require.NoError(t, err)
		assert.Equal(t, c.want, req.Header.Get(c.name), c)
	}
	for _, header := range []string{"Content-Encoding, schema: {enum: [gzip]}", "X-HTTP-Method, schema: {enum: [TRACE]}"} {
		api := mustImport(t, v3+"\npaths: {/a: {post: {parameters: [{in: header, required: true, name: "+header+"}]"+body+"}}}")
		assert.Len(t, api.Skipped, 1, header)
	}
}

func TestAParameterIsWritableEvenIfItsSchemaIsReadOnly(t *testing.T) {
	api := mustImport(t, v3+`
paths: {"/{id}": {get: {parameters: [{name: id, in: path, schema: {$ref: "#/components/schemas/ID"}}]}}}
components: {schemas: {ID: {type: integer, readOnly: true}}}`)
	assert.JSONEq(t, `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`, string(api.Endpoints[0].Input))
}

func TestAliasesAreLegalDistinctAndIndependentOfOrder(t *testing.T) {
	wire := []string{"filter[appId]", "projects.any", "projects_any", "at<", "at>", "_schema", "名前", strings.Repeat("x", 80)}
	aliases := func() map[string]string {
		var list []string
		for _, name := range wire {
			list = append(list, fmt.Sprintf("{name: %q, in: query, schema: {}}", name))
		}
		return endpoint(t, v3, "/a", "{parameters: ["+strings.Join(list, ",")+"]}").Aliases
	}
	first := aliases()
	slices.Reverse(wire)
	assert.Equal(t, first, aliases())
	assert.Len(t, first, len(wire)-1)
	assert.Subset(t, first, map[string]string{"filter_appId": "filter[appId]", "query_projects_any": "projects.any", "query__schema": "_schema"})
	for alias := range first {
		assert.NoError(t, names.Identifier(alias))
	}
}

func TestHeadersThatHTTPOwnsAreNoArguments(t *testing.T) {
	e := endpoint(t, v2, "/a", `{parameters: [{name: authorization, in: header}, {name: Host, in: header},
  {name: Content-Type, in: header}, {name: Accept, in: header}, {name: If-Match, in: header}]}`)
	assert.JSONEq(t, `{"type":"object","properties":{"If-Match":{}}}`, string(e.Input))
}

func TestThePatchTypeFitsTheSchema(t *testing.T) {
	patch := func(schema string) []string {
		return endpoint(t, v2, "/a", `{parameters: [{in: body, schema: `+schema+`}], consumes: [application/json-patch+json,
  application/strategic-merge-patch+json, application/merge-patch+json, application/xml]}`).REST.Body.ContentTypes
	}
	assert.Equal(t, []string{"application/merge-patch+json", "application/strategic-merge-patch+json"}, patch("{type: object}"))
	assert.Equal(t, []string{"application/json-patch+json"}, patch("{type: array}"))
}

func TestOperationsGetKeysHintsAndNotes(t *testing.T) {
	api := mustImport(t, v3+`
paths:
  /a:
    parameters: [{name: p, in: query, schema: {type: string}}]
    get: {operationId: a.list, summary: List, description: All of them., parameters: [{name: p, in: query, schema: {type: integer}}]}
    put: {operationId: twice}
    patch: {operationId: twice}
    post: {responses: {200: {content: {text/event-stream: {}}}}}
    query: {responses: {101: {}}}
    trace: {}
    delete: {parameters: [{name: p}]}
    additionalOperations: {COPY: {}}
  /b: {$ref: "#/gone"}`)
	hints := map[string]mapping.Hints{}
	for _, e := range api.Endpoints {
		hints[e.Key] = e.Hints
	}
	assert.Equal(t, map[string]mapping.Hints{
		"a.list": {ReadOnly: true, Idempotent: true}, "QUERY /a": {ReadOnly: true, Idempotent: true}, "POST /a": {Destructive: true},
		"PUT /a": {Destructive: true, Idempotent: true}, "PATCH /a": {Destructive: true}, "COPY /a": {Destructive: true},
	}, hints)
	assert.Equal(t, "List\n\nAll of them.", api.Endpoints[0].Description)
	assert.JSONEq(t, `{"type":"object","properties":{"p":{"type":"integer"}}}`, string(api.Endpoints[0].Input))
	where := func(notes []mapping.Note) (list []string) {
		for _, n := range notes {
			list = append(list, n.Key+", "+n.Position)
		}
		return list
	}
	assert.ElementsMatch(t, []string{"TRACE /a, line 10", "DELETE /a, line 11", "/b, line 13"}, where(api.Skipped))
	assert.Equal(t, []string{"POST /a, line 8", "QUERY /a, line 9"}, where(api.Flagged))
}

func TestOnlySuccessfulJSONIsAskedForAndDescribed(t *testing.T) {
	e := endpoint(t, v3, "/a", `{responses: {
  200: {content: {application/xml: {schema: {type: string}}, application/hal+json: {schema: {type: object}}}},
  2XX: {content: {application/json: {schema: {type: integer}}}},
  404: {content: {application/problem+json: {schema: {type: boolean}}}}}}`)
	assert.Equal(t, "application/hal+json, application/json", e.REST.Accept)
	assert.JSONEq(t, `{"anyOf":[{"type":"object"},{"type":"integer"}]}`, string(e.Output))
}
