package clients

import (
	"context"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// startHost attaches the gateway to a server that has instructions, a tool and
// authentication of its own. Only the token "member" stands for a governed caller.
func startHost(t *testing.T, g *rig.Gateway) *rig.Server {
	type tokenKey struct{}
	host := server.NewMCPServer("host", "1", server.WithInstructions("Be polite."))
	host.AddTool(mcp.NewTool("hello"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("Hello from the host."), nil
	})
	g.Attach(host, func(ctx context.Context) access.Caller {
		if ctx.Value(tokenKey{}) != "Bearer member" {
			return access.Caller{}
		}
		return access.Caller{Tenant: rig.Tenant, Client: rig.Client}
	})
	handler := server.NewStreamableHTTPServer(host)
	return rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), tokenKey{}, r.Header.Get("Authorization"))))
	}))
}

func TestAHostServesGovernedToolsBesideItsOwn(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		g := startDirectory(t, toolset.Toolset{Name: "research", Prompt: "Name your source.", OutputSchema: true})
		g.PublishFunctions(t, registry.Exposure{Name: "filters"}, echo())
		host := startHost(t, g)
		s := c.connect(t, host.URL, "member")
		host.AwaitStream(t)

		assert.Equal(t, "Be polite.\n\nName your source.", s.instructions)
		assert.Equal(t, map[string]string{"research": "Name your source."}, s.prompts())
		assert.Equal(t, []string{"echo", "hello", "research-find", "research-ping"}, s.toolNames())

		assert.Equal(t, []content{{Type: "text", Text: "Hello from the host."}}, s.call("hello", `{}`).Content)
		answer := s.succeeds("research-find", question)
		assert.JSONEq(t, found, string(answer.Results))
		assert.Equal(t, g.Records(t)[0].ExecutionID, answer.Provenance.ExecutionID)
		const nested = `{"field": "a", "not": {"field": "b", "value": [1]}}`
		assert.JSONEq(t, nested, string(s.succeeds("echo", nested).Results))
		assert.Contains(t, s.fails("research-find", `{}`), "topic")
		s.unknown("research-lose")

		g.Quarantine(t, "research-find")
		s.hears(toolsChanged)
		assert.Equal(t, []string{"echo", "hello", "research-ping"}, s.toolNames())
		assert.Contains(t, s.fails("research-find", question), "offline")
	})
}

func TestAHostGivesAnUnknownCallerOnlyItsOwn(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		g := startDirectory(t, toolset.Toolset{Name: "research", Prompt: "Name your source."})
		s := c.connect(t, startHost(t, g).URL, "guest")

		assert.Equal(t, "Be polite.", s.instructions)
		assert.Empty(t, s.prompts())
		assert.Equal(t, []string{"hello"}, s.toolNames())
		s.unknown("research-find")
	})
}
