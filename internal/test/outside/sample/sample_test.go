package sample_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/sample"
)

func TestAnInstanceFitsItsSchema(t *testing.T) {
	for schema, want := range map[string]string{
		`{"const": 7}`:         `^7$`,
		`{"enum": ["a", "b"]}`: `^"[ab]"$`,
		`{"type": "integer", "exclusiveMinimum": 4, "maximum": 6}`:                                                    `^[56]$`,
		`{"type": "integer", "minimum": 9007199254740993, "multipleOf": 10}`:                                          `^900719925474\d{3}0$`,
		`{"type": "number", "minimum": -0.02, "maximum": -0.01, "multipleOf": 0.01}`:                                  `^-0.0[12]$`,
		`{"type": "string", "pattern": "^(?!a)[ab]{2}-\\d+$", "minLength": 20}`:                                       `^"b[ab]-\d{17,}"$`,
		`{"type": "string", "format": "date"}`:                                                                        `^"\d{4}-\d\d-\d\d"$`,
		`{"type": "string", "contentEncoding": "base64"}`:                                                             `^"([\w+/]{4})+"$`,
		`{"items": {"type": "boolean"}, "uniqueItems": true, "minItems": 2}`:                                          `^\[(true,false|false,true)\]$`,
		`{"additionalProperties": {"const": 1}}`:                                                                      `^{"\w+":1}$`,
		`{"allOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {"const": 2}}}]}`:                       `^{"a":1,"b":2}$`,
		`{"properties": {"a": {"const": 1}, "b": {"const": 2}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}`: `^{("a":1|"b":2)}$`,
		`{"properties": {"a": {"const": 1}, "b": {"const": 2}}, "not": {"required": ["a", "b"]}}`:                     `^{("a":1|"b":2)}$`,
	} {
		for seed := range uint64(20) {
			got, err := sample.Arguments(json.RawMessage(schema), seed)
			require.NoError(t, err, schema)
			assert.Regexp(t, want, string(got), schema)
		}
	}
}

func TestRequiredLeavesOutWhatIsOptional(t *testing.T) {
	got, err := sample.Required(json.RawMessage(`{"required": ["a"], "properties": {"a": {"type": "array"}, "b": {}}}`), 1)
	require.NoError(t, err)
	assert.JSONEq(t, `{"a": []}`, string(got))
}

func TestASeedDecidesTheInstance(t *testing.T) {
	instance := func(seed uint64) string {
		got, err := sample.Arguments(json.RawMessage(`{"properties": {"a": {}, "b": {}, "c": {"type": "number"}}}`), seed)
		require.NoError(t, err)
		return string(got)
	}
	first := instance(1)
	assert.Equal(t, first, instance(1))
	assert.NotEqual(t, first, instance(2))
}

func TestASchemaThatNothingFitsIsAnError(t *testing.T) {
	_, err := sample.Arguments(json.RawMessage(`{"required": ["a"], "properties": {"a": false}}`), 1)
	assert.ErrorContains(t, err, "no valid instance: a:")
}
