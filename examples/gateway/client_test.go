package main

import (
	"encoding/json"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"
)

// An mcpClient is an ordinary one, which knows nothing of the gateway.
type mcpClient struct {
	t       *testing.T
	session *client.Client
}

func newMCPClient(t *testing.T, url string, headers map[string]string) mcpClient {
	t.Helper()
	session, err := client.NewStreamableHttpClient(url, transport.WithHTTPHeaders(headers))
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	require.NoError(t, session.Start(t.Context()))
	_, err = session.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	return mcpClient{t, session}
}

func (c mcpClient) tools() (names []string) {
	c.t.Helper()
	list, err := c.session.ListTools(c.t.Context(), mcp.ListToolsRequest{})
	require.NoError(c.t, err)
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// results returns those of a call that must succeed.
func (c mcpClient) results(tool, arguments string) string {
	c.t.Helper()
	return string(decode[struct{ Results json.RawMessage }](c.t, c.call(tool, arguments, false)).Results)
}

// refusal returns the text of a call that must be a tool error.
func (c mcpClient) refusal(tool, arguments string) string {
	c.t.Helper()
	return c.call(tool, arguments, true)
}

func (c mcpClient) call(tool, arguments string, isError bool) string {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}})
	require.NoError(c.t, err)
	require.Equal(c.t, isError, result.IsError, result.Content)
	return mcp.GetTextFromContent(result.Content[0])
}
