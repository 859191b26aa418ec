package audit_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// assertRedacted checks that no record or log line says "hush", and that the last
// record has redacted something in its response.
func assertRedacted(f *fixture.Fixture) {
	f.T.Helper()
	assert.NotContains(f.T, fixture.Encoded(f.T, f.Records())+f.Log.String(), "hush")
	assert.Contains(f.T, f.LastRecord().Response.Text, "[REDACTED]")
}

func TestASecretArgumentIsRedactedWhereverTheAPIRepeatsIt(t *testing.T) {
	t.Parallel()
	const secret = `hush "é" <full_nm> & a.local/hush+%41`
	f := fixture.NewWith(t, mcpgov.Options{Redaction: payloadlog.Rules{Fields: []string{"full_nm"}}})
	f.CapturePayloads()
	f.SetRules("create", fixture.NewCustomerRules())
	inBase64 := base64.StdEncoding.EncodeToString([]byte("ana:" + secret))
	for _, argument := range []string{"name", "word", "phrase"} { // by the host's rule, by schema and by name
		arguments := fixture.Encoded(t, map[string]string{"name": "Ana", argument: secret})
		for _, spelling := range []string{secret, url.QueryEscape(secret), html.EscapeString(secret), fixture.Encoded(t, secret), inBase64} {
			for _, status := range []int{http.StatusOK, http.StatusUnprocessableEntity} {
				f.CRM.Reply(status, `{"detail":[{"loc":["body","x"],"input":`+fixture.Encoded(t, spelling)+`,"msg":"kept"}]}`)
				f.CallTool("support-create", arguments)
				assertRedacted(f)
				assert.NotContains(t, f.LastRecord().Response.Text, inBase64[8:20])
				assert.Contains(t, f.LastRecord().Response.Text, "kept")
			}
		}
	}
}

func TestASecretThatHoldsARenamedWordIsRedactedInText(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"ssn": {As: "number"}}})
	f.CRM.Reply(http.StatusOK, `saw hush-ssn-1`, "Content-Type", "text/plain")
	f.Succeeds("support-get", `{"cust_no":"token=hush-ssn-1"}`)
	assertRedacted(f)
}

func TestAHiddenFieldStaysHiddenFromACallerWhoseSecretIsItsName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"full_nm": {Hide: true}}})
	f.CRM.Reply(http.StatusConflict, `{"message":"taken","full_nm":"Ana"}`)
	told := f.Fails("support-get", `{"cust_no":"password=full_nm"}`).Text
	assert.Contains(t, told, "taken")
	assert.NotContains(t, told, "Ana")
}

func TestTheCallerOfASuccessfulCallGetsItsSecretsBack(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.CRM.Reply(http.StatusOK, `{"echo":"hush-1"}`)
	assert.JSONEq(t, `{"echo":"hush-1"}`, string(f.Succeeds("support-create", newCustomer).Results))
	assertRedacted(f)
}

func TestASecretIsRedactedThoughItLiesPastALimit(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.EditToolset(func(s *toolset.Toolset) { s.PayloadLog = payloadlog.Config{Enabled: true, MaxBytes: 2000} })
	for _, padding := range []int{0, 1010} { // The detail of an error is cut at 1,024 bytes.
		f.CRM.Reply(http.StatusBadRequest, strings.Repeat("x", padding)+" hush-0123456789 ")
		f.Fails("support-create", `{"full_nm":"`+strings.Repeat("x", 3000)+`","password":"hush-0123456789"}`)
		assertRedacted(f)
	}
}

func TestASecretOfTheResponseIsRedactedInAllOfTheRecord(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	for _, rules := range []mapping.Rules{{}, {Response: map[string]mapping.Field{"ssn": {Hide: true}}}, {Keep: []string{"full_nm"}}} {
		f.SetRules("get", rules)
		for _, status := range []int{http.StatusOK, http.StatusConflict} {
			f.CRM.Reply(status, `{"token":"hush-1","full_nm":"see /reset/hush-1"}`)
			f.With("X-Correlation-Id", "hush-1").CallTool("support-get", `{"cust_no":"hush-1"}`)
			assertRedacted(f)
		}
	}
}

func TestASecretThatIsFixedOrFromAClaimIsRedactedWhereItIsRepeated(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{
		"code": {Fixed: json.RawMessage(`"hush-1"`)}, "password": {FromClaim: "org"}, "full_nm": {FromClaim: "crm_token"},
	}})
	caller := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"hush-2"}, "crm_token": {"hush-3"}}})
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		f.CRM.Reply(status, `{"got":["hush-1","hush-2","hush%2D3"]}`)
		caller.CallTool("support-create", `{}`)
		assertRedacted(f)
	}
}

func TestASecretIsRedactedInAllOfTheRecordOfARefusedCall(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.With("X-Correlation-Id", "hush-1").CallTool("hush-1", newCustomer)
	f.CapturePayloads()
	f.Fails("support-create", `{"full_nm":"not hush-1","password":"hush-1","hush-1":true,"credit":"hush-1"}`)
	assert.Equal(t, payloadlog.OutcomeInvalid, f.LastRecord().Outcome)
	assert.NotContains(t, fixture.Encoded(t, f.Records()), "hush")
}

func TestASecretArgumentIsRedactedInAFunctionsErrorOrPanic(t *testing.T) {
	t.Parallel()
	type login struct {
		Credentials struct {
			Word string `json:"word"`
			Code int    `json:"code"`
		} `json:"credentials"`
	}
	f := fixture.New(t)
	f.ExposeFunctions(fixture.Billing(),
		registry.Func("fail", "Fails.", func(_ context.Context, l login) (bool, error) { return false, fmt.Errorf("bad %v", l) }),
		registry.Func("crash", "Panics.", func(_ context.Context, l login) (bool, error) { panic(fmt.Sprint("bad ", l)) }))
	for _, tool := range []string{"fail", "crash"} {
		f.Fails(tool, `{"credentials":{"word":"hush-1","code":246810}}`)
		assert.Contains(t, f.LastRecord().Reason, "bad {{[REDACTED] [REDACTED]}}")
	}
	assert.Contains(t, f.Log.String(), "bad {{[REDACTED] [REDACTED]}}")
}

func TestASecretIsRedactedWhereASOAPServiceRepeatsIt(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	f.ReplySOAP(http.StatusOK, `<s:Fault><faultcode>s:Client</faultcode><faultstring>hush&amp;1 and hush-2 are wrong</faultstring>`+
		`<sessionToken>hush-2</sessionToken></s:Fault>`)
	f.Fails("billing-find", `{"customer":7,"password":"hush&1"}`)
	assertRedacted(f)
}

func TestASecretIsRedactedWhereAnUpstreamRepeatsIt(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	fixture.Edit(t, w.Config.Toolsets(), "wiki", func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })
	w.RuleFind(mapping.Rules{Keep: []string{"author"}})
	for _, result := range []*mcp.CallToolResult{
		mcp.NewToolResultStructured(json.RawMessage(`{"author":"hush-1 hush-2","token":"hush-2"}`), ""),
		mcp.NewToolResultError(`{"author":"hush-1 hush-2","token":"hush-2"}`),
	} {
		w.Answer(result)
		w.CallTool("wiki-find", `{"password":"hush-1"}`)
		assertRedacted(w.Fixture)
	}
}

func TestAVeryShortSecretLeavesTheRestOfTheRecordReadable(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.CRM.Reply(http.StatusOK, `{"input":"e","name":"Eve Green"}`)
	id := f.Succeeds("support-create", `{"full_nm":"Eve Green","password":"e"}`).Provenance["executionId"]
	assert.JSONEq(t, `{"full_nm":"Eve Green","password":"[REDACTED]"}`, f.LastRecord().Request.Text)
	assert.Regexp(t, regexp.QuoteMeta(`{"results":{"input":"[REDACTED]","name":"Eve Green"},"provenance":`)+".*"+id, f.LastRecord().Response.Text)
}

func TestACallWithMoreSecretsThanCanBeLookedForKeepsNoText(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	tokens := make([]string, 40_000)
	for i := range tokens {
		tokens[i] = fmt.Sprintf("hush-%06d", i)
	}
	f.CRM.Reply(http.StatusOK, `{"last":"`+tokens[len(tokens)-1]+`","secrets":`+fixture.Encoded(t, tokens)+`}`)
	f.Succeeds("support-list", `{}`)
	assertRedacted(f)
	require.Equal(t, "support-list", f.LastRecord().Tool)
}
