package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
)

// ask calls a tool with a client that has the configuration which the demo printed.
func (c *command) ask(tenant, tool, arguments string) string {
	t := c.t
	t.Helper()
	_, printed, _ := strings.Cut(c.stdout.String(), "\n{")
	server := decode[struct {
		MCPServers map[string]struct {
			URL     string
			Headers map[string]string
		}
	}](t, "{"+printed).MCPServers[tenant]
	session, err := client.NewStreamableHttpClient(server.URL, transport.WithHTTPHeaders(server.Headers))
	require.NoError(t, err)
	defer session.Close()
	require.NoError(t, session.Start(t.Context()))
	_, err = session.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	result, err := session.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}})
	require.NoError(t, err)
	require.False(t, result.IsError, result.Content)
	return string(decode[struct{ Results json.RawMessage }](t, mcp.GetTextFromContent(result.Content[0])).Results)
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
	assert.Equal(t, map[payloadlog.Outcome]int{"ok": 3, "denied": 1, "quarantined": 1, "failed": 1, "invalid": 1}, outcomes)
}

func TestTheDemoRestartsOnItsDatabaseAndKeepsWhatWasChanged(t *testing.T) {
	db := filepath.Join(t.TempDir(), "demo.db")
	first := start(t, withTokens(), "-demo", "-db", db)
	require.Equal(t, http.StatusNoContent, first.api(adminToken, "DELETE", "/tenants/demo-retail/toolsets/finance", "").status)
	require.Equal(t, 0, first.stop())

	again := start(t, withTokens(), "-demo", "-db", db)
	assert.Contains(t, again.ask("demo-retail", "support-find_customers", `{}`), "Harbour Books")
	assert.Contains(t, again.ask("demo-wholesale", "accounts-get_balance", `{"customerId": 2001}`), "9840")
	assert.Equal(t, []named{{"insights"}, {"support"}}, items[named](again, viewerToken, "/tenants/demo-retail/toolsets"))
}
