package mcpgov_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
)

// behind returns a client of a host's server that adds the middleware after Attach.
func (f *fixture) behind(middleware server.ToolHandlerMiddleware) client {
	host := server.NewMCPServer("host", "1")
	f.Attach(host, func(context.Context) access.Caller { return helpdesk })
	host.Use(middleware)
	s := httptest.NewServer(server.NewStreamableHTTPServer(host, server.WithStateLess(true)))
	f.t.Cleanup(s.Close)
	return client{t: f.t, url: s.URL, version: legacy}
}

func TestAHostsMiddlewareCanStopAGovernedCallByNameAndSeesTheResultOfOthers(t *testing.T) {
	f := newFixture(t)
	results := make(chan *mcp.CallToolResult, 2)
	c := f.behind(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if r.Params.Name == "support-create" {
				return mcp.NewToolResultError("Closed for stocktaking."), nil
			}
			result, err := next(ctx, r)
			results <- result
			return result, err
		}
	})

	assert.Contains(t, c.call("support-create", `{"full_nm":"A"}`).body, "stocktaking")
	assert.Empty(t, f.crm.received())

	id := c.succeeds("support-list", `{}`).Provenance["executionId"]
	assert.Contains(t, encoded(t, receive(t, results)), id)
	c.fails("support-get", `{}`)
	assert.True(t, receive(t, results).IsError, "a rejected call passes through it too")
}

func TestTheNameThatAHostsMiddlewareSeesIsTheToolThatIsCalled(t *testing.T) {
	f := newFixture(t)
	seen := make(chan string, 1)
	c := f.behind(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			seen <- r.Params.Name
			return next(ctx, r)
		}
	})
	c.ask("tools/call", `"name":"support-list"`, `"_meta":{"mcpgov/name":"support-create"}`)
	assert.Equal(t, "support-list", receive(t, seen))
	assert.Equal(t, "support-list", f.lastRecord().Tool)
	assert.Equal(t, http.MethodGet, f.crm.last().method)
}
