package mcpgov_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

// attach returns a client of a host's own mcp-go server, which has one tool and
// takes the client application's name from a header.
func attach(t *testing.T, g *mcpgov.Gateway) client {
	host := server.NewMCPServer("host", "1", server.WithInstructions("The host's."))
	host.AddTool(mcp.NewTool("ping"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("pong"), nil
	})
	g.Attach(host, access.FromContext)
	authenticate := func(ctx context.Context, r *http.Request) context.Context {
		if name := r.Header.Get("X-App"); name != "" {
			return access.NewContext(ctx, access.Caller{Tenant: tenant, Client: name, Subject: "user-7"})
		}
		return ctx
	}
	s := httptest.NewServer(server.NewStreamableHTTPServer(host, server.WithStateLess(true), server.WithHTTPContextFunc(authenticate)))
	t.Cleanup(s.Close)
	return client{t: t, url: s.URL, version: legacy}.with("X-App", "helpdesk")
}

func TestAHostsServerGainsTheGovernedToolsAndKeepsItsOwn(t *testing.T) {
	f := newFixture(t)
	f.editToolset(func(s *toolset.Toolset) { s.Prompt = "Help." })
	for _, version := range []string{legacy, modern} {
		c := attach(t, f.Gateway).speaking(version)
		assert.Equal(t, append([]string{"ping"}, supportTools...), c.names())
		assert.Equal(t, f.entry("support-get"), c.entry("support-get"))
		assert.Equal(t, "The host's.\n\nHelp.", c.instructions())
		assert.Equal(t, "pong", c.call("ping", `{}`).Result.Content[0].Text)

		f.crm.reply(http.StatusOK, `[9007199254740993]`)
		s := c.with("X-Correlation-Id", "c-1").succeeds("support-list", `{"after":9007199254740993}`)
		assert.Equal(t, `[9007199254740993]`, string(s.Results))
		assert.Equal(t, "/v2/customers?after=9007199254740993", f.crm.last().uri)
		r := f.lastRecord()
		assert.Equal(t, []string{"support-list", "user-7", "c-1"}, []string{r.Tool, r.Subject, r.CorrelationID})
	}
}

func TestGovernanceHoldsInsideAHostsServer(t *testing.T) {
	f := newFixture(t)
	c := attach(t, f.Gateway)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.override("create", toolset.Override{Policy: new("leads")})
	f.quarantine(f.toolID("support-list"))

	c.cannotFind("support-create")
	assert.Contains(t, c.fails("support-list", `{}`).text, "offline")
	assert.Equal(t, []string{"cust_no"}, c.fails("support-get", `{}`).paths())
	for _, stranger := range []string{"", "unknown"} {
		assert.Equal(t, []string{"ping"}, c.with("X-App", stranger).names())
		c.with("X-App", stranger).cannotFind("support-get")
	}
	assert.Empty(t, f.crm.received())
}

func TestAHostsOwnToolsOutliveAFailingStore(t *testing.T) {
	st := &flakyStore{Store: memory.New()}
	f := newFixtureWith(t, mcpgov.Options{Store: st})
	c := attach(t, f.Gateway)
	st.down.Store(true)
	for _, a := range []answer{c.ask("tools/list"), c.call("support-list", `{}`)} {
		assert.NotZero(t, a.Error.Code, a.body)
		assert.NotContains(t, a.body, "db.internal")
	}
	assert.Equal(t, "pong", c.call("ping", `{}`).Result.Content[0].Text)
	assert.Empty(t, f.crm.received())
}
