package sources_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// publishStaff publishes testdata/staff.wsdl, after replacing texts in it, as the tool "billing-find".
func publishStaff(f *fixture.Fixture, rules mapping.Rules, oldnew ...string) {
	f.T.Helper()
	api, err := wsdl.Import(fixture.Description(f.T, "staff.wsdl", oldnew...))
	require.NoError(f.T, err)
	fixture.Put(f.T, f.Config.Mappings(), mapping.Mapping{Name: "billing", API: api, Endpoints: map[string]mapping.Rules{"find": rules}})
	fixture.Put(f.T, f.Config.Toolsets(), fixture.BillingToolset("billing"))
}

func staff(f *fixture.Fixture, content string) string {
	f.T.Helper()
	f.ReplySOAP(http.StatusOK, `<b:FindResponse xmlns:i="http://www.w3.org/2001/XMLSchema-instance">`+content+`</b:FindResponse>`)
	return f.Results("billing-find", `{}`)
}

func TestARuleCoversTheSubstitutesAndSubtypesOfWhatItNames(t *testing.T) {
	t.Parallel()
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
			f := fixture.New(t)
			publishStaff(f, fixture.Hiding(test.hide))
			assert.JSONEq(t, test.want, staff(f, test.content))
		})
	}
}

func TestASubstituteKeepsItsNameAndItsOwnRules(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	publishStaff(f, mapping.Rules{Response: map[string]mapping.Field{
		"person": {As: "who"}, "person.name": {As: "called"}, "person.ssn": {Hide: true}, "employee.ssn": {Hide: false},
	}})
	assert.JSONEq(t, `{"employee":{"called":"Ada","ssn":"1"}}`, staff(f, `<b:employee><name>Ada</name><ssn>1</ssn></b:employee>`))
}

func TestASubstituteIsNoWayRoundAClaim(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	publishStaff(f, mapping.Rules{Request: map[string]mapping.Field{"person[].org": {FromClaim: "org"}}})
	f.ReplySOAP(http.StatusOK, `<b:FindResponse/>`)
	c := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"acme"}}})
	assert.Equal(t, []string{"manager[0].org"}, c.Fails("billing-find", `{"manager":[{"org":"other"}]}`).Paths())
	c.Succeeds("billing-find", `{"manager":[{"name":"Ada"}]}`)
	assert.Contains(t, f.CRM.Last().Body, `<name>Ada</name><org>acme</org>`)
}

func TestARepublishOfAWSDLShowsNothingThatWasHiddenOrIsNew(t *testing.T) {
	t.Parallel()
	for name, change := range map[string][]string{
		"a field is added":          {`<xs:element name="org"`, `<xs:element name="tax_id" type="xs:string" minOccurs="0"/><xs:element name="org"`},
		"the head becomes abstract": {`name="person" type="b:Person"`, `name="person" type="b:Person" abstract="true"`, `name="org"`, `name="tax_id"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			publishStaff(f, fixture.Hiding("person.ssn"))
			publishStaff(f, mapping.Rules{}, change...)
			const ada = `<name>Ada</name><ssn>1</ssn><tax_id>2</tax_id>`
			assert.JSONEq(t, `{"employee":{"name":"Ada","mentor":{"name":"Ada"}}}`, staff(f, `<b:employee>`+ada+`<mentor>`+ada+`</mentor></b:employee>`))
		})
	}
}

func TestTheFieldsOfADiscriminatorsSubtypesTakeRulesAndAreWithheld(t *testing.T) {
	t.Parallel()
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
	f := fixture.New(t)
	for _, description := range []string{family, strings.Replace(family, "age: {}", "age: {}, breeder: {}", 1)} {
		api, err := openapi.Import([]byte(description))
		require.NoError(t, err)
		fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "pets", API: api, Endpoints: map[string]mapping.Rules{"get": fixture.Hiding("chip", "licence")}})
	}
	set := fixture.CRMToolset("pets", "get")
	set.Mappings[0].Mapping, set.OutputSchema = "pets", true
	fixture.Put(t, f.Config.Toolsets(), set)

	const puppy = `"kind":"Puppy","age":1,"chip":"2","licence":"3","breeder":"4"`
	f.CRM.Reply(http.StatusOK, `{`+puppy+`,"friend":{`+puppy+`}}`)
	assert.JSONEq(t, `{"kind":"Puppy","age":1,"friend":{"kind":"Puppy","age":1}}`, f.Results("pets-get", `{}`))
	assert.NotContains(t, f.Ask("tools/list").Body, "subtypes")
}
