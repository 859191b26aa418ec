package shape_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
)

func TestArgumentsKeepTheirOrderAndDigits(t *testing.T) {
	f := fixture{args: `"n":{"type":"integer"},"price":{"type":"number"},"at":{}`, rules: `{"request":{"n":{"as":"id"}}}`}
	assert.Equal(t, `{"price":19.90,"n":9007199254740993,"at":[1700000000000,"<\u00e9>"]}`,
		f.send(t, ` { "price": 19.90, "\u0069d": 9007199254740993, "at": [ 1700000000000, "<\u00e9>" ] } `))
}

func TestNoArgumentsMeanAnEmptyObject(t *testing.T) {
	f := fixture{args: `"fmt":{},"org":{}`, more: `"required":["fmt","org"]`, rules: `{"request":{"fmt":{"fixed":"json"},"org":{"fromClaim":"org"}}}`}
	for _, args := range []string{"", " ", "null", "{}"} {
		assert.Equal(t, `{"fmt":"json","org":"acme"}`, f.send(t, args))
	}
}

func TestAClaimCannotBeAvoided(t *testing.T) {
	f := fixture{
		args:  `"filter":{"anyOf":[{"$ref":"#/$defs/Filter"},{"type":["null","string","array"]}]}`,
		more:  `"additionalProperties":true`,
		rules: `{"request":{"filter.org":{"fromClaim":"org"}}}`,
	}
	for _, args := range []string{`{}`, `{"filter":null}`, `{"filter":{}}`} {
		assert.Equal(t, `{"filter":{"org":"acme"}}`, f.send(t, args))
	}
	assert.Equal(t, `{"filter":{"filters":[{"org":"acme"}],"org":"acme"}}`, f.send(t, `{"filter":{"filters":[{}]}}`))

	for _, args := range []string{`{"filter":"all"}`, `{"filter":[]}`, `{"filter":{"org":"other"}}`, `{"FILTER":{"org":"other"}}`} {
		assert.NotEmpty(t, f.faults(t, args), args)
		_, err := f.shape(t).Request([]byte(args), map[string]access.Values{"org": {"acme"}})
		assert.Error(t, err, "unvalidated: %s", args)
	}
}

func TestAFixedValueMakesItsParentOnlyIfThatIsComplete(t *testing.T) {
	f := fixture{
		args: `"opts":{"properties":{"out":{"properties":{"fmt":{}},"required":["fmt"]}},"required":["out"]},
			"addr":{"properties":{"country":{},"city":{}},"required":["city"]},
			"lines":{"type":"array","items":{"properties":{"unit":{},"qty":{}}}}`,
		more:  `"required":["opts"]`,
		rules: `{"request":{"opts.out.fmt":{"fixed":"json"},"addr.country":{"fixed":"NL"},"lines[].unit":{"fixed":"kg"}}}`,
	}
	assert.Equal(t, `{"opts":{"out":{"fmt":"json"}}}`, f.send(t, `{}`))
	assert.Equal(t, `{"addr":{"city":"Delft","country":"NL"},"lines":[{"qty":1,"unit":"kg"}],"opts":{"out":{"fmt":"json"}}}`,
		f.send(t, `{"addr":{"city":"Delft"},"lines":[{"qty":1}]}`))
}

func TestFillingARecursiveFieldEnds(t *testing.T) {
	f := fixture{args: `"p":{"$ref":"#/$defs/Person"}`, rules: `{"request":{"p.spouse.ssn":{"fromClaim":"org"}}}`}
	assert.Equal(t, `{"p":{"spouse":{"ssn":"acme"}}}`, f.send(t, `{}`))
	assert.Equal(t, `{"p":{"spouse":{"spouse":{"ssn":"acme"},"ssn":"acme"}}}`, f.send(t, `{"p":{"spouse":{"spouse":{}}}}`))
}

func TestAFixedOrHiddenFieldRulesOutBranches(t *testing.T) {
	fixed := fixture{args: `"pet":{"$ref":"#/$defs/Pet"}`, rules: `{"request":{"pet.kind":{"fixed":"cat"}}}`}
	assert.Equal(t, `{"pet":{"lives":9,"kind":"cat"}}`, fixed.send(t, `{"pet":{"lives":9}}`))
	assert.Contains(t, fixed.faults(t, `{"pet":{"bark":"loud"}}`), "pet.lives: is required")

	hidden := fixture{
		args:  `"to":{"properties":{"mail":{},"tel":{}},"oneOf":[{"required":["mail"]},{"required":["tel"]}],"not":{"required":["tel"]}}`,
		rules: `{"request":{"to.tel":{"hide":true}}}`,
	}
	assert.Empty(t, hidden.faults(t, `{"to":{"mail":"a"}}`))
	assert.Equal(t, "to.mail: is required", hidden.faults(t, `{"to":{}}`))
	assert.NotContains(t, string(hidden.shape(t).Input()), "tel")
}

func TestAClaimIsConvertedToItsFieldsTypeOrDenies(t *testing.T) {
	const denied = ""
	for _, c := range []struct {
		schema string
		claim  access.Values
		want   string
	}{
		{`{"type":"string"}`, access.Values{`a"b`}, `"a\"b"`},
		{`{}`, access.Values{"7"}, `"7"`},
		{`{"type":"integer"}`, access.Values{"9007199254740993"}, `9007199254740993`},
		{`{"type":["number","null"]}`, access.Values{"19.90"}, `19.90`},
		{`{"type":"boolean"}`, access.Values{"true"}, `true`},
		{`{"type":"array","items":{"type":"integer"}}`, access.Values{"1"}, `[1]`},
		{`{"type":"array"}`, access.Values{"a", "b"}, `["a","b"]`},
		{`{"type":"string"}`, nil, denied},
		{`{"type":"string"}`, access.Values{""}, denied},
		{`{"type":"string"}`, access.Values{"a", "b"}, denied},
		{`{"type":"string"}`, access.Values{"\xff"}, denied},
		{`{"type":"integer"}`, access.Values{"1.5"}, denied},
		{`{"type":"integer"}`, access.Values{"007"}, denied},
		{`{"type":"integer"}`, access.Values{`1,"admin":true`}, denied},
		{`{"type":"boolean"}`, access.Values{"yes"}, denied},
		{`{"type":"array","items":{"type":"integer"}}`, access.Values{"1", "x"}, denied},
	} {
		s := fixture{args: `"field":` + c.schema, rules: `{"request":{"field":{"fromClaim":"org"}}}`}.shape(t)
		claims := map[string]access.Values{"org": c.claim}
		out, err := s.Request(nil, claims)
		assert.Equal(t, err, s.CheckClaims(claims))
		if c.want == denied {
			require.ErrorContains(t, err, `claim "org"`, "%s %q", c.schema, c.claim)
			assert.NotContains(t, err.Error(), "field")
		} else {
			assert.Equal(t, `{"field":`+c.want+`}`, string(out))
		}
	}
}
