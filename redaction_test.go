package mcpgov_test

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
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// keptQuiet checks that no record or log line says "hush", and that the last
// record has redacted something in its response.
func (f *fixture) keptQuiet() {
	f.t.Helper()
	assert.NotContains(f.t, encoded(f.t, f.records())+f.log.String(), "hush")
	assert.Contains(f.t, f.lastRecord().Response.Text, "[REDACTED]")
}

func TestASecretArgumentIsRedactedWhereverTheAPIRepeatsIt(t *testing.T) {
	const secret = `hush "é" <full_nm> & a.local/hush+%41`
	f := newFixtureWith(t, mcpgov.Options{Redaction: payloadlog.Rules{Fields: []string{"full_nm"}}})
	f.capturePayloads()
	f.setRules("create", newCustomerRules())
	inBase64 := base64.StdEncoding.EncodeToString([]byte("ana:" + secret))
	for _, argument := range []string{"name", "word", "phrase"} { // by the host's rule, by schema and by name
		arguments := encoded(t, map[string]string{"name": "Ana", argument: secret})
		for _, spelling := range []string{secret, url.QueryEscape(secret), html.EscapeString(secret), encoded(t, secret), inBase64} {
			for _, status := range []int{http.StatusOK, http.StatusUnprocessableEntity} {
				f.crm.reply(status, `{"detail":[{"loc":["body","x"],"input":`+encoded(t, spelling)+`,"msg":"kept"}]}`)
				f.call("support-create", arguments)
				f.keptQuiet()
				assert.NotContains(t, f.lastRecord().Response.Text, inBase64[8:20])
				assert.Contains(t, f.lastRecord().Response.Text, "kept")
			}
		}
	}
}

func TestASecretThatHoldsARenamedWordIsRedactedInText(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	f.setRules("get", mapping.Rules{Response: map[string]mapping.Field{"ssn": {As: "number"}}})
	f.crm.reply(http.StatusOK, `saw hush-ssn-1`, "Content-Type", "text/plain")
	f.succeeds("support-get", `{"cust_no":"token=hush-ssn-1"}`)
	f.keptQuiet()
}

func TestAHiddenFieldStaysHiddenFromACallerWhoseSecretIsItsName(t *testing.T) {
	f := newFixture(t)
	f.setRules("get", mapping.Rules{Response: map[string]mapping.Field{"full_nm": {Hide: true}}})
	f.crm.reply(http.StatusConflict, `{"message":"taken","full_nm":"Ana"}`)
	told := f.fails("support-get", `{"cust_no":"password=full_nm"}`).text
	assert.Contains(t, told, "taken")
	assert.NotContains(t, told, "Ana")
}

func TestTheCallerOfASuccessfulCallGetsItsSecretsBack(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	f.crm.reply(http.StatusOK, `{"echo":"hush-1"}`)
	assert.JSONEq(t, `{"echo":"hush-1"}`, string(f.succeeds("support-create", newCustomer).Results))
	f.keptQuiet()
}

func TestASecretIsRedactedThoughItLiesPastALimit(t *testing.T) {
	f := newFixture(t)
	f.editToolset(func(s *toolset.Toolset) { s.PayloadLog = payloadlog.Config{Enabled: true, MaxBytes: 2000} })
	for _, padding := range []int{0, 1010} { // The detail of an error is cut at 1,024 bytes.
		f.crm.reply(http.StatusBadRequest, strings.Repeat("x", padding)+" hush-0123456789 ")
		f.fails("support-create", `{"full_nm":"`+strings.Repeat("x", 3000)+`","password":"hush-0123456789"}`)
		f.keptQuiet()
	}
}

func TestASecretOfTheResponseIsRedactedInAllOfTheRecord(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	for _, rules := range []mapping.Rules{{}, {Response: map[string]mapping.Field{"ssn": {Hide: true}}}, {Keep: []string{"full_nm"}}} {
		f.setRules("get", rules)
		for _, status := range []int{http.StatusOK, http.StatusConflict} {
			f.crm.reply(status, `{"token":"hush-1","full_nm":"see /reset/hush-1"}`)
			f.with("X-Correlation-Id", "hush-1").call("support-get", `{"cust_no":"hush-1"}`)
			f.keptQuiet()
		}
	}
}

func TestASecretThatIsFixedOrFromAClaimIsRedactedWhereItIsRepeated(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	f.setRules("create", mapping.Rules{Request: map[string]mapping.Field{
		"code": {Fixed: json.RawMessage(`"hush-1"`)}, "password": {FromClaim: "org"}, "full_nm": {FromClaim: "crm_token"},
	}})
	caller := f.holding(access.Claims{Custom: map[string]access.Values{"org": {"hush-2"}, "crm_token": {"hush-3"}}})
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		f.crm.reply(status, `{"got":["hush-1","hush-2","hush%2D3"]}`)
		caller.call("support-create", `{}`)
		f.keptQuiet()
	}
}

func TestASecretIsRedactedInAllOfTheRecordOfARefusedCall(t *testing.T) {
	f := newFixture(t)
	f.with("X-Correlation-Id", "hush-1").call("hush-1", newCustomer)
	f.capturePayloads()
	f.fails("support-create", `{"full_nm":"not hush-1","password":"hush-1","hush-1":true,"credit":"hush-1"}`)
	assert.Equal(t, payloadlog.OutcomeInvalid, f.lastRecord().Outcome)
	assert.NotContains(t, encoded(t, f.records()), "hush")
}

func TestASecretArgumentIsRedactedInAFunctionsErrorOrPanic(t *testing.T) {
	type login struct {
		Credentials struct {
			Word string `json:"word"`
			Code int    `json:"code"`
		} `json:"credentials"`
	}
	f := newFixture(t)
	f.expose(billing(),
		registry.Func("fail", "Fails.", func(_ context.Context, l login) (bool, error) { return false, fmt.Errorf("bad %v", l) }),
		registry.Func("crash", "Panics.", func(_ context.Context, l login) (bool, error) { panic(fmt.Sprint("bad ", l)) }))
	for _, tool := range []string{"fail", "crash"} {
		f.fails(tool, `{"credentials":{"word":"hush-1","code":246810}}`)
		assert.Contains(t, f.lastRecord().Reason, "bad {{[REDACTED] [REDACTED]}}")
	}
	assert.Contains(t, f.log.String(), "bad {{[REDACTED] [REDACTED]}}")
}

func TestASecretIsRedactedWhereASOAPServiceRepeatsIt(t *testing.T) {
	f := soapFixture(t, nil)
	f.replySOAP(http.StatusOK, `<s:Fault><faultcode>s:Client</faultcode><faultstring>hush&amp;1 and hush-2 are wrong</faultstring>`+
		`<sessionToken>hush-2</sessionToken></s:Fault>`)
	f.fails("billing-find", `{"customer":7,"password":"hush&1"}`)
	f.keptQuiet()
}

func TestASecretIsRedactedWhereAnUpstreamRepeatsIt(t *testing.T) {
	w := newWikiFixture(t)
	edit(t, w.admin.Toolsets(), "wiki", func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })
	w.ruleFind(mapping.Rules{Keep: []string{"author"}})
	for _, result := range []*mcp.CallToolResult{
		mcp.NewToolResultStructured(json.RawMessage(`{"author":"hush-1 hush-2","token":"hush-2"}`), ""),
		mcp.NewToolResultError(`{"author":"hush-1 hush-2","token":"hush-2"}`),
	} {
		w.answer(result)
		w.call("wiki-find", `{"password":"hush-1"}`)
		w.keptQuiet()
	}
}

func TestAVeryShortSecretLeavesTheRestOfTheRecordReadable(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	f.crm.reply(http.StatusOK, `{"input":"e","name":"Eve Green"}`)
	id := f.succeeds("support-create", `{"full_nm":"Eve Green","password":"e"}`).Provenance["executionId"]
	assert.JSONEq(t, `{"full_nm":"Eve Green","password":"[REDACTED]"}`, f.lastRecord().Request.Text)
	assert.Regexp(t, regexp.QuoteMeta(`{"results":{"input":"[REDACTED]","name":"Eve Green"},"provenance":`)+".*"+id, f.lastRecord().Response.Text)
}

func TestACallWithMoreSecretsThanCanBeLookedForKeepsNoText(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	tokens := make([]string, 40_000)
	for i := range tokens {
		tokens[i] = fmt.Sprintf("hush-%06d", i)
	}
	f.crm.reply(http.StatusOK, `{"last":"`+tokens[len(tokens)-1]+`","secrets":`+encoded(t, tokens)+`}`)
	f.succeeds("support-list", `{}`)
	f.keptQuiet()
	require.Equal(t, "support-list", f.lastRecord().Tool)
}
