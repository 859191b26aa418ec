package shape_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestEveryFaultIsListedInOrderUnderItsExposedPath(t *testing.T) {
	f := fixture{
		args: `"cust_no":{"type":"integer"},"role":{"enum":["staff","faculty"]},"topic":{"type":"string"},
			"ords":{"type":"array","items":{"properties":{"q":{"type":"integer","minimum":1},"sku":{"pattern":"^[A-Z]+$"}}}}`,
		more:  `"required":["cust_no","role"]`,
		rules: `{"request":{"cust_no":{"as":"customerId"},"ords":{"as":"orders"},"ords[].q":{"as":"qty"}}}`,
	}
	assert.Equal(t, problem.List{
		{Path: "customerId", Message: "is required; give an integer"},
		{Path: "orders[2].qty", Message: "must be an integer"},
		{Path: "orders[10].qty", Message: "must be at least 1"},
		{Path: "orders[10].sku", Message: "must match the pattern ^[A-Z]+$"},
		{Path: "role", Message: `is required; give "staff" or "faculty"`},
		{Path: "topik", Message: "is not an accepted name; use customerId, orders, role or topic"},
	}, f.validator(t).Validate([]byte(`{"topik":1,"orders":[{},{},{"qty":1.5},{},{},{},{},{},{},{},{"qty":0,"sku":"hunter2"}]}`)))
}

func TestTheListOfFaultsIsCapped(t *testing.T) {
	problems := fixture{args: `"a":{"items":{"type":"string"}}`}.validator(t).Validate([]byte(`{"a":[` + strings.Repeat("1,", 99) + `1]}`))
	require.Len(t, problems, 26)
	assert.Equal(t, "and 75 further faults not listed", problems[25].Message)
}

func TestAValueIsHeldToItsSchema(t *testing.T) {
	const (
		ab       = `{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}`
		nestedAB = `{"allOf":[{"properties":{"x":{"properties":{"a":{}}}}},{"properties":{"x":{"properties":{"b":{}}}}}]}`
		pet      = `{"$ref":"#/$defs/Pet"}`
		entity   = `{"allOf":[{"$ref":"#/$defs/Entity"},{"required":["id","tag"],"additionalProperties":true}]}`
	)
	for _, c := range []struct{ name, schema, value, want string }{
		{"nothing is coerced", `{"type":"integer"}`, `"7"`, "v: must be an integer"},
		{"1.0 is no integer", `{"type":"integer"}`, `1.0`, "v: must be an integer written in digits alone, with no point or exponent"},
		{"1e3 is a number", `{"anyOf":[{"type":"integer"},{"type":"number"}]}`, `1e3`, ""},
		{"bounds are exact", `{"maximum":9007199254740992}`, `9007199254740993`, "v: must be at most 9007199254740992"},
		{"format is not asserted", `{"format":"email"}`, `"nope"`, ""},
		{"lookahead passes", `{"pattern":"^(?=.*\\d)\\w+$"}`, `"abc1"`, ""},
		{"lookahead fails", `{"pattern":"^(?=.*\\d)\\w+$"}`, `"abc"`, `v: must match the pattern ^(?=.*\d)\w+$`},
		{"$ is the very end", `{"pattern":"^(a)\\1$"}`, `"aa\n"`, `v: must match the pattern ^(a)\1$`},
		{"a name is explained", `{"propertyNames":{"maxLength":1}}`, `{"ab":1}`, `v: has the name "ab", which must have at most 1 character`},

		{"declared properties close", `{"$ref":"#/$defs/Address"}`, `{"town":1}`, "v.town: is not an accepted name; use city or zip_cd"},
		{"explicitly closed reads the same", `{"properties":{"a":{}},"additionalProperties":false}`, `{"b":1}`, "v.b: is not an accepted name; use a"},
		{"no properties is open", `{"type":"object"}`, `{"any":{"thing":1}}`, ""},
		{"additionalProperties opens", `{"properties":{"a":{}},"additionalProperties":true}`, `{"b":1}`, ""},
		{"map values close", `{"additionalProperties":{"properties":{"a":{}}}}`, `{"k":{"b":1}}`, "v.k.b: is not an accepted name; use a"},
		{"a pattern declares", `{"properties":{"a":{}},"patternProperties":{"^x-":{}}}`, `{"x-y":1}`, ""},
		{"required declares", `{"properties":{"a":{}},"required":["b"]}`, `{"b":1}`, ""},
		{"a condition does not close", `{"if":{"properties":{"a":{"const":1}}},"then":{"required":["b"]}}`, `{"a":2,"c":1}`, ""},
		{"allOf joins names", `{"allOf":[` + ab + `]}`, `{"a":1,"b":2}`, ""},
		{"allOf still closes", `{"allOf":[` + ab + `]}`, `{"a":1,"b":2,"c":3}`, "v.c: is not an accepted name; use a or b"},
		{"allOf joins nested names", nestedAB, `{"x":{"a":1,"b":2}}`, ""},
		{"anyOf joins the branches that fit", `{"anyOf":[` + ab + `]}`, `{"a":1,"b":2}`, ""},
		{"an open branch stays open", `{"anyOf":[` + ab + `,{"type":"object"}]}`, `{"a":1,"c":2}`, ""},
		{"oneOf branches may overlap", `{"oneOf":[{"properties":{"a":{}}},{"properties":{"a":{},"b":{}}}]}`, `{"a":1,"b":2}`, ""},
		{"oneOf alternatives exclude", `{"oneOf":[` + ab + `]}`, `{"a":1,"b":2}`, "v: has both a and b, which are alternatives; give only one"},
		{"another branch's name is unknown", pet, `{"kind":"dog","lives":1}`, "v.lives: is not an accepted name; use bark or kind"},
		{"a base may list its subtypes", pet, `{"kind":"cat","lives":9}`, ""},
		{"a subtype may extend such a base", `{"$ref":"#/$defs/Dog"}`, `{"kind":"dog","bark":"loud"}`, ""},

		{"a union reports the branch meant", pet, `{"kind":"cat","lives":"9"}`, "v.lives: must be an integer"},
		{"a union lists its tags", pet, `{"kind":"fish"}`, `v.kind: must be "cat" or "dog"`},
		{"a union lists its types", `{"anyOf":[{"type":"string"},{"enum":[1]},{"type":"null"}]}`, `true`, "v: must be a string, 1 or null"},
		{"a union offers only what is sure", `{"oneOf":[{"properties":{"k":{"const":1},"x":{"type":"string"}},"required":["x"]},
			{"properties":{"k":{"const":2},"x":{"type":["string","null"]}}}]}`, `{"k":1}`, "v.x: is required; give a string"},
		{"a union lists its forms", `{"oneOf":[` + ab + `]}`, `{}`, "v: fits none of its forms: either a is required; or b is required"},

		{"readOnly is not required", entity, `{"tag":"x"}`, ""},
		{"readOnly is no argument", entity, `{"tag":"x","id":1}`, "v.id: is not an accepted name; use tag"},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.want, fixture{args: `"v":` + c.schema}.faults(t, `{"v":`+c.value+`}`))
		})
	}
}

// The validator builds the library's schemas itself, so it is held to the library's compiler.
func TestEveryKeywordMeansWhatTheSpecificationSays(t *testing.T) {
	values := strings.Fields(`null true 0 1 2 2.5 6 -1 "" "a" "ab" "éé" "abc" [] [1] [1,1] [1,"a"] ["a",1,2] [1,2,3]
		{} {"a":1} {"a":"x"} {"b":1} {"a":1,"b":2} {"a":1,"b":2,"cc":3}`)
	for schema := range strings.FieldsSeq(`true false {"type":["integer","null"]} {"type":"number"} {"const":{"a":1}} {"const":null}
		{"enum":[1.0,"a",[1],null]} {"enum":[]} {"minimum":1} {"maximum":2} {"exclusiveMinimum":1} {"exclusiveMaximum":2} {"multipleOf":1.25}
		{"minLength":2} {"maxLength":2} {"pattern":"^a"} {"minItems":2} {"maxItems":1} {"uniqueItems":true} {"items":{"type":"integer"}}
		{"prefixItems":[{"type":"string"}],"items":{"type":"integer"}} {"prefixItems":[{}],"unevaluatedItems":false}
		{"allOf":[{"items":{"type":"integer"}}],"unevaluatedItems":false} {"contains":{"type":"string"}}
		{"contains":{"type":"integer"},"minContains":2,"maxContains":2} {"minProperties":2} {"maxProperties":1} {"required":["a"]}
		{"dependentRequired":{"a":["b"]}} {"dependentSchemas":{"a":{"required":["b"]}}} {"propertyNames":{"maxLength":1}}
		{"properties":{"a":{"type":"string"}},"additionalProperties":{"const":1}} {"patternProperties":{"^[ab]":{"const":1}},"additionalProperties":false}
		{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false} {"not":{"type":"string"}} {"allOf":[{"minimum":1},{"maximum":2}]}
		{"anyOf":[{"type":"string"},{"type":"array"}],"oneOf":[{"type":"array"},{"type":"null"}]} {"oneOf":[{"type":"object","required":["a"]},{"type":"object","required":["b"]}]}
		{"if":{"type":"string"},"then":{"minLength":2},"else":{"type":"array"}}`) {
		f := fixture{args: `"v":` + schema}
		want, validator, listed := judge(t, []byte(schema)), f.validator(t), judge(t, f.shape(t).Input())
		for _, value := range values {
			valid, args := want.Validate(parsed(t, []byte(value))) == nil, []byte(`{"v":`+value+`}`)
			assert.Equal(t, valid, len(validator.Validate(args)) == 0, "%s on %s", schema, value)
			assert.Equal(t, valid, listed.Validate(parsed(t, args)) == nil, "listed: %s on %s", schema, value)
		}
	}
}

func TestASourceNameIsRejectedLikeAnUnknownOne(t *testing.T) {
	f := fixture{
		args:  `"cust_no":{},"ssn":{},"SSN":{},"fmt":{},"kind":{}`,
		rules: `{"request":{"cust_no":{"as":"customerId"},"ssn":{"hide":true},"fmt":{"fixed":1},"kind":{"fromClaim":"org"}}}`,
	}
	unknown := f.faults(t, `{"nope":1}`)
	f.more = `"additionalProperties":true`
	assert.Empty(t, f.faults(t, `{"nope":1,"SSN":"a field of its own"}`))
	for _, name := range []string{"cust_no", "CUST_NO", "ssn", "Ssn", "fmt", "\u212Aind"} {
		assert.Equal(t, strings.Replace(unknown, "nope", name, 1), f.faults(t, `{"`+name+`":1}`))
	}
}

func TestMalformedArgumentsAreRefusedWithoutBeingEchoed(t *testing.T) {
	f := fixture{args: `"a":{},"twice":{"$ref":"#/$defs/Twice"}`}
	for args, want := range map[string]string{
		`[]`:                            "must be a JSON object",
		`"hunter2"`:                     "must be a JSON object",
		`{"a":1,"\u0061":2}`:            "a: is given twice",
		`{"a":[{"b":1},{"b":1,"b":2}]}`: "a[1].b: is given twice",
		"{\"a\":\"hunter2\xff\"}":       "not valid UTF-8",
		`{"a":"\ud800"}`:                "not valid JSON",
		`{"a":hunter2}`:                 "not valid JSON",
		`{"a":1} {}`:                    "not valid JSON",
		`{"a":[1e999999999]}`:           "a[0]: is too long a number",

		`{"a":` + strings.Repeat("9", 500) + `}`:                                     "a: is too long a number",
		`{"a":` + strings.Repeat("[", 100_000):                                       "the most is 64 levels",
		`{"twice":` + strings.Repeat(`{"next":`, 50) + "1" + strings.Repeat("}", 51): "too deeply nested to check",
	} {
		faults := f.faults(t, args)
		assert.Contains(t, faults, want)
		assert.NotContains(t, faults, "hunter2")
	}
}

func TestAPatternThatTimesOutFailsClosed(t *testing.T) {
	f := fixture{args: `"v":{"items":{"not":{"pattern":"^(?=(a|aa|a{3})+\\1$)"}}}`}
	slow := `"` + strings.Repeat("a", 200) + `!"`
	assert.Contains(t, f.faults(t, `{"v":[`+strings.Repeat(slow+",", 1000)+slow+`]}`), "v[0]: takes too long")
}
