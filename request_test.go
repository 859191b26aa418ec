package mcpgov_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func customerRules() mapping.Rules {
	return mapping.Rules{
		Request:  map[string]mapping.Field{"cust_no": {As: "id"}},
		Response: map[string]mapping.Field{"full_nm": {As: "name"}, "orders[].ord_no": {As: "orderId"}, "ssn": {Hide: true}},
	}
}

func newCustomerRules() mapping.Rules {
	return mapping.Rules{Request: map[string]mapping.Field{
		"full_nm": {As: "name"}, "addr.zip_cd": {As: "postcode"}, "code": {As: "word"}, "password": {As: "phrase"},
	}}
}

func TestEveryProtocolVersionListsAndCalls(t *testing.T) {
	f := newFixture(t)
	f.crm.reply(http.StatusOK, `[1]`)
	for _, version := range []string{mcp.ProtocolVersion20250326, mcp.ProtocolVersion20250618, legacy, modern} {
		assert.Equal(t, supportTools, f.speaking(version).names(), version)
		assert.JSONEq(t, `[1]`, string(f.speaking(version).succeeds("support-list", `{}`).Results), version)
	}
}

func TestArgumentsAreSentUnderTheirSourceNamesAtAnyDepth(t *testing.T) {
	f := newFixture(t)
	f.setRules("create", newCustomerRules())
	f.succeeds("support-create", `{"name":"A","addr":{"postcode":1010}}`)
	sent := f.crm.last()
	assert.Equal(t, "POST /v2/customers", sent.method+" "+sent.uri)
	assert.JSONEq(t, `{"full_nm":"A","addr":{"zip_cd":1010}}`, sent.body)
	assert.NotRegexp(t, `full_nm|zip_cd`, string(f.entry("support-create").InputSchema))
}

func TestBadArgumentsAreRejectedByTheirExposedPathsAndNothingIsSent(t *testing.T) {
	f := newFixture(t)
	f.setRules("create", newCustomerRules())
	for arguments, want := range map[string][]string{
		`{}`:                                   {"name"},
		`null`:                                 {"name"},
		`{"name":"A","addr":{"postcode":1.5}}`: {"addr.postcode"},
		`{"name":"A","addr":{"postcode":"1"}}`: {"addr.postcode"},
		`{"name":"A","nickname":"B"}`:          {"nickname"},
		`{"name":"A","name":"B"}`:              {"name"},
		`{"name":"A","full_nm":"B"}`:           {"full_nm"},
		`{"name":"A","addr":{"zip_cd":1}}`:     {"addr.zip_cd"},
		`[]`:                                   {""},
	} {
		assert.Equal(t, want, f.fails("support-create", arguments).paths(), arguments)
		assert.Equal(t, payloadlog.OutcomeInvalid, f.lastRecord().Outcome)
	}
	assert.Empty(t, f.crm.received())
}

func TestEveryFaultIsListedInAFixedOrderWithWhatWouldBeAccepted(t *testing.T) {
	f := newFixture(t)
	told := f.fails("support-create", `{"tier":"tin","credit":"much"}`)
	assert.ElementsMatch(t, []string{"credit", "full_nm", "tier"}, told.paths())
	assert.Equal(t, told.Faults, f.fails("support-create", `{"credit":"much","tier":"tin"}`).Faults)
	for _, accepted := range []string{"gold", "silver", "number", told.ExecutionID} {
		assert.Contains(t, told.text, accepted)
	}
}

func TestArgumentsThatAreNotJSONAreRejectedInGoToo(t *testing.T) {
	f := newFixture(t)
	for _, arguments := range []string{`{"after":`, `{} {}`, `{"org":"` + "\xff" + `"}`, `7`} {
		result, err := f.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "support-list", Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		assert.True(t, result.IsError())
		assert.Equal(t, payloadlog.OutcomeInvalid, result.Outcome, arguments)
	}
	assert.Empty(t, f.crm.received())
}

func TestNumbersKeepTheirDigitsInPathQueryBodyAndResult(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Mappings(), mapping.Mapping{Name: "crm", API: crmAPI(t, "number., schema: {type: string}", "number., schema: {type: number}", "type: integer", "type: number")})
	for _, digits := range []string{"9007199254740993", "1700000000000", "19.90"} {
		f.crm.reply(http.StatusOK, `[`+digits+`]`)
		assert.Equal(t, `[`+digits+`]`, string(f.succeeds("support-get", `{"cust_no":`+digits+`}`).Results))
		assert.Equal(t, "/v2/customers/"+digits, f.crm.last().uri)
		f.succeeds("support-list", `{"after":`+digits+`}`)
		assert.Equal(t, "/v2/customers?after="+digits, f.crm.last().uri)
		f.succeeds("support-create", `{"full_nm":"A","credit":`+digits+`}`)
		assert.Contains(t, f.crm.last().body, `"credit":`+digits+`}`)
	}
}

func TestAPathValueIsOneSegmentOrIsRejectedByItsExposedName(t *testing.T) {
	f := newFixture(t)
	f.setRules("get", customerRules())
	for _, value := range []string{"..", ".", ""} {
		told := f.fails("support-get", `{"id":"`+value+`"}`)
		assert.Equal(t, []string{"id"}, told.paths())
		assert.NotContains(t, told.text, "cust_no")
	}
	assert.Empty(t, f.crm.received())
	for value, segment := range map[string]string{"a/b": "a%2Fb", "a?x=1": "a%3Fx%3D1", "a b": "a%20b"} {
		f.succeeds("support-get", `{"id":"`+value+`"}`)
		assert.Equal(t, "/v2/customers/"+segment, f.crm.last().uri)
	}
}

func TestParametersAndBodiesAreEncodedAsDeclared(t *testing.T) {
	f := newFixture(t)
	f.succeeds("support-list", `{"tags":["a","b"],"theme":"dark"}`)
	assert.Equal(t, "/v2/customers?tags=a,b", f.crm.last().uri)
	assert.Equal(t, "theme=dark", f.crm.last().header.Get("Cookie"))

	const form = "application/x-www-form-urlencoded"
	f.setRules("create", mapping.Rules{ContentType: form})
	f.succeeds("support-create", `{"full_nm":"A&B"}`)
	assert.Equal(t, form, f.crm.last().header.Get("Content-Type"))
	assert.Equal(t, "full_nm=A%26B", f.crm.last().body)
}

func TestFixedAndClaimFilledFieldsAreNotTheModelsToSet(t *testing.T) {
	f := newFixture(t)
	f.setRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}, "fmt": {Fixed: json.RawMessage(`"json"`)}}})
	f.cannotFind("support-list")
	assert.Contains(t, f.lastRecord().Reason, "org", "a missing claim denies")

	c := f.holding(access.Claims{Custom: map[string]access.Values{"org": {"north"}}})
	assert.NotRegexp(t, `"org"|"fmt"`, string(c.entry("support-list").InputSchema))
	assert.ElementsMatch(t, []string{"fmt", "org"}, c.fails("support-list", `{"org":"south","fmt":"xml"}`).paths())
	c.succeeds("support-list", `{}`)
	assert.Equal(t, "/v2/customers?org=north&fmt=json", f.crm.last().uri)
}

func TestNoInboundHeaderIsForwarded(t *testing.T) {
	f := newFixture(t)
	c := f.client
	for _, name := range []string{"Cookie", "X-Forwarded-For", "X-Request-Id", "X-Correlation-Id", "Traceparent", "User-Agent"} {
		c = c.with(name, "inbound")
	}
	c.with("X-API-Key", f.secret).succeeds("support-list", `{}`)
	assert.NotRegexp(t, "inbound|"+f.secret, encoded(t, f.crm.last().header))
}

func TestARetargetedToolSendsItsNextCallToTheNewPlace(t *testing.T) {
	f := newFixture(t)
	f.succeeds("support-list", `{}`)
	moved := newBackend(t)
	put(t, f.admin.Targets(), mapping.Target{Name: "crm", URL: moved.URL + "/v3"})
	f.succeeds("support-list", `{}`)
	assert.Equal(t, "/v3/customers", moved.last().uri)
}
