package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	crmToken    = "token-of-the-crm"
	agentClaims = `"roles": ["agent"], "scopes": ["crm.read"], "claims": {"region": "eu", "org": "o-7"}`
)

// An acme is a gateway to which testdata/acme.yaml was applied, and an agent's MCP client.
type acme struct {
	*command
	agent mcpClient
	// received has a line for each request that reached the CRM.
	received *output
}

// startAcme takes edits of the manifest, as old and new text in turn.
func startAcme(t *testing.T, edits ...string) acme {
	t.Helper()
	t.Setenv("MCPGOV_SECRET_ACME__CRM_TOKEN", crmToken)
	a := acme{command: start(t, withTokens(), "-db", filepath.Join(t.TempDir(), "acme.db")), received: &output{}}
	crm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "Bearer "+crmToken, r.Header.Get("Authorization"))
		fmt.Fprintf(a.received, "%s %s %s\n", r.Method, r.URL, body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"ssn": "078-05-1120", "orders": [{"ord_no": "A-1"}]}`)
	}))
	t.Cleanup(crm.Close)

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	file := filepath.Join(dir, "acme.yaml")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	write(t, file, strings.NewReplacer(append(edits, "https://crm.example", crm.URL)...).Replace(string(text)))
	applied := execute(t, withTokens(), "apply", "-url", a.url, file)
	require.Equal(t, 0, applied.code, applied.stderr.String())

	key := decode[struct{ Secret string }](t, a.admin("POST", "clients/helpdesk/keys", "{"+agentClaims+"}")).Secret
	a.agent = connect(t, a.url+"/mcp/acme", map[string]string{"X-API-Key": key})
	return a
}

// admin returns the answer to a request that must succeed.
func (a acme) admin(method, path, body string) string {
	a.t.Helper()
	got := a.api(adminToken, method, "/tenants/acme/"+path, body)
	require.Equal(a.t, 2, got.status/100, got.body)
	return got.body
}

type inputSchema struct {
	Required   []string
	Properties map[string]struct{ Const string }
}

// describe asks the agent's describe_tools for one tool.
func (a acme) describe(tool string) inputSchema {
	a.t.Helper()
	tools := decode[[]struct{ InputSchema inputSchema }](a.t, a.agent.results("describe_tools", `{"names": ["`+tool+`"]}`))
	require.Len(a.t, tools, 1)
	return tools[0].InputSchema
}

// outcomes returns those of a tool's calls, newest first, once there are so many.
func (a acme) outcomes(tool string, count int) (outcomes []payloadlog.Outcome) {
	a.t.Helper()
	var records []payloadlog.Record
	require.Eventually(a.t, func() bool {
		records = items[payloadlog.Record](a.command, securityToken, "/tenants/acme/audit?tool="+tool)
		return len(records) >= count
	}, patience, patience/3000)
	for _, r := range records {
		outcomes = append(outcomes, r.Outcome)
	}
	return outcomes
}

func TestAManifestsConditionAdmitsARefundOf500AndNot501(t *testing.T) {
	a := startAcme(t)
	assert.ElementsMatch(t, []string{"describe_tools", "support-get_customer", "support-refund"}, a.agent.tools())
	digest := a.describe("support-get_customer").Properties["_schema"].Const
	customer := a.agent.results("support-get_customer", `{"customerId": "7", "addr": {"postcode": "1010"}, "_schema": "`+digest+`"}`)
	assert.JSONEq(t, `{"orders": [{"orderId": "A-1"}]}`, customer)

	a.agent.results("support-refund", `{"amount": 500}`)
	assert.Contains(t, a.agent.refusal("support-refund", `{"amount": 501}`), access.DefaultMessage)
	assert.Equal(t, `POST /v2/customers/7/lookup?org=o-7&fmt=json {"addr":{"zip_cd":"1010"}}
POST /v2/refunds {"amount":500}
`, a.received.String())
	assert.Equal(t, []payloadlog.Outcome{"denied", "ok"}, a.outcomes("support-refund", 2))
}

func TestAConditionIsCheckedAndChangedThroughTheAdminAPI(t *testing.T) {
	a := startAcme(t)
	for when, cause := range map[string]string{"args.amount <=": "when", "args.total <= 500": "total"} {
		got := a.api(adminToken, "PUT", "/tenants/acme/policies/small-refunds", `{"when": "`+when+`"}`)
		assert.Equal(t, http.StatusUnprocessableEntity, got.status, got.body)
		assert.Contains(t, got.body, cause)
	}
	a.admin("PUT", "policies/small-refunds", `{"when": "args.amount <= 20", "message": "Ask a lead."}`)
	assert.Contains(t, a.agent.refusal("support-refund", `{"amount": 21}`), "Ask a lead.")
	assert.Empty(t, a.received.String())
}

func TestAnOrdinaryClientSearchesDescribesAndCalls(t *testing.T) {
	a := startAcme(t, "discovery: full", "discovery: search", "discovery: lazy, ", "")
	assert.ElementsMatch(t, []string{"search_tools", "describe_tools", "call_tool"}, a.agent.tools())

	found := decode[[]named](t, a.agent.results("search_tools", `{"query": "pay money back", "limit": 1}`))
	require.Equal(t, []named{{"support-refund"}}, found)
	require.Equal(t, []string{"amount"}, a.describe(found[0].Name).Required)

	a.agent.results("call_tool", `{"name": "support-refund", "arguments": {"amount": 500}}`)
	assert.Contains(t, a.agent.refusal("call_tool", `{"name": "support-refund", "arguments": {"amount": 501}}`), access.DefaultMessage)
	assert.Equal(t, "POST /v2/refunds {\"amount\":500}\n", a.received.String())
	assert.Equal(t, []payloadlog.Outcome{"denied", "ok"}, a.outcomes("support-refund", 2))
}

func TestViewAsAndADryRunForetellWhatTheClientGets(t *testing.T) {
	a := startAcme(t)
	const agent = `{"client": "helpdesk", ` + agentClaims
	var offered []string
	for _, tool := range decode[mcpgov.View](t, a.admin("POST", "view-as", agent+"}")).Tools {
		offered = append(offered, tool.Name)
	}
	assert.Equal(t, a.agent.tools(), offered)

	refund := func(amount string) mcpgov.DryRun {
		answer := a.admin("POST", "dry-run", agent+`, "tool": "support-refund", "arguments": {"amount": `+amount+`}}`)
		assert.NotContains(t, answer, crmToken)
		return decode[mcpgov.DryRun](t, answer)
	}
	allowed, denied := refund("500"), refund("501")
	require.NotNil(t, denied.Refusal)
	assert.Equal(t, mcpgov.RuleCondition, denied.Refusal.Rule)
	assert.Empty(t, a.received.String())

	require.NotNil(t, allowed.Request)
	a.agent.results("support-refund", `{"amount": 500}`)
	assert.Equal(t, "POST /v2/refunds "+allowed.Request.Body+"\n", a.received.String())
}

func TestCostsAreExactWhetherAManifestCameAtTheStartOrLater(t *testing.T) {
	later := decode[mcpgov.Costs](t, startAcme(t).admin("GET", "toolsets/support/costs", ""))
	assert.Equal(t, "o200k_base", later.Tokenizer)
	assert.Positive(t, later.Total.Tokens)

	configured := acme{command: start(t, withTokens(), "-db", "memory", "-config", "testdata/acme.yaml")}
	assert.Equal(t, later, decode[mcpgov.Costs](t, configured.admin("GET", "toolsets/support/costs", "")))
}
