package shape_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
)

var customer = fixture{
	args: `"cust_no":{},"key":{},"addr":{"$ref":"#/$defs/Address"}`,
	output: `{"properties":{"cust_no":{},"ssn":{},"name":{},"addr":{"$ref":"#/$defs/Address"},
		"orders":{"type":"array","items":{"properties":{"ord_no":{},"cost":{}}}},
		"byYear":{"properties":{"total":{"properties":{"cost":{}}}},"additionalProperties":{"properties":{"cost":{}}}}}}`,
	rules: `{"request":{"key":{"fixed":"k-123456"},"addr.zip_cd":{"as":"postcode"},"cust_no":{"as":"customerId"}},
		"response":{"cust_no":{"as":"customerId"},"ssn":{"hide":true},"addr.zip_cd":{"as":"postcode"},
			"orders[].ord_no":{"as":"orderId"},"orders[].cost":{"hide":true},"byYear.*.cost":{"hide":true}}}`,
}

func TestAResponseIsRenamedAndFiltered(t *testing.T) {
	for _, c := range []struct{ name, body, want string }{
		{"order, digits and text", "{ \"z\": [ 19.90, {\"a\" : \"<\\u00e9> \"} ],\n \"cust_no\": 9007199254740993 }", `{"z":[19.90,{"a":"<\u00e9> "}],"customerId":9007199254740993}`},
		{"in items", `{"orders":[{"cost":1,"ord_no":1},{"cost":2},null]}`, `{"orders":[{"orderId":1},{},null]}`},
		{"in map values", `{"byYear":{"2024":{"cost":1},"total":{"cost":2},"Total":{"cost":3}}}`, `{"byYear":{"2024":{},"total":{"cost":2},"Total":{}}}`},
		{"an object for an array", `{"orders":{"ord_no":1,"cost":2}}`, `{"orders":{"orderId":1}}`},
		{"an array for an object", `[[{"ssn":1,"addr":[{"zip_cd":2}]}]]`, `[[{"addr":[{"postcode":2}]}]]`},
		{"a scalar for an object", `{"addr":"unknown"}`, `{"addr":"unknown"}`},
		{"any case", `{"SSN":1,"ORDERS":[{"Cost":2}],"Cust_No":3}`, `{"ORDERS":[{}],"customerId":3}`},
		{"repeated and escaped keys", `{"ssn":1,"\u0073sn":2,"orders":[],"orders":[{"cost":1}],"ssn":3}`, `{"orders":[],"orders":[{}]}`},
		{"mapped first", `{"cust_no":1,"customerId":2,"cust_no":3}`, `{"customerId":1}`},
		{"mapped last", `{"customerId":2,"CUST_NO":3,"a":0,"cust_no":1}`, `{"a":0,"customerId":1}`},
		{"unmapped alone", `{"customerId":2}`, `{"customerId":2}`},
		{"byte order mark and Latin-1", "\uFEFF{\"name\":\"Ren\xe9\"}", "{\"name\":\"Ren\uFFFD\"}"},
	} {
		t.Run(c.name, func(t *testing.T) { assert.Equal(t, c.want, customer.receive(t, c.body)) })
	}
}

func TestRulesGoByNameWhereTheDescriptionDeclaresNothing(t *testing.T) {
	f := fixture{
		output: `{"properties":{"ssn":{},"cust_no":{},"note":{},"free":{"type":"object"},
			"bank":{"properties":{"ssn":{},"cust_no":{},"owner":{"$ref":"#/$defs/Person"}}},
			"ref":{"properties":{"id":{}}},
			"labels":{"additionalProperties":{"type":"string"}},
			"open":{"additionalProperties":true},
			"people":{"additionalProperties":{"type":"object","properties":{"pin":{}}}},
			"orders":{"items":{"properties":{"ord_no":{},"note":{}}}}}}`,
		rules: `{"response":{"ssn":{"hide":true},"cust_no":{"as":"id"},"note":{"as":"remark"},
			"orders[].ord_no":{"as":"id"},"orders[].note":{"hide":true},"people.*.pin":{"hide":true}}}`,
	}
	const declared = `{"bank":{"ssn":1,"cust_no":2,"owner":{"spouse":[{"ssn":3}]}},"labels":{"ssn":"a","cust_no":"b"},"people":{"pin":{}}}`
	for _, c := range []struct{ name, body, want string }{
		{"wrapped", `{"data":{"ssn":1,"cust_no":19.90,"x":2}}`, `{"data":{"id":19.90,"x":2}}`},
		{"wrapped in lists", `[{"a":[[{"b":{"SSN":1,"orders":[{"ord_no":2}]}}]]}]`, `[{"a":[[{"b":{"orders":[{"id":2}]}}]]}]`},
		{"escaped keys", `{"d\u0061ta":{"\u0073sn":1},"b\u0061nk":{"\u0073sn":2}}`, `{"d\u0061ta":{},"b\u0061nk":{"\u0073sn":2}}`},
		{"unwrapped", `{"ord_no":1,"pin":2}`, `{"id":1}`},
		{"a map for a list", `{"orders":{"7":{"ord_no":1,"note":2}}}`, `{"orders":{"7":{"id":1}}}`},
		{"an object for a map", `{"people":{"pin":1234}}`, `{"people":{}}`},
		{"an object for a scalar", `{"cust_no":{"ssn":1},"labels":{"a":{"ssn":1}}}`, `{"id":{},"labels":{"a":{}}}`},
		{"below a part without rules", `{"bank":{"owner":{"home":{"ssn":1},"old":{"ssn":2}}}}`, `{"bank":{"owner":{"home":{},"old":{}}}}`},
		{"in free-form objects", `{"free":{"ssn":1},"open":{"ssn":"a"}}`, `{"free":{},"open":{}}`},
		{"declared namesakes", declared, declared},
		{"hiding outranks renaming", `{"note":1,"data":{"note":2}}`, `{"remark":1,"data":{}}`},
		{"an undeclared member outranks an unmapped key", `{"data":{"id":1,"cust_no":2,"ord_no":3,"id":4}}`, `{"data":{"id":2}}`},
		{"a mapped field outranks an undeclared member", `{"ord_no":1,"cust_no":2}`, `{"id":2}`},
		{"a declared field outranks an undeclared member", `{"ref":[{"cust_no":1,"id":2},{"id":3,"cust_no":4}]}`, `{"ref":[{"id":2},{"id":3}]}`},
	} {
		t.Run(c.name, func(t *testing.T) { assert.Equal(t, c.want, f.receive(t, c.body)) })
	}
}

func TestABodyThatIsNotOneValueIsAnError(t *testing.T) {
	for _, s := range []*shape.Shape{customer.shape(t), fixture{}.shape(t)} {
		for _, body := range []string{``, `ssn`, `{"ssn":1`, `{"ssn":x}`, `{} {"ssn":1}`, `[1,]`, `{"a":1}}`} {
			out, _, err := s.Response([]byte("before"), []byte(body))
			require.EqualError(t, err, "the response is not exactly one JSON value", body)
			assert.Equal(t, "before", string(out))
		}
		out, _, err := s.Response([]byte("before,"), []byte(" [ ] "))
		require.NoError(t, err)
		assert.Equal(t, "before,[]", string(out))
	}
}

func TestOnlyKeptFieldsAreSeen(t *testing.T) {
	f := customer
	f.rules = `{"keep":["cust_no","addr.city","orders","byYear.*"],"response":{"cust_no":{"as":"id"},"orders[].cost":{"hide":true}}}`
	assert.Equal(t, `{"id":1,"addr":{"city":"x"},"orders":[{"new":1}],"byYear":{"2024":{"cost":1}}}`,
		f.receive(t, `{"id":0,"cust_no":1,"new":2,"ssn":3,"addr":{"zip_cd":1,"city":"x"},"orders":[{"new":1,"cost":2}],"byYear":{"total":1,"2024":{"cost":1}}}`))
	assert.Equal(t, `{"addr":null}`, f.receive(t, `{"addr":"1 Main St, 1234 AB"}`))

	person := fixture{output: `{"$ref":"#/$defs/Person"}`, rules: `{"keep":["nm","spouse"]}`}
	assert.Equal(t, `{"nm":1,"spouse":{"nm":2}}`, person.receive(t, `{"nm":1,"ssn":1,"spouse":{"nm":2,"ssn":2}}`))
	person.rules = `{"keep":["ssn","spouse.nm"]}`
	assert.Equal(t, `{"ssn":1,"spouse":{"nm":2}}`, person.receive(t, `{"nm":1,"ssn":1,"spouse":{"nm":2,"ssn":2}}`))
}

func TestFiltersAndRewritesFollowTheRules(t *testing.T) {
	for rules, want := range map[string][2]bool{
		`{"provenance":{"more":"ssn"}}`:      {false, false},
		`{"response":{"ssn":{"as":"n"}}}`:    {false, true},
		`{"response":{"ssn":{"hide":true}}}`: {true, true},
		`{"keep":["ssn"]}`:                   {true, true},
	} {
		s := fixture{output: customer.output, rules: rules}.shape(t)
		assert.Equal(t, want, [2]bool{s.Filters(), s.Rewrites()}, rules)
	}
}

func TestProvenanceIsReadEvenFromFieldsThatAreNotShown(t *testing.T) {
	const output = `{"properties":{"meta":{"properties":{"next":{}}},"rows":{"items":{"properties":{"at":{}}}},"n":{}}}`
	for _, filter := range []string{`"keep":["n"]`, `"response":{"meta":{"hide":true},"rows":{"hide":true}}`} {
		s := fixture{output: output, rules: `{` + filter + `,"provenance":{"more":"meta.next","lastUpdated":"rows[].at"}}`}.shape(t)
		facts := func(body string) shape.Facts {
			out, facts, err := s.Response(nil, []byte(body))
			require.NoError(t, err)
			assert.Equal(t, `{}`, string(out))
			return facts
		}
		for _, next := range []string{`"p2"`, `2`, `true`, `[1]`, `{"a":1}`} {
			assert.Equal(t, shape.Facts{More: true}, facts(`{"meta":{"next" : `+next+`}}`), next)
		}
		for _, next := range []string{`""`, `0`, `0.0e1`, `false`, `null`, `[ ]`, `{}`} {
			assert.Equal(t, shape.Facts{Complete: true}, facts(`{"meta":{"next":`+next+`}}`), next)
		}
		assert.Equal(t, shape.Facts{Complete: true, LastUpdated: "2026-01-10T09:00:00Z"},
			facts(`{"rows":[{"at":"2026-01-10T10:00:00+02:00"},{"at":"2026-01-10T09:00:00Z"},{"at":null}]}`))
	}
	for rules, want := range map[string]shape.Facts{`{}`: {}, `{"provenance":{"complete":true}}`: {Complete: true}} {
		_, facts, err := fixture{rules: rules}.shape(t).Response(nil, []byte(`{}`))
		require.NoError(t, err)
		assert.Equal(t, want, facts)
	}
}

func TestAnErrorBodyIsRenamedAndFilteredByName(t *testing.T) {
	s := customer.shape(t)
	for body, want := range map[string]string{
		`cust_no is required`:                               `customerId is required`,
		`Bad addr.ZIP_CD (bad_cust_no), not cust_note`:      `Bad addr.postcode (bad_customerId), not cust_note`,
		`{"errors":{"addr.zip_cd":["see /cust_no"]}}`:       `{"errors":{"addr.postcode":["see /customerId"]}}`,
		`{"customerId":2,"cust_no":19.90}`:                  `{"customerId":19.90}`,
		`{"m":"no 078-05-1120","x":{"SSN":"078-05-1120"}}`:  `{"m":"no [hidden]","x":{}}`,
		`{"m":"bad k-123456"}`:                              `{"m":"bad [hidden]"}`,
		`{"m":"bad","e":[{"loc":["body","ssn"],"got":78}]}`: `{"m":"bad","e":[{}]}`,
		`{"m":"\u0073sn 078-05-1120 is taken"}`:             ``,
		`{"m":"{\"customerSsn\":\"078-05-1120\"}"}`:         ``,
		`<ssn>078-05-1120</ssn>`:                            ``,
		`{"\u0073sn":"078-05-1120"`:                         ``,
	} {
		assert.Equal(t, want, s.Failure([]byte(body)), body)
	}
	assert.Equal(t, `{"ssn":1`, fixture{}.shape(t).Failure([]byte(`{"ssn":1`)))
}

func TestAnErrorBodyUnderKeepRulesShowsLittle(t *testing.T) {
	f := customer
	f.rules = `{"keep":["name"]}`
	for body, want := range map[string]string{
		`{"message":"cust_no is stale","name":"A","salary":1,"ssn":2}`: `{"message":"cust_no is stale","name":"A"}`,
		`{"message":"ssn 078-05-1120 is taken"}`:                       ``,
		`{"salary":1}`:                                                 ``,
		`A earns 1`:                                                    ``,
	} {
		assert.Equal(t, want, f.shape(t).Failure([]byte(body)), body)
	}
}

func TestEveryFieldOfAWideObjectFindsItsRule(t *testing.T) {
	var properties, rules, body, want []string
	for i := range 100 {
		properties = append(properties, fmt.Sprintf(`"f%d":{},"F%[1]d":{}`, i))
		rules = append(rules, fmt.Sprintf(`"f%d":{"as":"g%[1]d"}`, i))
		body = append(body, fmt.Sprintf(`"f%d":1,"F%[1]d":2`, i))
		want = append(want, fmt.Sprintf(`"g%d":1,"F%[1]d":2`, i))
	}
	object := func(members []string) string { return "{" + strings.Join(members, ",") + "}" }
	f := fixture{output: `{"properties":` + object(properties) + `}`, rules: `{"response":` + object(rules) + `}`}
	assert.Equal(t, object(want), f.receive(t, object(body)))
}
