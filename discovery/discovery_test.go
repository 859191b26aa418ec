package discovery_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const annotated = `{"title":"T","description":"D","type":"string","format":"date","examples":["x"],"$comment":"C"}`

func listed(t *testing.T, mode discovery.Mode, schema string) string {
	t.Helper()
	got, err := mode.Apply([]byte(schema))
	require.NoError(t, err)
	return string(got)
}

func TestTheDefaultModeListsTheWholeSchema(t *testing.T) {
	assert.Equal(t, annotated, listed(t, "", annotated))
}

func TestStructureRemovesAnnotationsThroughEveryApplicator(t *testing.T) {
	for form, keywords := range map[string]string{
		`{%q:%s}`: `not if then else items additionalItems contains unevaluatedItems
			additionalProperties propertyNames unevaluatedProperties contentSchema`,
		`{%q:[true,%s]}`:                   `allOf anyOf oneOf prefixItems items`,
		`{%q:{"title":%s,"format":false}}`: `properties patternProperties dependentSchemas $defs definitions dependencies`,
	} {
		for keyword := range strings.FieldsSeq(keywords) {
			twice := func(leaf string) string { return fmt.Sprintf(form, keyword, fmt.Sprintf(form, keyword, leaf)) }
			assert.Equal(t, twice(`{"type":"string"}`), listed(t, discovery.Structure, twice(annotated)))
		}
	}
}

func TestStructureKeepsFieldsDataOrderAndDigits(t *testing.T) {
	for _, schema := range []string{
		`{"properties":{"title":{},"description":{},"format":{},"properties":{"properties":{"examples":{}}}},"required":["title"]}`,
		`{"enum":[` + annotated + `],"const":` + annotated + `,"default":{"items":` + annotated + `}}`,
		`{"dependentRequired":{"title":["format"]},"dependencies":{"title":["format"]}}`,
		`{"type":"number","maximum":9007199254740993,"minimum":19.90,"multipleOf":1E-2,"pattern":"<&>"}`,
		`true`,
	} {
		assert.Equal(t, schema, listed(t, discovery.Structure, schema))
	}
}

func TestAMalformedSchemaIsAnError(t *testing.T) {
	for _, schema := range []string{``, `{"type":`, `{} {}`, `{"a":1,"a":2}`} {
		_, err := discovery.Structure.Apply([]byte(schema))
		assert.ErrorContains(t, err, "reading the schema", schema)
		_, err = discovery.Describe([]byte(schema))
		assert.ErrorContains(t, err, "reading the schema", schema)
	}
}

func TestOnlyKnownModesAreValidAndHaveGuidance(t *testing.T) {
	for _, mode := range append(discovery.Modes(), "") {
		assert.NoError(t, mode.Validate())
		assert.NotEmpty(t, mode.Guidance())
	}
	var problems problem.List
	require.ErrorAs(t, discovery.Mode("Lazy").Validate(), &problems)
	assert.EqualError(t, problems, `"Lazy" is not a discovery mode; use one of [full structure lazy search]`)
	_, err := discovery.Mode("Lazy").Apply([]byte(`{}`))
	assert.Equal(t, problems, err)
}

func TestTheDigestFollowsTheSchemaButNotItsLayout(t *testing.T) {
	digest := discovery.Digest([]byte(`{"maximum":9007199254740993}`))
	assert.Equal(t, digest, discovery.Digest([]byte("{\n  \"maximum\": 9007199254740993\n}\n")))
	assert.NotEqual(t, digest, discovery.Digest([]byte(`{"maximum":9007199254740992}`)))
}

func TestDescribeAddsTheRequiredDigestAndKeepsTheRest(t *testing.T) {
	for schema, want := range map[string]string{
		`{}`:                                   `{"properties":{%s},"required":["_schema"]}`,
		`{ "required": [], "properties": {} }`: `{"required":["_schema"],"properties":{%s}}`,
		`{"properties":{"b":{"maximum":1.50,"required":[]}},"required":["b"],"title":"T"}`: `{"properties":{"b":{"maximum":1.50,"required":[]},%s},"required":["b","_schema"],"title":"T"}`,
	} {
		got, err := discovery.Describe([]byte(schema))
		require.NoError(t, err)
		property := `"_schema":{"type":"string","const":"` + discovery.Digest([]byte(schema)) + `"}`
		assert.Equal(t, fmt.Sprintf(want, property), string(got))
	}
}

func TestDescribeRefusesASchemaThatCannotCarryTheDigest(t *testing.T) {
	for schema, want := range map[string]string{
		`true`:                          "not a JSON object",
		`{"required":true}`:             `"required" has the wrong type`,
		`{"properties":{"_schema":{}}}`: "rename the field",
	} {
		_, err := discovery.Describe([]byte(schema))
		assert.ErrorContains(t, err, want)
	}
}

func TestTakeDigestLeavesEveryOtherByte(t *testing.T) {
	for args, want := range map[string]string{
		`{"_schema":"d"}`:                        `{}`,
		`{"_schema":"d","a":19.90}`:              `{"a":19.90}`,
		`{"a":1,"_schema":"d","a":2}`:            `{"a":1,"a":2}`,
		`{"a":"\u00e9","\u005fschema":"\u0064"}`: `{"a":"\u00e9"}`,
		` { "_schema" : "d" , "a" : 1 } `:        ` { "a" : 1 } `,
		`{ "a" : 1 , "_schema" : "d" }`:          `{ "a" : 1 }`,
		`{"_schema":"d","a":{"_schema":1}} x`:    `{"a":{"_schema":1}} x`,
	} {
		input := []byte(args)
		digest, rest, err := discovery.TakeDigest(input)
		require.NoError(t, err, args)
		assert.Equal(t, "d", digest)
		assert.Equal(t, want, string(rest))
		assert.Equal(t, args, string(input), "the input was modified")
	}
}

func TestArgumentsWithoutADigestAreReturnedUntouched(t *testing.T) {
	for _, args := range []string{``, `null`, `{ "a": 1 }`, `{"a":{"_schema":"d"},"b":"_schema"}`, `["_schema","d"]`} {
		digest, rest, err := discovery.TakeDigest([]byte(args))
		require.NoError(t, err, args)
		assert.Empty(t, digest)
		assert.Equal(t, args, string(rest))
	}
}

func TestAnAmbiguousDigestIsAnError(t *testing.T) {
	for args, want := range map[string]string{
		`{"_schema":"a","_schema":"b"}`: "more than once",
		`{"_schema":12}`:                "must be a string",
		`{"_schema":null}`:              "must be a string",
		`{"_schema":"d"`:                "reading the arguments",
		`{"_schema":"d",}`:              "reading the arguments",
	} {
		digest, rest, err := discovery.TakeDigest([]byte(args))
		assert.ErrorContains(t, err, want, args)
		assert.Empty(t, digest)
		assert.Equal(t, args, string(rest))
	}
}
