package host_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
)

// behind returns a client of a host's server that adds the middleware after Attach.
func behind(f *fixture.Fixture, middleware server.ToolHandlerMiddleware) fixture.Client {
	host := server.NewMCPServer("host", "1")
	f.Attach(host, func(context.Context) access.Caller { return fixture.Helpdesk })
	host.Use(middleware)
	s := httptest.NewServer(server.NewStreamableHTTPServer(host, server.WithStateLess(true)))
	f.T.Cleanup(s.Close)
	return fixture.Client{T: f.T, URL: s.URL, Version: fixture.Legacy}
}

func TestAHostsMiddlewareCanStopAGovernedCallByNameAndSeesTheResultOfOthers(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	results := make(chan *mcp.CallToolResult, 2)
	c := behind(f, func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if r.Params.Name == "support-create" {
				return mcp.NewToolResultError("Closed for stocktaking."), nil
			}
			result, err := next(ctx, r)
			results <- result
			return result, err
		}
	})

	assert.Contains(t, c.CallTool("support-create", `{"full_nm":"A"}`).Body, "stocktaking")
	assert.Empty(t, f.CRM.Received())

	id := c.Succeeds("support-list", `{}`).Provenance["executionId"]
	assert.Contains(t, fixture.Encoded(t, fixture.Receive(t, results)), id)
	c.Fails("support-get", `{}`)
	assert.True(t, fixture.Receive(t, results).IsError, "a rejected call passes through it too")
}

func TestTheNameThatAHostsMiddlewareSeesIsTheToolThatIsCalled(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	seen := make(chan string, 1)
	c := behind(f, func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			seen <- r.Params.Name
			return next(ctx, r)
		}
	})
	c.Ask("tools/call", `"name":"support-list"`, `"_meta":{"mcpgov/name":"support-create"}`)
	assert.Equal(t, "support-list", fixture.Receive(t, seen))
	assert.Equal(t, "support-list", f.LastRecord().Tool)
	assert.Equal(t, http.MethodGet, f.CRM.Last().Method)
}
