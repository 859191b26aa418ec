package calls_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const nestedNulls = `openapi: 3.2.0
paths:
  /a:
    get: {operationId: list, parameters: [{name: f, in: query, style: deepObject, schema: {properties: {a: {type: string}, b: {type: [string, "null"]}}}}]}
    query: {operationId: find, requestBody: &body {content: {application/json: {schema: {properties: {
      where: {type: [object, "null"], required: [q], properties: {q: {type: string}, after: {type: string}, owner: {type: [string, "null"]}}},
      sort: {type: array, items: {anyOf: [{type: object, required: [by], properties: {by: {type: string}, desc: {type: boolean}}}, {type: string}]}}}}}}}}
    patch: {operationId: change, requestBody: *body}
  /b:
    query: {operationId: form, requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {j: {type: object}}}}}}}`

func TestAReadOnlyToolTakesNullAsAbsenceAtAnyDepth(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, nestedNulls)
	f.CapturePayloads()
	const sent = `{"where":{"q":"x","owner":null},"sort":[{"by":"a"},"b"]}`
	f.Succeeds("support-find", `{"where":{"after":null,"q":"x","owner":null},"sort":[{"by":"a","desc":null},"b"]}`)
	assert.Equal(t, sent, f.CRM.Last().Body)
	assert.JSONEq(t, sent, f.LastRecord().Request.Text)
	assert.Equal(t, []string{"sort[0]", "where.q"}, f.Fails("support-find", `{"where":{"q":null},"sort":[null]}`).Paths())

	assert.Equal(t, "GET /v2/a?f%5Ba%5D=x", sends(f, "support-list", `{"f":{"a":"x","b":null}}`))
	assert.Equal(t, "GET /v2/a", sends(f, "support-list", `{"f":{"a":null,"b":null}}`))
	f.Succeeds("support-form", `{"j":{"a":null}}`)
	assert.Equal(t, "j=%7B%22a%22%3Anull%7D", f.CRM.Last().Body, "a null that can be sent is")
}

func TestAnyOtherToolSaysToLeaveOutANullAtAnyDepth(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, nestedNulls)
	told := f.Fails("support-change", `{"where":{"after":null,"q":null},"sort":[{"by":"a","desc":null}]}`).Text
	assert.Contains(t, told, "where.after: must be a string; leave it out")
	assert.Contains(t, told, "sort[0].desc: must be a boolean; leave it out")
	assert.Contains(t, told, "where.q: must be a string\n")
	assert.Empty(t, f.CRM.Received())
}

func TestAReadOnlyFunctionGetsNoNullThatItsSchemaRefuses(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.ExposeFunctions(fixture.Billing(), registry.Function{
		Key: "echo", Name: "echo", Description: "Echoes.", Hints: mapping.Hints{ReadOnly: true},
		Input: []byte(`{"type":"object","properties":{"page":{"type":"object","properties":{"size":{"type":"integer"}}}}}`),
		Call:  func(_ context.Context, arguments json.RawMessage) (json.RawMessage, error) { return arguments, nil },
	})
	assert.JSONEq(t, `{"page":{}}`, f.Results("echo", `{"page":{"size":null}}`))
}

func TestASearchTakesNullAsAbsence(t *testing.T) {
	t.Parallel()
	fixture.NewSearch(t, mcpgov.Options{}).Succeeds("search_tools", `{"query":"customer","limit":null}`)
}
