package host_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// livesAndLeavesNothing runs life on a new replica, which is then closed. The store
// and the back ends outlive it, so they cannot end its goroutines for it.
func livesAndLeavesNothing(t *testing.T, opts mcpgov.Options, life func(*testing.T, *fixture.Replica)) {
	t.Helper()
	before := goleak.IgnoreCurrent()
	t.Run("a gateway's life", func(t *testing.T) { life(t, fixture.NewReplica(t, opts)) })
	goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"))
}

func TestCloseWithCallsUnderWayLeavesNoGoroutine(t *testing.T) {
	for name, patient := range map[string]bool{"waiting for them": true, "giving up on them": false} {
		t.Run(name, func(t *testing.T) {
			opts := mcpgov.Options{Store: fixture.SQLiteFile(t)()}
			f := fixture.NewWith(t, opts)
			arrived, release := f.CRM.Hold()
			livesAndLeavesNothing(t, opts, func(t *testing.T, r *fixture.Replica) {
				c := r.Connect(f.Secret)
				stream := c.Listen()
				var answers []<-chan fixture.Answer
				for range 4 {
					answers = append(answers, fixture.Start(c.CallRequest("support-list", `{}`)))
					fixture.Receive(t, arrived)
				}
				ctx, giveUp := context.WithCancel(t.Context())
				defer giveUp()
				closed := make(chan error, 1)
				go func() { closed <- r.Close(ctx) }()
				fixture.Receive(t, stream)
				if patient {
					release()
					require.NoError(t, fixture.Receive(t, closed))
				} else {
					giveUp()
					require.Error(t, fixture.Receive(t, closed))
					release()
				}
				for _, answered := range answers {
					assert.Equal(t, http.StatusOK, fixture.Receive(t, answered).Status)
				}
			})
		})
	}
}

func TestCloseEndsOnlyUnsharedUpstreamSessionsAndLeavesNoGoroutine(t *testing.T) {
	wiki := server.NewMCPServer("wiki", "1")
	wiki.AddTool(mcp.NewTool("find"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("found"), nil
	})
	var ended atomic.Int64
	handler := server.NewStreamableHTTPServer(wiki)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			ended.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(upstream.Close)

	opts := mcpgov.Options{Store: fixture.SQLiteFile(t)()}
	f := fixture.NewWith(t, opts)
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "wiki", URL: upstream.URL})
	api, err := f.Discover(t.Context(), fixture.Platform, fixture.Tenant, "wiki", "")
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "wiki", API: api})
	fixture.Put(t, f.Config.Toolsets(), toolset.Toolset{
		Name:     "wiki",
		Mappings: []toolset.Binding{{Mapping: "wiki", Target: "wiki", Include: []string{toolset.AllEndpoints}}},
		Clients:  []toolset.Assignment{{Client: "helpdesk"}},
	})
	_, second := f.NewKey(clientapp.Key{})

	ended.Store(0)
	life := func(t *testing.T, r *fixture.Replica) {
		for _, secret := range []string{f.Secret, second} {
			assert.Contains(t, r.Connect(secret).CallTool("wiki-find", `{}`).Body, "found")
		}
		assert.Zero(t, ended.Load())
	}
	livesAndLeavesNothing(t, opts, life)
	assert.Zero(t, ended.Load())

	stateless := struct{ store.Store }{opts.Store}
	livesAndLeavesNothing(t, mcpgov.Options{Store: stateless, Audit: opts.Store.(payloadlog.Store)}, life)
	assert.EqualValues(t, 2, ended.Load())
}
