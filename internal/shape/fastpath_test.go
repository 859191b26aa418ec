package shape_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// edges are values at and around the bounds and choices of keywords, and text that is barely JSON or not at all.
var edges = strings.Fields(`null true false 0 -0 1 2 3 -1 1.0 1.5 2e0 1e-400 -1e-400 1e400 1e401 0.99999999999999999999 2.00000000000000000001
	9007199254740992 9007199254740993 "" "a" "\u0061" "b" "ab" "é" "éé" "\ud83d\ude00" "a\n" "abc" "1" "cat" "dog" "\ud800" 01 tru
	[] [1] [1,1] [1,"a",2] [[]] [1,] {} {"a":1} {"a":1,"\u0061":1} {"b":1} {"a":1,"b":2,"c":3} {"id":1} {"ID":1} {"kind":"cat"} {"a"}`)

var keywords = strings.Fields(`"type":"object" "type":"array" "type":"string" "type":"integer" "type":"number" "type":["integer","null"]
	"minimum":0 "minimum":1 "maximum":2 "maximum":0 "exclusiveMinimum":1 "exclusiveMaximum":2 "maximum":9007199254740992 "minimum":1e-400
	"minimum":1.00000000000000000001 "maximum":1e399 "multipleOf":2 "minLength":2 "maxLength":1 "pattern":"^a$" "pattern":"^(?=a)"
	"minItems":1 "maxItems":1 "uniqueItems":true "uniqueItems":false "minProperties":1 "maxProperties":1 "default":1 "readOnly":true
	"enum":["a",1,null] "enum":[] "enum":[[1],{}] "const":"a" "const":null "required":["a"] "required":["b","c"] "dependentRequired":{"a":["b"]}
	"additionalProperties":false "additionalProperties":true "$ref":"#/$defs/Entity" "$ref":"#/$defs/Pet" "$ref":"#/$defs/Filter"
	"properties":{"a":@} "properties":{"a":@,"b":@} "properties":{"a":@,"c":false} "items":@ "additionalProperties":@ "allOf":[@] "allOf":[@,@]
	"anyOf":[@,{"type":"null"}] "anyOf":[@,@] "oneOf":[@,@] "oneOf":[@] "not":@ "if":@,"then":@ "prefixItems":[@] "contains":@
	"patternProperties":{"^a":@} "propertyNames":@ "unevaluatedProperties":@ "dependentSchemas":{"a":@}`)

// dice make schemas and documents.
type dice struct{ *rand.Rand }

func (d dice) pick(from []string) string { return from[d.IntN(len(from))] }

func (d dice) schema(depth int) string {
	chosen := map[string]string{}
	for range d.IntN(4) {
		keyword := d.pick(keywords)
		if d.IntN(4) == 0 {
			keyword = `"properties":{"a":@,"b":@}`
		}
		name, _, _ := strings.Cut(keyword, ":")
		for depth > 0 && strings.Contains(keyword, "@") {
			keyword = strings.Replace(keyword, "@", d.schema(depth-1), 1)
		}
		chosen[name] = strings.ReplaceAll(keyword, "@", "{}")
	}
	return "{" + strings.Join(slices.Sorted(maps.Values(chosen)), ",") + "}"
}

// document follows a listed schema, but for one choice in every few if few is not zero.
func (d dice) document(listed any, few int) string {
	s, _ := listed.(map[string]any)
	deviates := func() bool { return few > 0 && d.IntN(few) == 0 }
	if deviates() {
		return d.pick(edges)
	}
	if only, ok := s["const"]; ok {
		s = map[string]any{"enum": []any{only}}
	}
	if choices, _ := s["enum"].([]any); len(choices) > 0 {
		text, _ := json.Marshal(choices[d.IntN(len(choices))])
		return string(text)
	}
	if properties, ok := s["properties"].(map[string]any); ok {
		required, _ := s["required"].([]any)
		var members []string
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			if (slices.Contains(required, any(name)) || d.IntN(len(properties)) < 2) && !deviates() {
				members = append(members, fmt.Sprintf("%q:%s", name, d.document(properties[name], few)))
			}
		}
		if deviates() {
			members = append(members, d.pick([]string{`"a"`, `"A"`, `"\u0061"`, `"b"`, `"c"`, `"id"`, `"x"`})+":"+d.pick(edges))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		if forms, _ := s[keyword].([]any); len(forms) > 0 {
			return d.document(forms[d.IntN(len(forms))], few)
		}
	}
	if items, ok := s["items"]; ok {
		return "[" + d.document(items, few) + "]"
	}
	if usual, ok := map[string]string{"string": `"ab"`, "integer": "1", "number": "1.5", "boolean": "true", "object": "{}"}[fmt.Sprint(s["type"])]; ok {
		return usual
	}
	return d.pick(edges)
}

// A tally counts the documents that the full schema accepts, and those of them that the fast path passes.
type tally struct{ valid, passed int }

func (n *tally) compare(t *testing.T, v *shape.Validator, about any, args string) {
	t.Helper()
	problems, passes := v.ValidateFull([]byte(args)), v.Passes([]byte(args))
	if problems == nil {
		n.valid++
	}
	if passes {
		n.passed++
		require.Empty(t, problems, "%v passes %.300s", about, args)
	}
}

func TestTheFastPathNeverPassesWhatTheFullSchemaRefuses(t *testing.T) {
	rules := []string{`{"v.a":{"as":"x"}}`, `{"v.a":{"hide":true}}`, `{"v.a":{"fromClaim":"org"}}`, `{"v.a.b":{"fromClaim":"org"}}`, `{"v[].a":{"fixed":1}}`}
	var n tally
	for seed := range uint64(1500) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		f := fixture{args: `"v":` + d.schema(d.IntN(3)), rules: `{"request":` + d.pick(rules) + `}`}
		s, err := f.compile(t)
		if err != nil { // The rule does not fit the schema.
			f.rules = ""
			s = f.shape(t)
		}
		v, err := s.Validator()
		require.NoError(t, err)
		listed := parsed(t, s.Input())
		for _, edge := range edges {
			n.compare(t, v, f, `{"v":`+edge+`}`)
			n.compare(t, v, f, d.document(listed, 6))
		}
	}
	assert.Greater(t, n.passed, n.valid/2)
}

func TestTheFastPathAgreesOnRealEndpointsAndPassesMostOfTheirArguments(t *testing.T) {
	for _, name := range []string{"asana-3.0.yaml", "discord-3.1.json", kubernetes, "openai-3.1.yaml", "ory-hydra-2.0.json"} {
		t.Run(name, func(t *testing.T) {
			api, d := corpusAPI(t, name), dice{rand.New(rand.NewPCG(1, 0))}
			library := shape.NewLibrary(api.Definitions)
			var ordinary, mutated tally
			for _, e := range api.Endpoints {
				s, err := library.Compile(e, mapping.Rules{}, nil)
				require.NoError(t, err)
				v, err := s.Validator()
				require.NoError(t, err)
				listed := parsed(t, s.Input())
				for range 4 {
					ordinary.compare(t, v, e.Key, d.document(listed, 0))
					mutated.compare(t, v, e.Key, d.document(listed, 8))
				}
			}
			t.Logf("ordinary %+v, mutated %+v", ordinary, mutated)
			assert.Greater(t, ordinary.passed, ordinary.valid*9/10)
		})
	}
}

func TestTheFastPathPassesOrdinaryArguments(t *testing.T) {
	assert.True(t, orders.validator(t).Passes(kilobyte("customerId", "orderId")))
	for schema, value := range map[string]string{
		`{"type":"integer","minimum":1,"maximum":1}`:                       `1`,
		`{"type":"number","exclusiveMinimum":0,"maximum":0.1}`:             `0.1`,
		`{"type":"string","pattern":"^é\\n$","maxLength":2,"format":"x"}`:  `"\u00e9\n"`,
		`{"items":{"enum":["a","b"]},"maxItems":2}`:                        `[ "b", "a" ]`,
		`{"anyOf":[{"$ref":"#/$defs/Entity"},{"type":"null"}]}`:            `{"tag":"x"}`,
		`{"$ref":"#/$defs/Filter","default":{}}`:                           `{"filters":[{"op":"eq"}]}`,
		`{"additionalProperties":{"type":"boolean"},"required":["a"]}`:     `{"a":true,"b":false}`,
		`{"properties":{"free":{},"unusual":{"not":{"type":"string"}}}}`:   `{"free":{"a":[1,{}]}}`,
		`{"oneOf":[{"const":1},{"const":2},{"items":{"type":"integer"}}]}`: `2`,
	} {
		assert.True(t, fixture{args: `"v":` + schema}.validator(t).Passes([]byte(`{"v":`+value+`}`)), "%s on %s", schema, value)
	}
}

func TestTheFastPathStopsWhatOnlyTheWholeOfAComposedSchemaRefuses(t *testing.T) {
	for schema, value := range map[string]string{
		`{"oneOf":[{"required":["a"]},{"required":["b"]}]}`:                     `{"a":1,"b":2}`,
		`{"properties":{"id":{"readOnly":true}},"additionalProperties":true}`:   `{"ID":1}`,
		`{"properties":{"id":{"readOnly":true}},"allOf":[{"type":"object"}]}`:   `{"other":1}`,
		`{"maxItems":1,"allOf":[{"type":"array"}]}`:                             `[1,2]`,
		`{"maxLength":1,"anyOf":[{"type":"string"},{"type":"null"}]}`:           `"ab"`,
		`{"anyOf":[{"type":"string"}],"oneOf":[{"type":"null"},{"const":"a"}]}`: `"b"`,
	} {
		v, args := fixture{args: `"v":` + schema}.validator(t), []byte(`{"v":`+value+`}`)
		assert.NotEmpty(t, v.ValidateFull(args), "%s on %s", schema, value)
		assert.False(t, v.Passes(args), "%s on %s", schema, value)
	}
	// The arguments themselves are closed, whatever they are composed of.
	assert.False(t, fixture{more: `"allOf":[{"type":"object"}]`}.validator(t).Passes([]byte(`{"other":1}`)))
}

func TestTheFastPathKeepsToTheLimitsOfTheFullSchema(t *testing.T) {
	v := fixture{args: `"v":{"items":{"pattern":"a{1000}b"}},"free":{}`}.validator(t)
	for _, args := range []string{
		`{"v":["` + strings.Repeat("a", 200_000) + `b"]}`,
		`{"free":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + `}`,
		"{\"free\":\"\xff\"}", `{} {}`, `{"free":1`,
	} {
		assert.NotEmpty(t, v.ValidateFull([]byte(args)), "%.40s", args)
		assert.False(t, v.Passes([]byte(args)), "%.40s", args)
	}
}

func TestALibraryKeepsFewFullSchemasAndEveryValidatorStillRefuses(t *testing.T) {
	s := orders.shape(t)
	validators := make([]*shape.Validator, 2*shape.MaxFull)
	for i := range validators {
		var err error
		validators[i], err = s.Validator()
		require.NoError(t, err)
		require.Empty(t, validators[i].Validate([]byte(`{"customerId":1}`)))
		require.False(t, validators[i].HoldsFull())
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for _, v := range validators {
				assert.Equal(t, "customerId: must be an integer", v.Validate([]byte(`{"customerId":"1"}`)).Error())
			}
		})
	}
	group.Wait()
	assert.Len(t, slices.DeleteFunc(validators, func(v *shape.Validator) bool { return !v.HoldsFull() }), shape.MaxFull)
}
