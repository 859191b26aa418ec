package shape_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAListOfTypesIsListedAsAnAnyOfWithTheSameMeaning(t *testing.T) {
	values := []string{`null`, `""`, `"a"`, `"abc"`, `1`, `7`, `1.5`, `true`, `[]`, `[1]`, `["a"]`, `{}`, `{"a":1}`, `{"a":"x"}`, `{"b":1}`, `{"a":1,"c":1}`}
	for schema, want := range map[string]string{
		`{"type":["string","null"],"description":"D.","default":null,"maxLength":2}`: `{"description":"D.","default":null,"anyOf":[{"type":"string","maxLength":2},{"type":"null"}]}`,
		`{"type":["array","null"],"items":{"type":"integer"},"minItems":1}`:          `{"anyOf":[{"type":"array","minItems":1,"items":{"type":"integer"}},{"type":"null"}]}`,
		`{"type":["string","integer","null"],"enum":["a",7,null]}`:                   `{"anyOf":[{"type":"string","enum":["a"]},{"type":"integer","enum":[7]},{"type":"null"}]}`,
		`{"type":["string","null"],"enum":["a"]}`:                                    `{"type":"string","enum":["a"]}`,
		`{"type":["string","null"],"const":"a"}`:                                     `{"type":"string","const":"a"}`,
		`{"type":["integer","number"]}`:                                              `{"type":"number"}`,
		`{"type":["string","null"],"anyOf":[{"type":"string"},{"type":"null"}]}`:     `{"anyOf":[{"type":"string"},{"type":"null"}]}`,

		`{"type":["string","null"],"enum":[1]}`:                                                                        "",
		`{"type":["string","number","boolean"],"minLength":1,"minimum":2}`:                                             "",
		`{"type":["object","null"],"properties":{"a":{"type":["integer","null"]}},"additionalProperties":false}`:       "",
		`{"type":["object","null"],"anyOf":[{"required":["a"]},{"required":["b"]}],"allOf":[{"maxProperties":1}]}`:     "",
		`{"type":["object","array"],"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false,"required":["a"]}`: "",
		`{"type":["object","string"],"additionalProperties":{"type":["integer","boolean"]},"not":{"const":"a"}}`:       "",
		`{"not":{"type":["string","null"]}}`:                                                                           "",
	} {
		f := fixture{args: `"v":` + schema, output: schema}
		listed := f.shape(t).Output()
		assert.NotContains(t, string(listed)+string(f.shape(t).Input()), `"type":[`)
		if want != "" {
			assert.JSONEq(t, want, string(listed))
		}
		before, after := judge(t, []byte(schema)), judge(t, listed)
		for _, value := range values {
			v := parsed(t, []byte(value))
			assert.Equal(t, before.Validate(v) == nil, after.Validate(v) == nil, "%s in %s", value, listed)
		}
	}
}

func TestACutListingHasNoListOfTypes(t *testing.T) {
	schema := `{"type":"string"}`
	for range 45 {
		schema = `{"anyOf":[{"type":["object","array"],"required":["a"],"properties":{"a":` + schema + `}},{"type":"null"}]}`
	}
	listed := fixture{args: `"v":` + schema}.shape(t).Input()
	assert.NotRegexp(t, `"type":(\[|"string")`, string(listed))
	judge(t, listed)
}

func TestAWholeNumberWithAPointIsAnIntegerToATest(t *testing.T) {
	f := fixture{args: `"n":{"not":{"type":"integer"}}`}
	assert.Contains(t, f.faults(t, `{"n":1.0}`), "rules out")
	assert.Empty(t, f.faults(t, `{"n":1.5}`))
}
