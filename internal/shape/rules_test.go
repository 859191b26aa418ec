package shape_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestABadRuleIsRefusedAtItsPath(t *testing.T) {
	base := fixture{
		args: `"cust_no":{"type":"integer"},"note":{"type":"string"},"addr":{"$ref":"#/$defs/Address"},
			"fmt":{"enum":["json","xml"]},"filter_id":{"type":"string"},"pet":{"$ref":"#/$defs/Pet"},
			"query":{"anyOf":[{"$ref":"#/$defs/Comparison"},{"type":"null"}]}`,
		more:    `"required":["cust_no"]`,
		aliases: map[string]string{"filter_id": "filter[id]"},
		output: `{"properties":{"ssn":{},"name":{},"orders":{"type":"array","items":{"properties":{"ord_no":{}}}},
			"byId":{"additionalProperties":{"$ref":"#/$defs/Address"}}}}`,
	}
	for _, c := range []struct{ rules, path, message string }{
		{`{"request":{"addr.zip":{"as":"postcode"}}}`, "request.addr.zip", `nearest it has: "addr.zip_cd"`},
		{`{"request":{"addr[].zip_cd":{"hide":true}}}`, "request.addr[].zip_cd", "addr is not a list"},
		{`{"request":{"note.x":{"hide":true}}}`, "request.note.x", "no fields in note"},
		{`{"request":{"":{"hide":true}}}`, "request", "no such field"},
		{`{"response":{"SSN":{"hide":true}}}`, "response.SSN", `nearest it has: "ssn"`},
		{`{"response":{"orders.ord_no":{"as":"id"}}}`, "response.orders.ord_no", `write "orders[].ord_no"`},
		{`{"response":{"byId.city":{"hide":true}}}`, "response.byId.city", `write "byId.*"`},
		{`{"response":{"orders[]":{"hide":true}}}`, "response.orders[]", "end the path with a name"},
		{`{"keep":["name","names"]}`, "keep[1]", `"name"`},
		{`{"provenance":{"more":"next"}}`, "provenance.more", "no such field"},
		{`{"provenance":{"lastUpdated":"when"}}`, "provenance.lastUpdated", "no such field"},
		{`{"request":{"note":{"as":"n","hide":true}}}`, "request.note", "only one of"},
		{`{"response":{"ssn":{"fixed":1}}}`, "response.ssn", "fill a request"},
		{`{"response":{"ssn":{"fromClaim":"org"}}}`, "response.ssn", "fill a request"},
		{`{"request":{"note":{"as":"my note"}}}`, "request.note", "not a valid name"},
		{`{"request":{"note":{"as":"_schema"}}}`, "request.note", "reserved"},
		{`{"request":{"note":{"as":"addr"}}}`, "request.note", "already the name"},
		{`{"request":{"addr":{"as":"note"}}}`, "request.addr", "already the name"},
		{`{"response":{"ssn":{"as":"x"},"name":{"as":"x"}}}`, "response.ssn", "already the name"},
		{`{"request":{"cust_no":{"hide":true}}}`, "request.cust_no", "use fixed or fromClaim"},
		{`{"request":{"query.key":{"hide":true}}}`, "request.query.key", "use fixed or fromClaim"},
		{`{"request":{"pet.kind":{"hide":true}}}`, "request.pet.kind", "use fixed or fromClaim"},
		{`{"request":{"fmt":{"fixed":"csv"}}}`, "request.fmt", `must be "json" or "xml"`},
		{`{"request":{"addr":{"fixed":{"town":"x"}}}}`, "request.addr", "town: is not an accepted name"},
		{`{"request":{"addr":{"fromClaim":"org"}}}`, "request.addr", "can fill only"},
		{`{"request":{"addr":{"hide":true},"addr.city":{"as":"town"}}}`, "request.addr.city", "request.addr hides"},
		{`{"response":{"ssn":{"hide":true}},"keep":["ssn"]}`, "keep[0]", "response.ssn hides"},
		{`{"request":{"filter[id]":{"as":"a"},"filter_id":{"as":"b"}}}`, "request.filter_id", "same field"},
	} {
		t.Run(c.rules, func(t *testing.T) {
			f := base
			f.rules = c.rules
			_, err := f.compile(t)
			var problems problem.List
			require.ErrorAs(t, err, &problems)
			require.Len(t, problems, 1)
			assert.Equal(t, c.path, problems[0].Path)
			assert.Contains(t, problems[0].Message, c.message)
		})
	}
}

func TestEveryBadRuleIsListed(t *testing.T) {
	_, err := fixture{output: `{"properties":{"d":{}}}`, rules: `{"request":{"a":{"hide":true},"b":{"hide":true}},"response":{"c":{"hide":true}}}`}.compile(t)
	var problems problem.List
	require.ErrorAs(t, err, &problems)
	assert.Len(t, problems, 3)
}

func TestABrokenSchemaFailsOnlyWhatNeedsIt(t *testing.T) {
	for schema, message := range map[string]string{
		`{"$ref":"#/$defs/Broken"}`:         `definition Broken: at "/type": "file" is not a JSON type`,
		`{"$ref":"#/$defs/Gone"}`:           "not one of the API's definitions",
		`{"$ref":"file:///schema.json"}`:    "not one of the API's definitions",
		`{"maxLength":-1}`:                  "whole number",
		`{"maximum":1e999999999}`:           "ordinary size",
		`{"multipleOf":0}`:                  "above zero",
		`{"items":[{"type":"string"}]}`:     "must be a schema",
		`{"$dynamicRef":"#/$defs/Address"}`: "not supported",
	} {
		_, err := fixture{args: `"a":` + schema}.compile(t)
		require.ErrorContains(t, err, message)
		assert.Nil(t, fixture{output: schema}.shape(t).Output())
		_, err = fixture{output: schema, rules: `{"keep":["a"]}`}.compile(t)
		require.ErrorContains(t, err, "output: ")
	}
	_, err := fixture{args: `"a":{"pattern":"("}`}.shape(t).Validator()
	assert.ErrorContains(t, err, `input: a: pattern: "(" is not a regular expression`)
}

func TestPathsNeedNoEscaping(t *testing.T) {
	f := fixture{
		output: `{"properties":{"@odata.count":{},"a[0]":{"properties":{"b.c":{}}},"x.y":{},"x":{"properties":{"y":{}}}}}`,
		rules:  `{"response":{"@odata.count":{"as":"count"},"a[0].b.c":{"as":"d"},"x.y":{"hide":true}}}`,
	}
	assert.Equal(t, `{"count":1,"a[0]":{"d":2},"x":{}}`, f.receive(t, `{"@odata.count":1,"a[0]":{"b.c":2},"x.y":3,"x":{"y":4}}`))
}

func TestAnArgumentIsNamedByItsAliasOrItsOriginal(t *testing.T) {
	for _, path := range []string{"filter_app", "filter[app]"} {
		f := fixture{
			args: `"filter_app":{"type":"string"}`, more: `"additionalProperties":true`,
			aliases: map[string]string{"filter_app": "filter[app]"}, rules: `{"request":{"` + path + `":{"as":"app"}}}`,
		}
		assert.Equal(t, `{"filter_app":"x"}`, f.send(t, `{"app":"x"}`))
		assert.Contains(t, f.faults(t, `{"filter[app]":"x"}`), "not an accepted name")
	}
	clash := fixture{args: `"id":{},"body_id":{}`, aliases: map[string]string{"body_id": "id"}, rules: `{"request":{"id":{"as":"user"}}}`}
	assert.Equal(t, `{"id":1,"body_id":2}`, clash.send(t, `{"user":1,"body_id":2}`))
}

func TestARuleBelongsToItsPathNotToADefinition(t *testing.T) {
	f := fixture{
		args:  `"from":{"$ref":"#/$defs/Address"},"to":{"$ref":"#/$defs/Address"},"a":{"$ref":"#/$defs/Filter"},"b":{"$ref":"#/$defs/Filter"}`,
		rules: `{"request":{"from.zip_cd":{"as":"postcode"},"a.op":{"as":"operator"}}}`,
	}
	assert.Equal(t, `{"from":{"zip_cd":"1"},"to":{"zip_cd":"2"},"b":{"filters":[{"op":"eq"}]}}`,
		f.send(t, `{"from":{"postcode":"1"},"to":{"zip_cd":"2"},"b":{"filters":[{"op":"eq"}]}}`))
	assert.Equal(t, "to.postcode: is not an accepted name; use city or zip_cd", f.faults(t, `{"to":{"postcode":"2"}}`))
}

func TestARuleInARecursiveDefinitionRecurs(t *testing.T) {
	t.Run("in a request", func(t *testing.T) {
		f := fixture{args: `"filter":{"$ref":"#/$defs/Filter"}`, rules: `{"request":{"filter.op":{"as":"operator"}}}`}
		assert.Equal(t, `{"filter":{"op":"and","filters":[{"filters":[{"op":"eq"}]}]}}`,
			f.send(t, `{"filter":{"operator":"and","filters":[{"filters":[{"operator":"eq"}]}]}}`))
		assert.NotContains(t, string(f.shape(t).Input()), `"op"`)
	})
	t.Run("in a response", func(t *testing.T) {
		f := fixture{output: `{"$ref":"#/$defs/Person"}`, rules: `{"response":{"ssn":{"hide":true},"home.zip_cd":{"as":"postcode"}}}`}
		assert.Equal(t, `{"spouse":{"spouse":{"home":{"postcode":"1"}}}}`,
			f.receive(t, `{"ssn":"a","spouse":{"ssn":"b","spouse":{"ssn":"c","home":{"zip_cd":"1"}}}}`))
	})
	t.Run("but not above its path", func(t *testing.T) {
		f := fixture{output: `{"$ref":"#/$defs/Person"}`, rules: `{"response":{"spouse.ssn":{"hide":true},"nm":{"as":"name"},"spouse.nm":{"as":"partner"}}}`}
		assert.Equal(t, `{"name":1,"ssn":"a","spouse":{"partner":2,"spouse":{"partner":3}}}`,
			f.receive(t, `{"nm":1,"ssn":"a","spouse":{"nm":2,"ssn":"b","spouse":{"nm":3,"ssn":"c"}}}`))
	})
	t.Run("through a union", func(t *testing.T) {
		f := fixture{args: `"q":{"oneOf":[{"$ref":"#/$defs/Comparison"},{"$ref":"#/$defs/Compound"}]}`, rules: `{"request":{"q.key":{"as":"field"}}}`}
		assert.Equal(t, `{"q":{"all":[{"all":[{"key":"x"}]}]}}`, f.send(t, `{"q":{"all":[{"all":[{"field":"x"}]}]}}`))
	})
	t.Run("from a body that became the arguments", func(t *testing.T) {
		f := fixture{
			args:  `"dry":{},"nm":{"type":"string"},"ssn":{"type":"string"},"home":{"$ref":"#/$defs/Address"},"spouse":{"$ref":"#/$defs/Person"}`,
			rules: `{"request":{"nm":{"as":"name"}}}`,
		}
		assert.Equal(t, `{"nm":"a","spouse":{"nm":"b"}}`, f.send(t, `{"name":"a","spouse":{"name":"b"}}`))
	})
}

func TestTwoNamesCanBeSwapped(t *testing.T) {
	f := fixture{
		args: `"a":{"type":"string"},"b":{"type":"integer"}`, more: `"required":["a"]`, output: `{"properties":{"a":{},"b":{}}}`,
		rules: `{"request":{"a":{"as":"b"},"b":{"as":"a"}},"response":{"a":{"as":"b"},"b":{"as":"a"}}}`,
	}
	assert.Equal(t, `{"b":1,"a":"x"}`, f.send(t, `{"a":1,"b":"x"}`))
	assert.Equal(t, "b: is required; give a string", f.faults(t, `{"a":1}`))
	assert.Equal(t, `{"b":"x","a":1}`, f.receive(t, `{"a":"x","b":1}`))
	assert.Equal(t, "b must differ from a", f.shape(t).Failure([]byte("a must differ from b")))
}

func TestAnOmittedPropertyIsNoArgument(t *testing.T) {
	f := fixture{
		args: `"X-Key":{"type":"string"},"q":{}`, more: `"required":["X-Key"],"additionalProperties":true`,
		omit: []string{"X-Key"}, rules: `{"request":{"X-Key":{"fixed":"mine"}}}`,
	}
	assert.NotContains(t, string(f.shape(t).Input()), "X-Key")
	assert.Equal(t, `{"q":1}`, f.send(t, `{"q":1}`))
	assert.Contains(t, f.faults(t, `{"X-Key":"a"}`), "not an accepted name")
	assert.Contains(t, f.faults(t, `{"x-key":"a"}`), "not an accepted name")
}

func TestSecretsAreNamedBothWays(t *testing.T) {
	f := fixture{
		args: `"pw":{"type":"string","format":"password"},"api_key":{},"name":{},"x_token":{},
			"login":{"properties":{"pins":{"type":"array","items":{"writeOnly":true}}}}`,
		aliases: map[string]string{"x_token": "x.token"},
		output:  `{"properties":{"seed":{"format":"password"}}}`,
		rules:   `{"request":{"pw":{"as":"phrase"},"api_key":{"as":"k"},"name":{"as":"n"},"x.token":{"as":"t"}}}`,
	}
	secret := func(name string) bool { return name == "api_key" || name == "x.token" }
	assert.Equal(t, []string{"k", "phrase", "pins", "pw", "seed", "t", "x_token"}, f.shape(t).Secrets(secret))
}
