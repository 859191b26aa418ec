package mcpgov_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// publishStaff publishes testdata/staff.wsdl, after replacing texts in it, as the tool "billing-find".
func (f *fixture) publishStaff(rules mapping.Rules, oldnew ...string) {
	f.t.Helper()
	description, err := os.ReadFile("testdata/staff.wsdl")
	require.NoError(f.t, err)
	api, err := wsdl.Import([]byte(strings.NewReplacer(oldnew...).Replace(string(description))))
	require.NoError(f.t, err)
	put(f.t, f.admin.Mappings(), mapping.Mapping{Name: "billing", API: api, Endpoints: map[string]mapping.Rules{"find": rules}})
	put(f.t, f.admin.Toolsets(), billingToolset("billing"))
}

func (f *fixture) staff(content string) string {
	f.t.Helper()
	f.replySOAP(http.StatusOK, `<b:FindResponse xmlns:i="http://www.w3.org/2001/XMLSchema-instance">`+content+`</b:FindResponse>`)
	return f.results("billing-find", `{}`)
}

func TestARuleCoversTheSubstitutesAndSubtypesOfWhatItNames(t *testing.T) {
	const ada = `<name>Ada</name><ssn>1</ssn>`
	for name, test := range map[string]struct{ hide, content, want string }{
		"a substitute":                {"person.ssn", `<b:employee>` + ada + `</b:employee>`, `{"employee":{"name":"Ada"}}`},
		"a substitute's substitute":   {"person.ssn", `<b:manager>` + ada + `</b:manager>`, `{"manager":{"name":"Ada"}}`},
		"one of an anonymous type":    {"person.ssn", `<b:temp>` + ada + `</b:temp>`, `{"temp":{"name":"Ada"}}`},
		"a whole element":             {"person", `<b:manager>` + ada + `</b:manager>`, `{}`},
		"xsi:type":                    {"person.ssn", `<b:person i:type="b:Manager">` + ada + `</b:person>`, `{"person":{"xsiType":"Manager","name":"Ada"}}`},
		"a subtype inside":            {"person.ssn", `<b:person><mentor>` + ada + `</mentor></b:person>`, `{"person":{"mentor":{"name":"Ada"}}}`},
		"a substitute inside":         {"person.ssn", `<b:temp><reports><b:temp>` + ada + `</b:temp></reports></b:temp>`, `{"temp":{"reports":{"temp":{"name":"Ada"}}}}`},
		"an attribute under an alias": {"person.pin", `<b:manager pin="1"/>`, `{"manager":{}}`},
		"not the head":                {"employee.ssn", `<b:person>` + ada + `</b:person>`, `{"person":{"name":"Ada","ssn":"1"}}`},
		"not a sibling":               {"manager.ssn", `<b:temp>` + ada + `</b:temp>`, `{"temp":{"name":"Ada","ssn":"1"}}`},
		"not an ordinary choice":      {"owner.ssn", `<tenant>` + ada + `</tenant>`, `{"tenant":{"name":"Ada","ssn":"1"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.publishStaff(hiding(test.hide))
			assert.JSONEq(t, test.want, f.staff(test.content))
		})
	}
}

func TestASubstituteKeepsItsNameAndItsOwnRules(t *testing.T) {
	f := newFixture(t)
	f.publishStaff(mapping.Rules{Response: map[string]mapping.Field{
		"person": {As: "who"}, "person.name": {As: "called"}, "person.ssn": {Hide: true}, "employee.ssn": {Hide: false},
	}})
	assert.JSONEq(t, `{"employee":{"called":"Ada","ssn":"1"}}`, f.staff(`<b:employee><name>Ada</name><ssn>1</ssn></b:employee>`))
}

func TestASubstituteIsNoWayRoundAClaim(t *testing.T) {
	f := newFixture(t)
	f.publishStaff(mapping.Rules{Request: map[string]mapping.Field{"person[].org": {FromClaim: "org"}}})
	f.replySOAP(http.StatusOK, `<b:FindResponse/>`)
	c := f.holding(access.Claims{Custom: map[string]access.Values{"org": {"acme"}}})
	assert.Equal(t, []string{"manager[0].org"}, c.fails("billing-find", `{"manager":[{"org":"other"}]}`).paths())
	c.succeeds("billing-find", `{"manager":[{"name":"Ada"}]}`)
	assert.Contains(t, f.crm.last().body, `<name>Ada</name><org>acme</org>`)
}

func TestARepublishOfAWSDLShowsNothingThatWasHiddenOrIsNew(t *testing.T) {
	for name, change := range map[string][]string{
		"a field is added":          {`<xs:element name="org"`, `<xs:element name="tax_id" type="xs:string" minOccurs="0"/><xs:element name="org"`},
		"the head becomes abstract": {`name="person" type="b:Person"`, `name="person" type="b:Person" abstract="true"`, `name="org"`, `name="tax_id"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.publishStaff(hiding("person.ssn"))
			f.publishStaff(mapping.Rules{}, change...)
			const ada = `<name>Ada</name><ssn>1</ssn><tax_id>2</tax_id>`
			assert.JSONEq(t, `{"employee":{"name":"Ada","mentor":{"name":"Ada"}}}`, f.staff(`<b:employee>`+ada+`<mentor>`+ada+`</mentor></b:employee>`))
		})
	}
}

func TestTheFieldsOfADiscriminatorsSubtypesTakeRulesAndAreWithheld(t *testing.T) {
	const family = `openapi: 3.0.3
info: {title: Pets, version: "1"}
paths:
  /pet:
    get:
      operationId: get
      responses: {"200": {description: ok, content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}}
components:
  schemas:
    Pet: {discriminator: {propertyName: kind}, properties: {kind: {type: string}, chip: {type: string}}}
    Dog: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {licence: {}, friend: {$ref: "#/components/schemas/Pet"}}}]}
    Puppy: {allOf: [{$ref: "#/components/schemas/Dog"}], properties: {age: {}}}
    Broken: {allOf: [{$ref: "#/components/schemas/Pet"}, {$ref: "#/nowhere"}]}
`
	f := newFixture(t)
	for _, description := range []string{family, strings.Replace(family, "age: {}", "age: {}, breeder: {}", 1)} {
		api, err := openapi.Import([]byte(description))
		require.NoError(t, err)
		put(t, f.admin.Mappings(), mapping.Mapping{Name: "pets", API: api, Endpoints: map[string]mapping.Rules{"get": hiding("chip", "licence")}})
	}
	set := crmToolset("pets", "get")
	set.Mappings[0].Mapping, set.OutputSchema = "pets", true
	put(t, f.admin.Toolsets(), set)

	const puppy = `"kind":"Puppy","age":1,"chip":"2","licence":"3","breeder":"4"`
	f.crm.reply(http.StatusOK, `{`+puppy+`,"friend":{`+puppy+`}}`)
	assert.JSONEq(t, `{"kind":"Puppy","age":1,"friend":{"kind":"Puppy","age":1}}`, f.results("pets-get", `{}`))
	assert.NotContains(t, f.ask("tools/list").body, "subtypes")
}
