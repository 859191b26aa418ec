package calls_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const (
	payment = `{$ref: "#/components/schemas/Payment"}`
	// payments has subtypes on two levels, closed as generators close them, and one that is broken.
	payments = `
  Payment: {type: object, required: [kind], additionalProperties: false, properties: {kind: {type: string}, amount: {type: integer}},
    discriminator: {propertyName: kind, mapping: {bank: "#/components/schemas/Bank", visa: Card, amex: Card, gift: Voucher}}},
  Bank: {allOf: [` + payment + `, {required: [iban], additionalProperties: false, properties: {iban: {type: string}, ref: {type: string}}}]},
  Sepa: {allOf: [{$ref: "#/components/schemas/Bank"}], required: [mandate], properties: {mandate: {type: string}}},
  Card: {allOf: [` + payment + `, {properties: {ref: {type: integer}, backup: ` + payment + `}}]},
  Voucher: {properties: {code: {type: string}}},
  Broken: {allOf: [` + payment + `, {properties: {lost: {$ref: "#/nowhere"}}}]}`
)

func TestSubtypesAreListedValidatedAndSentWhereverTheBaseIsUsed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ schema, arguments, body, path string }{
		{payment, `%s`, `%s`, ""},
		{`{allOf: [` + payment + `], description: Wrapped.}`, `%s`, `%s`, ""},
		{`{properties: {pay: ` + payment + `}}`, `{"pay":%s}`, `{"pay":%s}`, "pay."},
		{`{properties: {pay: {allOf: [` + payment + `], nullable: true}}}`, `{"pay":%s}`, `{"pay":%s}`, "pay."},
		{`{type: array, items: ` + payment + `}`, `{"body":[%s]}`, `[%s]`, "body[0]."},
	} {
		f, _ := publishing(t, posting(c.schema, payments))
		listed := string(f.Entry("support-do").InputSchema)
		assert.Contains(t, listed, `"iban":{"type":"string","description":"Only if kind is bank or Sepa, and then required."}`)
		assert.Contains(t, listed, `"enum":["gift","bank","visa","amex","Sepa"]`)
		assert.NotRegexp(t, `"x-|"not"|lost`, listed)
		for _, value := range []string{
			`{"kind":"bank","iban":"XX00","ref":"r","amount":1}`, `{"kind":"Sepa","iban":"XX00","mandate":"m"}`, `{"kind":"gift","code":"c"}`,
			`{"ref":1,"backup":{"kind":"bank","iban":"XX00"},"kind":"amex"}`, `{"kind":"visa"}`, `{"kind":"cash","amount":1}`,
		} {
			assert.Equal(t, "POST /v2/do application/json "+fmt.Sprintf(c.body, value), sends(f, "support-do", fmt.Sprintf(c.arguments, value)))
		}
		for value, path := range map[string]string{
			`{"kind":"bank"}`: "iban", `{"kind":"Sepa","iban":"XX00"}`: "mandate", `{"amount":1}`: "kind",
			`{"kind":"visa","iban":"XX00"}`: "iban", `{"kind":"cash","iban":"XX00"}`: "iban", `{"kind":"gift","amount":"1"}`: "amount",
			`{"kind":"visa","ref":"r"}`: "ref", `{"kind":"bank","iban":"XX00","ref":1}`: "ref",
			`{"kind":"visa","backup":{"kind":"bank"}}`: "backup.iban",
		} {
			assert.Equal(t, []string{c.path + path}, f.Fails("support-do", fmt.Sprintf(c.arguments, value)).Paths(), "%s in %s", value, c.schema)
		}
	}
}

func TestASubtypeStandsForItsOwnSubtypesAndNotForItsSiblings(t *testing.T) {
	t.Parallel()
	const bank = `{$ref: "#/components/schemas/Bank"}`
	for schema, arguments := range map[string]string{bank: `%s`, `{properties: {pay: ` + bank + `}}`: `{"pay":%s}`} {
		f, _ := publishing(t, posting(schema, payments))
		assert.NotContains(t, string(f.Entry("support-do").InputSchema), "backup")
		f.Succeeds("support-do", fmt.Sprintf(arguments, `{"kind":"Sepa","iban":"XX00","mandate":"m"}`))
		f.Succeeds("support-do", fmt.Sprintf(arguments, `{"kind":"bank","iban":"XX00"}`))
		f.Fails("support-do", fmt.Sprintf(arguments, `{"kind":"bank","iban":"XX00","mandate":"m"}`))
	}
}

func TestASubtypeIsSelectedByAnyWayOfStatingItsValue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, bank, value string }{
		{`{type: string}`, ``, `"Bank"`},
		{`{type: string}`, ``, `"bank"`},
		{`{type: string, enum: [BANK, CARD]}`, ``, `"BANK"`},
		{`{type: string, enum: [transfer, card]}`, ``, `"transfer"`},
		{`{type: string}`, `x-ms-discriminator-value: Acme.Bank,`, `"Acme.Bank"`},
		{`{type: integer}`, `x-discriminator-value: 2,`, `2`},
		{`{type: string}`, `properties: {kind: {enum: [wire]}},`, `"wire"`},
	} {
		f, _ := publishing(t, fmt.Sprintf(`swagger: "2.0"
paths: {/do: {post: {operationId: do, parameters: [{in: body, schema: {$ref: "#/definitions/Payment"}}]}}}
definitions:
  Payment: {discriminator: kind, required: [kind], properties: {kind: %s}}
  Bank: {%s allOf: [{$ref: "#/definitions/Payment"}, {required: [iban], properties: {iban: {type: string}}}]}
  Card: {allOf: [{$ref: "#/definitions/Payment"}, {properties: {pan: {type: string}}}]}`, c.kind, c.bank))
		f.Succeeds("support-do", `{"kind":`+c.value+`,"iban":"XX00"}`)
		f.Fails("support-do", `{"kind":`+c.value+`,"iban":1}`)
		f.Fails("support-do", `{"kind":`+c.value+`,"iban":"XX00","pan":"1"}`)
	}
}

func TestASubtypeMayHaveADiscriminatorOfItsOwn(t *testing.T) {
	t.Parallel()
	schemas := strings.Replace(payments, "Bank: {allOf", "Bank: {discriminator: {propertyName: ref}, allOf", 1)
	for schema, arguments := range map[string]string{payment: `%s`, `{properties: {pay: ` + payment + `}}`: `{"pay":%s}`} {
		f, _ := publishing(t, posting(schema, schemas))
		assert.Contains(t, string(f.Entry("support-do").InputSchema), "Only if ref is Sepa, and then required.")
		f.Succeeds("support-do", fmt.Sprintf(arguments, `{"kind":"bank","iban":"XX00","ref":"Sepa","mandate":"m"}`))
		f.Fails("support-do", fmt.Sprintf(arguments, `{"kind":"bank","iban":"XX00","ref":"Sepa"}`))
	}
}

func TestAMappingHoldsAUnionsValueToItsBranch(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, posting(`{oneOf: [{$ref: "#/components/schemas/A"}, {$ref: "#/components/schemas/B"}],
  discriminator: {propertyName: kind, mapping: {a: A, b: B}}}`, `A: {required: [x], properties: {kind: {}, x: {}}}, B: {properties: {kind: {}, y: {}}}`))
	f.Succeeds("support-do", `{"body":{"kind":"a","x":1}}`)
	f.Fails("support-do", `{"body":{"kind":"a"}}`)
	f.Fails("support-do", `{"body":{"kind":"a","y":1}}`)
}

func TestASubtypesFieldsAreEncodedInAFormAndTakeNoOtherArgumentsName(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, `openapi: 3.0.3
paths: {/do: {post: {operationId: do, parameters: [{name: f, in: query, schema: {}}],
  requestBody: {content: {multipart/form-data: {schema: `+payment+`}}}}}}
components: {schemas: {Payment: {discriminator: {propertyName: kind}, properties: {kind: {}, a.b: {}}},
  Cheque: {allOf: [`+payment+`], properties: {f: {type: string, format: binary}, a_b: {}}}}}`)
	assert.Equal(t, []string{"kind|||Cheque", namedPart, "a.b|||1", "a_b|||2"}, uploads(f, `{"kind":"Cheque","f":0,"body_f":`+namedFile+`,"a_b":1,"body_a_b":2}`))
	assert.Equal(t, "/v2/do?f=0", f.CRM.Last().URI)
}

func TestFieldRulesReachSubtypesInBothDirections(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, strings.Replace(posting(payment, payments), "requestBody:", "responses: {200: {content: {application/json: {schema: "+payment+"}}}}, requestBody:", 1))
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	rules := map[string]mapping.Field{"kind": {As: "method"}, "iban": {As: "account"}, "code": {Hide: true}}
	f.SetRules("do", mapping.Rules{Request: rules, Response: rules})
	for _, listed := range []string{string(f.Entry("support-do").InputSchema), string(f.Entry("support-do").OutputSchema)} {
		assert.Contains(t, listed, `"account":{"type":"string","description":"Only if method is bank`)
		assert.NotRegexp(t, "kind|iban|code", listed)
	}
	f.CRM.Reply(http.StatusOK, `{"kind":"gift","code":"1","backup":{"kind":"bank","iban":"2","code":"3"}}`)
	assert.JSONEq(t, `{"method":"gift","backup":{"method":"bank","account":"2"}}`, f.Results("support-do", `{"method":"visa","backup":{"method":"bank","account":"2"}}`))
	assert.JSONEq(t, `{"kind":"visa","backup":{"kind":"bank","iban":"2"}}`, f.CRM.Last().Body)
	assert.Contains(t, f.CallTool("support-do", `{"method":"gift","code":"1"}`).Body, "code: is not an accepted name")
}

func TestAFormsFieldMayBeAFileInOneSubtypeAndTextInAnother(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, strings.Replace(posting(payment, `Payment: {discriminator: {propertyName: kind}, properties: {kind: {}}},
  Cheque: {allOf: [`+payment+`], properties: {f: {type: string, format: binary}}},
  Note: {allOf: [`+payment+`], properties: {f: {type: string}}}`), "application/json", "multipart/form-data", 1))
	assert.Equal(t, []string{"kind|||Note", "f|||aGk="}, uploads(f, `{"kind":"Note","f":"aGk="}`))
	assert.Equal(t, []string{"kind|||Cheque", namedPart}, uploads(f, `{"kind":"Cheque","f":`+namedFile+`}`))
	assert.Equal(t, []string{"f"}, f.Fails("support-do", `{"kind":"Cheque","f":"aGk="}`).Paths())
}

func TestAValueThatNamesNoSubtypeMeansTheDefaultMapping(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, posting(payment, strings.Replace(payments, "propertyName: kind,", "propertyName: kind, defaultMapping: Bank,", 1)))
	f.Succeeds("support-do", `{"kind":"other","iban":"XX00"}`)
	assert.Equal(t, []string{"iban"}, f.Fails("support-do", `{"kind":"other"}`).Paths())
}

func TestSubtypesAreFoundInTheMainFileAndBesideTheirBase(t *testing.T) {
	t.Parallel()
	api, err := openapi.ImportFS(fstest.MapFS{
		"api.yaml": {Data: []byte(posting(`{$ref: "types.yaml#/definitions/Payment"}`,
			`Bank: {allOf: [{$ref: "types.yaml#/definitions/Payment"}], properties: {iban: {}}}`))},
		"types.yaml": {Data: []byte(`definitions:
  Payment: {discriminator: {propertyName: kind, mapping: {gift: gift.yaml}}, properties: {kind: {}}}
  Card: {allOf: [{$ref: "#/definitions/Payment"}], properties: {pan: {}}}`)},
		"gift.yaml": {Data: []byte(`{allOf: [{$ref: "types.yaml#/definitions/Payment"}], properties: {code: {}}}`)},
	}, "api.yaml")
	require.NoError(t, err)
	f := newItemsFixture(t, api)
	for _, arguments := range []string{`{"kind":"Bank","iban":1}`, `{"kind":"Card","pan":1}`, `{"kind":"gift","code":1}`} {
		f.Succeeds("support-do", arguments)
	}
}

func TestSubtypesThatHoldTheirBaseAreCheckedAtEveryDepth(t *testing.T) {
	t.Parallel()
	schemas := []string{`Payment: {discriminator: {propertyName: kind}, properties: {kind: {type: string}, next: ` + payment + `}}`}
	for i := range 200 {
		schemas = append(schemas, fmt.Sprintf(`S%d: {allOf: [%s], properties: {f%[1]d: {type: integer}, more: {type: array, items: %[2]s}}}`, i, payment))
	}
	f, _ := publishing(t, posting(payment, strings.Join(schemas, ", ")))
	assert.Contains(t, string(f.Entry("support-do").InputSchema), `"f199"`)
	nest := func(leaf string) string {
		return strings.Repeat(`{"next":{"more":[`, 10) + leaf + strings.Repeat(`],"kind":"S199"},"kind":"S7"}`, 10)
	}
	f.Succeeds("support-do", nest(`{"kind":"S1","f1":1}`))
	assert.Equal(t, []string{strings.Repeat("next.more[0].", 10) + "f1"}, f.Fails("support-do", nest(`{"kind":"S1","f1":"1"}`)).Paths())
}

func TestAFixedDiscriminatorLeavesOneSubtype(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, posting(payment, payments))
	f.SetRules("do", mapping.Rules{Request: map[string]mapping.Field{"kind": {Fixed: []byte(`"bank"`)}}})
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"required":["iban"],
		"properties":{"amount":{"type":"integer"},"iban":{"type":"string"},"ref":{"type":"string"}}}`, fixture.Encoded(t, f.Entry("support-do").InputSchema))
	assert.Equal(t, []string{"iban"}, f.Fails("support-do", `{}`).Paths())
}
