package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
)

// ask calls a tool with the tenant's printed client.
func (c *command) ask(tenant, tool, arguments string) string {
	c.t.Helper()
	return c.printedClient(tenant).results(tool, arguments)
}

// printedClient connects with the configuration that the demo printed.
func (c *command) printedClient(tenant string) mcpClient {
	t := c.t
	t.Helper()
	_, printed, _ := strings.Cut(c.stdout.String(), "\n{")
	server := decode[struct {
		MCPServers map[string]struct {
			URL     string
			Headers map[string]string
		}
	}](t, "{"+printed).MCPServers[tenant]
	return newMCPClient(t, server.URL, server.Headers)
}

func TestThePrintedConfigurationReachesRESTAndSOAPFromAnyFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	server := start(t, nil, "-demo")
	assert.Contains(t, server.stdout.String(), server.url+"/admin/")

	const harbour = `{"customerId": 1001, "name": "Harbour Books", "email": "orders@harbourbooks.example", "tier": "gold"}`
	assert.JSONEq(t, "["+harbour+"]", server.ask("demo-retail", "support-find_customers", `{"name": "harbour"}`))
	assert.JSONEq(t, harbour, server.ask("demo-retail", "support-get_customer", `{"customerId": 1001}`))
	assert.Contains(t, server.ask("demo-retail", "support-list_orders", `{"customerId": 1001}`), `"orderId":50388`)
	assert.JSONEq(t, `{"owed": 186.5, "currency": "EUR"}`, server.ask("demo-retail", "support-get_balance", `{"customerId": 1001}`))
	assert.JSONEq(t, `[]`, server.ask("demo-wholesale", "accounts-find_customers", `{"name": "harbour"}`), "the other division's customer")
	assert.JSONEq(t, `{"invoices": [{"invoiceId": "INV-9012", "amount": 9840, "due": "2027-01-20", "paid": false}]}`,
		server.ask("demo-wholesale", "accounts-list_invoices", `{"customerId": 2001}`))

	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, left, "without -db, the demo writes nothing")
}

func TestAnAgentMayRefundOnlyALittleInTheDemo(t *testing.T) {
	agent := start(t, nil, "-demo").printedClient("demo-retail")
	assert.Contains(t, agent.refusal("support-refund_order", `{"customerId": 1001, "orderId": 50311, "amount": 500.01}`), "team lead")
	assert.Contains(t, agent.results("support-refund_order", `{"customerId": 1001, "orderId": 50311, "amount": 100}`), `"refunded":100`)
}

func TestALargerRefundWaitsInTheDemoAndIsSentOnceApproved(t *testing.T) {
	server := start(t, withTokens(), "-demo")
	waiting := items[approval.Request](server, approverToken, "/approvals?status=pending")
	require.Len(t, waiting, 1)
	agent, refund := server.printedClient("demo-retail"), string(waiting[0].Arguments)
	assert.Contains(t, agent.refusal("support-refund_order", refund), waiting[0].ID)
	assert.Equal(t, http.StatusOK, server.api(approverToken, "POST", "/tenants/demo-retail/approvals/"+waiting[0].ID+"/approve", "").status)
	assert.Contains(t, agent.results("support-refund_order", refund), `"refunded":156`)
	assert.Contains(t, agent.refusal("support-refund_order", refund), "needs approval")
}

func TestTheDemosOrderDeskIsFoundBySearching(t *testing.T) {
	sales := start(t, nil, "-demo").printedClient("demo-wholesale")
	assert.NotContains(t, sales.tools(), "order-desk-list_orders")
	assert.Equal(t, []named{{"order-desk-list_orders"}}, decode[[]named](t, sales.results("search_tools", `{"query": "list orders", "limit": 1}`)))
	assert.Contains(t, sales.results("call_tool", `{"name": "order-desk-list_orders", "arguments": {"customerId": 2001}}`), `"orderId":70115`)
}

func TestALeadMayRefundInTheDemo(t *testing.T) {
	server := start(t, withTokens(), "-demo")
	created := server.api(adminToken, "POST", "/tenants/demo-retail/clients/helpdesk/keys", `{"roles": ["lead"], "claims": {"division": ["retail"]}}`)
	key := decode[struct{ Secret string }](t, created.body).Secret
	refund := func() string {
		return roundTrip(server.toolCall("demo-retail", key, "support-refund_order", `{"customerId": 1001, "orderId": 50311, "amount": 900}`)).body
	}
	assert.Contains(t, refund(), `"refunded":900`)
	assert.Contains(t, refund(), "more than is left")
}

func TestTheDemoHasWarningsAndRecordsToLookAt(t *testing.T) {
	server := start(t, withTokens(), "-demo")
	warnings := map[string][]toolset.WarningKind{}
	for _, ts := range items[toolset.Toolset](server, viewerToken, "/tenants/demo-retail/toolsets") {
		for _, w := range ts.Warnings {
			warnings[ts.Name] = append(warnings[ts.Name], w.Kind)
		}
	}
	assert.Equal(t, map[string][]toolset.WarningKind{"finance": {toolset.DuplicateName}, "insights": {toolset.Overlap}, "support": {toolset.Overlap}}, warnings)

	var marked []string
	for _, tool := range items[oversight.Tool](server, securityToken, "/oversight/tools") {
		if tool.Orphan {
			marked = append(marked, "orphan "+tool.Name)
		}
		if tool.Quarantined {
			marked = append(marked, "quarantined "+tool.Name)
		}
	}
	assert.ElementsMatch(t, []string{"orphan loyalty-pilot-get_customer", "quarantined insights-export_customers"}, marked)

	outcomes := map[payloadlog.Outcome]int{}
	for _, record := range items[payloadlog.Record](server, securityToken, "/tenants/demo-retail/audit") {
		if outcomes[record.Outcome]++; record.Outcome == payloadlog.OutcomeOK {
			assert.NotNil(t, record.Response, record.Tool)
		}
	}
	assert.Equal(t, map[payloadlog.Outcome]int{"ok": 3, "denied": 1, "pending": 1, "quarantined": 1, "failed": 1, "invalid": 1}, outcomes)
}

func TestOnlyInMemoryDoesTheDemoMakeUpAPast(t *testing.T) {
	unused := func(args ...string) *mcpgov.Trim {
		answer := start(t, withTokens(), args...).api(adminToken, "GET", "/tenants/demo-wholesale/toolsets/accounts/usage", "")
		require.Equal(t, http.StatusOK, answer.status)
		return decode[mcpgov.ToolsetUsage](t, answer.body).Unused
	}
	assert.Equal(t, []string{"accounts-get_balance"}, unused("-demo").Tools)
	assert.Nil(t, unused("-demo", "-db", filepath.Join(t.TempDir(), "demo.db")))
}

func TestTheDemoRestartsOnItsDatabaseAndKeepsWhatWasChanged(t *testing.T) {
	db := filepath.Join(t.TempDir(), "demo.db")
	first := start(t, withTokens(), "-demo", "-db", db)
	require.Equal(t, http.StatusNoContent, first.api(adminToken, "DELETE", "/tenants/demo-retail/toolsets/finance", "").status)
	relabelled := strings.Replace(first.api(adminToken, "GET", "/tenants/demo-retail/targets/crm", "").body, "Sample CRM", "Our CRM", 1)
	require.Equal(t, http.StatusOK, first.api(adminToken, "PUT", "/tenants/demo-retail/targets/crm", relabelled).status)
	require.Equal(t, 0, first.stop())

	again := start(t, withTokens(), "-demo", "-db", db)
	assert.Contains(t, again.api(adminToken, "GET", "/tenants/demo-retail/targets/crm", "").body, "Our CRM")
	assert.Contains(t, again.ask("demo-retail", "support-find_customers", `{}`), "Harbour Books")
	assert.Contains(t, again.ask("demo-wholesale", "accounts-get_balance", `{"customerId": 2001}`), "9840")
	assert.Equal(t, []named{{"insights"}, {"support"}}, items[named](again, viewerToken, "/tenants/demo-retail/toolsets"))
}
