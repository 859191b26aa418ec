package browser_test

import (
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestAToolsetBuiltByClickingIsCalledUntilSecurityQuarantinesIt(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	b := s.browse(as(access.Publisher))
	b.open("toolsets")
	b.screenshot("toolsets-empty")
	b.follow(labelled("Create the first toolset"))
	b.fill(byName("name"), "support")
	b.fill(byName("prompt"), "Help our customers.")
	b.pick("client", rig.Client)
	b.act(byName("clients[assistant].useClientPrompt"))
	b.pick("mapping", "crm")
	b.act(inRow("crm", "getCustomer", "input"))
	preview := b.text(".preview pre")
	b.follow(labelled("Create toolset"))
	b.see("support-getCustomer")

	assistant, err := client.NewStreamableHttpClient(s.URL+"/support", transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + s.Key}))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, assistant.Close()) })
	require.NoError(t, assistant.Start(t.Context()))
	hello, err := assistant.Initialize(t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "journey", Version: "1"}}})
	require.NoError(t, err)
	assert.Contains(t, hello.Instructions, preview)
	assert.Equal(t, "Help our customers.\n\n"+rig.ClientPrompt, preview)
	call := func() (text string, refused bool) {
		result, err := assistant.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "support-getCustomer", Arguments: map[string]string{"id": "7"}}})
		require.NoError(t, err)
		require.NotEmpty(t, result.Content)
		return mcp.GetTextFromContent(result.Content[0]), result.IsError
	}
	text, refused := call()
	assert.False(t, refused)
	assert.Contains(t, text, "Ada")

	b.signIn(as(access.Security))
	b.open("toolsets")
	b.follow(labelled("Tool Oversight"))
	b.follow(labelled("Take offline"))
	b.fill("[name=reason]", "Under review")
	b.follow(labelled("Take offline"))
	b.see("The tool is offline")

	text, refused = call()
	assert.True(t, refused)
	assert.Contains(t, text, "offline")

	b.signIn(as(access.Publisher))
	b.open("toolsets/acme/support/edit")
	b.confirm(labelled("Delete"))
	b.see("No toolsets yet")
}
