package sources_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func sessionOf(w *fixture.Wiki, caller access.Caller) string {
	w.T.Helper()
	caller.Tenant, caller.Client = "acme", cmp.Or(caller.Client, "helpdesk")
	_, err := w.Call(w.T.Context(), caller, mcpgov.Request{Tool: "wiki-find"})
	require.NoError(w.T, err)
	calls := w.Called()
	return calls[len(calls)-1].Header.Get(mcp.HeaderSessionID)
}

func TestAHostsCallersShareAnUpstreamSessionOnlyIfTheyAreKnownToBeOne(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	fixture.Put(t, w.Config.Clients(), clientapp.Client{Name: "sales"})
	fixture.Edit(t, w.Config.Toolsets(), "wiki", func(s *toolset.Toolset) { s.Clients = append(s.Clients, toolset.Assignment{Client: "sales"}) })
	holding := func(subject, value, issuer, sub string) access.Caller {
		token := access.NewToken(value)
		token.Issuer, token.Subject = issuer, sub
		return access.Caller{Subject: subject, Token: token}
	}
	for name, c := range map[string]struct {
		a, b   access.Caller
		shared bool
	}{
		"nothing known":              {access.Caller{}, access.Caller{}, false},
		"two tokens of no subject":   {holding("", "a", "i", ""), holding("", "b", "i", ""), false},
		"one sub of unknown issuers": {holding("", "a", "", "7"), holding("", "b", "", "7"), false},
		"one sub of two issuers":     {holding("7", "a", "i", "7"), holding("7", "b", "j", "7"), false},
		"two people of one name":     {holding("Ana", "a", "i", "7"), holding("Ana", "b", "i", "8"), false},
		"two subjects":               {access.Caller{Subject: "ana"}, access.Caller{Subject: "ben"}, false},
		"one subject of two clients": {access.Caller{Subject: "ana"}, access.Caller{Subject: "ana", Client: "sales"}, false},
		"one token":                  {holding("", "a", "", ""), holding("", "a", "", ""), true},
		"a renewed token":            {holding("", "a", "i", "7"), holding("", "b", "i", "7"), true},
		"one subject":                {access.Caller{Subject: "ana"}, access.Caller{Subject: "ana"}, true},
	} {
		assert.Equal(t, c.shared, sessionOf(w, c.a) == sessionOf(w, c.b), name)
	}
}

func TestTwoTargetsAtOneAddressShareNoSession(t *testing.T) {
	t.Parallel()
	w, ana := fixture.NewWiki(t), access.Caller{Subject: "ana"}
	first := sessionOf(w, ana)
	target, err := w.Config.Targets().Get(t.Context(), "wiki")
	require.NoError(t, err)
	fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "twin", URL: target.URL})
	fixture.Edit(t, w.Config.AuthProfiles(), "wiki", func(p *mapping.AuthProfile) { p.Targets = append(p.Targets, "twin") })
	fixture.Edit(t, w.Config.Toolsets(), "wiki", func(s *toolset.Toolset) { s.Mappings[0].Target = "twin" })
	sessionOf(w, ana) // It is only told that its session is lost.
	assert.NotEqual(t, first, sessionOf(w, ana))
}

func TestAnUnknownUsersConnectionKeepsItsSession(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	w.Serve(mcpgov.HandlerOptions{Authenticate: func(*http.Request, string) (access.Caller, error) {
		return access.Caller{Tenant: fixture.Tenant, Client: "helpdesk"}, nil
	}})
	connect := func() fixture.Client {
		c := w.Connect("anyone").Speaking(fixture.Legacy)
		return c.With(mcp.HeaderSessionID, c.Ask("initialize", `"protocolVersion":"`+fixture.Legacy+`"`).Header.Get(mcp.HeaderSessionID))
	}
	first, second := connect(), connect()
	for _, c := range []fixture.Client{first, first, second} {
		c.CallTool("wiki-find", `{}`)
	}
	session := func(call int) string { return w.Called()[call].Header.Get(mcp.HeaderSessionID) }
	assert.Equal(t, session(0), session(1))
	assert.NotEqual(t, session(0), session(2))
}

func TestTheSessionOfAnUnknownUserEndsWithItsCall(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	ended, handler := make(chan string, 1), server.NewStreamableHTTPServer(w.MCP)
	watched := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if handler.ServeHTTP(rw, r); r.Method == http.MethodDelete {
			ended <- r.Header.Get(mcp.HeaderSessionID)
		}
	}))
	t.Cleanup(watched.Close)
	fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "wiki", URL: watched.URL})
	assert.Equal(t, sessionOf(w, access.Caller{}), fixture.Receive(t, ended))
}
