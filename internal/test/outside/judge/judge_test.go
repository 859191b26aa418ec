package judge_test

import (
	"encoding/json"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/judge"
)

const pets = `
openapi: 3.0.3
info: {title: Pets, version: "1"}
paths:
  /pets/{id}:
    put:
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: string, enum: [a, b]}}}
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, required: [name], properties: {name: {type: string, default: Rex}}}}
          application/cbor: {schema: {type: object}}
      responses: {"204": {description: Saved}}
`

func TestTheJudgeTellsRightRequestsFromWrongOnes(t *testing.T) {
	operations, err := judge.Load([]byte(pets))
	require.NoError(t, err)
	check := func(method, target, contentType, body string) error {
		r := httptest.NewRequestWithContext(t.Context(), method, target, nil)
		r.Header.Set("Content-Type", contentType)
		return operations[0].Check(r, []byte(body))
	}
	const plain, rex = "application/json", `{"name": "Rex"}`
	require.NoError(t, check("PUT", "/pets/7?tags=a,b", plain, rex))
	require.ErrorIs(t, check("PUT", "/pets/7", "application/cbor", "\xa0"), judge.ErrUnjudged)

	for fault, err := range map[string]error{
		"method":     check("POST", "/pets/7", plain, rex),
		"path":       check("PUT", "/pets/7/8", plain, rex),
		"variable":   check("PUT", "/pets/seven", plain, rex),
		"style":      check("PUT", "/pets/7?tags=a|b", plain, rex),
		"media type": check("PUT", "/pets/7", "text/plain", rex),
		"no body":    check("PUT", "/pets/7", plain, ""),
		"no field":   check("PUT", "/pets/7", plain, "{}"),
	} {
		assert.Error(t, err, fault)
		assert.NotErrorIs(t, err, judge.ErrUnjudged, fault)
	}
}

func TestAnArgumentThatWasNotSentIsNoticed(t *testing.T) {
	sent := request{httptest.NewRequestWithContext(t.Context(), "PUT", "/pets/7?q=a%26b", nil), []byte(`{"name":"Rex"}`)}
	assert.NoError(t, sent.carries(json.RawMessage(`{"id": 7, "query": "a&b", "name": "Rex"}`)))
	assert.ErrorContains(t, sent.carries(json.RawMessage(`{"id": 7, "tags": ["dog"]}`)), "/tags/0")
}
