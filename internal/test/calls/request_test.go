package calls_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestEveryProtocolVersionListsAndCalls(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Reply(http.StatusOK, `[1]`)
	for _, version := range []string{mcp.ProtocolVersion20250326, mcp.ProtocolVersion20250618, fixture.Legacy, fixture.Modern} {
		assert.Equal(t, fixture.SupportTools, f.Speaking(version).Names(), version)
		assert.JSONEq(t, `[1]`, string(f.Speaking(version).Succeeds("support-list", `{}`).Results), version)
	}
}

func TestArgumentsAreSentUnderTheirSourceNamesAtAnyDepth(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("create", fixture.NewCustomerRules())
	f.Succeeds("support-create", `{"name":"A","addr":{"postcode":1010}}`)
	sent := f.CRM.Last()
	assert.Equal(t, "POST /v2/customers", sent.Method+" "+sent.URI)
	assert.JSONEq(t, `{"full_nm":"A","addr":{"zip_cd":1010}}`, sent.Body)
	assert.NotRegexp(t, `full_nm|zip_cd`, string(f.Entry("support-create").InputSchema))
}

func TestBadArgumentsAreRejectedByTheirExposedPathsAndNothingIsSent(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("create", fixture.NewCustomerRules())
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
		assert.Equal(t, want, f.Fails("support-create", arguments).Paths(), arguments)
		assert.Equal(t, payloadlog.OutcomeInvalid, f.LastRecord().Outcome)
	}
	assert.Empty(t, f.CRM.Received())
}

func TestEveryFaultIsListedInAFixedOrderWithWhatWouldBeAccepted(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	told := f.Fails("support-create", `{"tier":"tin","credit":"much"}`)
	assert.ElementsMatch(t, []string{"credit", "full_nm", "tier"}, told.Paths())
	assert.Equal(t, told.Faults, f.Fails("support-create", `{"credit":"much","tier":"tin"}`).Faults)
	for _, accepted := range []string{"gold", "silver", "number", told.ExecutionID} {
		assert.Contains(t, told.Text, accepted)
	}
}

func TestArgumentsThatAreNotJSONAreRejectedInGoToo(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, arguments := range []string{`{"after":`, `{} {}`, `{"org":"` + "\xff" + `"}`, `7`} {
		result, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list", Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		assert.True(t, result.IsError())
		assert.Equal(t, payloadlog.OutcomeInvalid, result.Outcome, arguments)
	}
	assert.Empty(t, f.CRM.Received())
}

func TestNumbersKeepTheirDigitsInPathQueryBodyAndResult(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: fixture.CRMAPI(t, "number., schema: {type: string}", "number., schema: {type: number}", "type: integer", "type: number")})
	for _, digits := range []string{"9007199254740993", "1700000000000", "19.90"} {
		f.CRM.Reply(http.StatusOK, `[`+digits+`]`)
		assert.Equal(t, `[`+digits+`]`, string(f.Succeeds("support-get", `{"cust_no":`+digits+`}`).Results))
		assert.Equal(t, "/v2/customers/"+digits, f.CRM.Last().URI)
		f.Succeeds("support-list", `{"after":`+digits+`}`)
		assert.Equal(t, "/v2/customers?after="+digits, f.CRM.Last().URI)
		f.Succeeds("support-create", `{"full_nm":"A","credit":`+digits+`}`)
		assert.Contains(t, f.CRM.Last().Body, `"credit":`+digits+`}`)
	}
}

func TestAPathValueIsOneSegmentOrIsRejectedByItsExposedName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.CustomerRules())
	for _, value := range []string{"..", ".", ""} {
		told := f.Fails("support-get", `{"id":"`+value+`"}`)
		assert.Equal(t, []string{"id"}, told.Paths())
		assert.NotContains(t, told.Text, "cust_no")
	}
	assert.Empty(t, f.CRM.Received())
	for value, segment := range map[string]string{"a/b": "a%2Fb", "a?x=1": "a%3Fx%3D1", "a b": "a%20b"} {
		f.Succeeds("support-get", `{"id":"`+value+`"}`)
		assert.Equal(t, "/v2/customers/"+segment, f.CRM.Last().URI)
	}
}

func TestParametersAndBodiesAreEncodedAsDeclared(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Succeeds("support-list", `{"tags":["a","b"],"theme":"dark"}`)
	assert.Equal(t, "/v2/customers?tags=a,b", f.CRM.Last().URI)
	assert.Equal(t, "theme=dark", f.CRM.Last().Header.Get("Cookie"))

	const form = "application/x-www-form-urlencoded"
	f.SetRules("create", mapping.Rules{ContentType: form})
	f.Succeeds("support-create", `{"full_nm":"A&B"}`)
	assert.Equal(t, form, f.CRM.Last().Header.Get("Content-Type"))
	assert.Equal(t, "full_nm=A%26B", f.CRM.Last().Body)
}

func TestFixedAndClaimFilledFieldsAreNotTheModelsToSet(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}, "fmt": {Fixed: json.RawMessage(`"json"`)}}})
	f.CannotFind("support-list")
	assert.Contains(t, f.LastRecord().Reason, "org", "a missing claim denies")

	c := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"north"}}})
	assert.NotRegexp(t, `"org"|"fmt"`, string(c.Entry("support-list").InputSchema))
	assert.ElementsMatch(t, []string{"fmt", "org"}, c.Fails("support-list", `{"org":"south","fmt":"xml"}`).Paths())
	c.Succeeds("support-list", `{}`)
	assert.Equal(t, "/v2/customers?org=north&fmt=json", f.CRM.Last().URI)
}

func TestNoInboundHeaderIsForwarded(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	c := f.Client
	for _, name := range []string{"Cookie", "X-Forwarded-For", "X-Request-Id", "X-Correlation-Id", "Traceparent", "User-Agent"} {
		c = c.With(name, "inbound")
	}
	c.With("X-API-Key", f.Secret).Succeeds("support-list", `{}`)
	assert.NotRegexp(t, "inbound|"+f.Secret, fixture.Encoded(t, f.CRM.Last().Header))
}

func TestARetargetedToolSendsItsNextCallToTheNewPlace(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Succeeds("support-list", `{}`)
	moved := fixture.NewBackend(t)
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "crm", URL: moved.URL + "/v3"})
	f.Succeeds("support-list", `{}`)
	assert.Equal(t, "/v3/customers", moved.Last().URI)
}
