package front_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov/internal/front"
)

func TestAttachedServerWorksOverStdio(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		stdio := server.NewStdioServer(attached(t, g))
		stdio.SetContextFunc(func(ctx context.Context) context.Context { return withKey(ctx, "ann") })
		stdin, toServer := io.Pipe()
		fromServer, stdout := io.Pipe()
		ended := make(chan error, 1)
		go func() { ended <- stdio.Listen(context.Background(), stdin, stdout) }()
		go func() { // Whatever the server still writes as it stops.
			<-t.Context().Done()
			_, _ = io.Copy(io.Discard, fromServer)
		}()
		t.Cleanup(func() {
			assert.NoError(t, receive(t, ended))
			assert.NoError(t, stdout.Close())
		})

		c, hello, heard := connect(t, transport.NewIO(fromServer, toServer, nil), version)
		assert.Equal(t, "Rules for ann.", hello.Instructions)
		result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "crm-find"}})
		require.NoError(t, err)
		assert.Equal(t, exactResult, string(result.RawStructuredContent))

		g.change(func() { g.tools["ann"] = tools("crm-new") })
		assert.Equal(t, toolsChanged, receive(t, heard))
		list, err := c.ListTools(t.Context(), mcp.ListToolsRequest{})
		require.NoError(t, err)
		require.Len(t, list.Tools, 1)
		assert.Equal(t, "crm-new", list.Tools[0].Name)
	})
}

// as is an in-process connection for one key.
type as struct {
	transport.Interface
	key string
}

func (a as) SendRequest(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return a.Interface.SendRequest(withKey(ctx, a.key), r)
}

func TestOnlyTheSessionWhoseListChangedIsNotified(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		synctest.Test(t, func(t *testing.T) {
			g := newGateway()
			s := attached(t, g)
			_, _, ann := connect(t, as{transport.NewInProcessTransport(s), "ann"}, version)
			_, _, bob := connect(t, as{transport.NewInProcessTransport(s), "bob"}, version)

			g.change(func() { g.tools["ann"] = tools("crm-new") })
			assert.Equal(t, toolsChanged, receive(t, ann))
			time.Sleep(time.Minute)
			assert.Empty(t, ann)
			assert.Empty(t, bob)

			g.change(func() { delete(g.tools, "bob") })
			assert.Equal(t, toolsChanged, receive(t, bob), "its governed tools are gone")
		})
	})
}

func TestHostsHTTPStreamsAreNotified(t *testing.T) {
	g := newGateway()
	url := serveHost(t, attached(t, g), false)
	old := caller{t, url, "ann", legacy}
	get := old.raw(http.MethodGet, "")
	get.Header.Set(mcp.HeaderSessionID, old.greet().header.Get(mcp.HeaderSessionID))
	streams := []listener{stream(t, get), caller{t, url, "ann", modern}.listen()}

	g.change(func() { g.tools["ann"], g.prompts["ann"] = tools(), nil })
	for _, l := range streams {
		assert.Equal(t, toolsChanged, l.next().Method)
		assert.Equal(t, promptsChanged, l.next().Method)
	}
}

func TestStreamThatAStatelessHostSharesIsNotNotified(t *testing.T) {
	g := newGateway()
	s := attached(t, g)
	url := serveHost(t, s, true)
	shared := caller{t, url, "ann", legacy}.listen()
	caller{t, url, "ann", legacy}.ask("tools/list")
	own := caller{t, url, "ann", modern}.listen()

	g.change(func() { g.tools["ann"] = tools() })
	assert.Equal(t, toolsChanged, own.next().Method)
	s.SendNotificationToAllClients("notifications/marker", nil)
	assert.Equal(t, "notifications/marker", shared.next().Method)
}

func TestWatchEndsWithTheSessionOrTheGateway(t *testing.T) {
	for _, ending := range []string{"session", "gateway"} {
		t.Run(ending, func(t *testing.T) {
			g := newGateway()
			s := server.NewMCPServer("host", "1")
			front.Attach(s, func(context.Context) (front.View, error) { return g.open("ann") }, nil, nil)
			earlier := goleak.IgnoreCurrent()

			session := server.NewInProcessSession("one", nil)
			require.NoError(t, s.RegisterSession(t.Context(), session))
			s.HandleMessage(s.WithContext(t.Context(), session), []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
			g.change(func() { g.tools["ann"] = tools() })
			require.Equal(t, toolsChanged, receive(t, session.ClientNotifications()).Method)

			if ending == "session" {
				s.UnregisterSession(t.Context(), "one")
			} else {
				close(g.closed)
			}
			goleak.VerifyNone(t, earlier)
		})
	}
}
