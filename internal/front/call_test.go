package front_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
)

// eachFront runs a test against the URL of the handler, and of a host's server.
func eachFront(t *testing.T, test func(t *testing.T, url, version string)) {
	eachEra(t, func(t *testing.T, version string) {
		t.Run("handler", func(t *testing.T) { test(t, startHandler(t, front.NewHandler(newGateway().options())), version) })
		t.Run("attached", func(t *testing.T) { test(t, serveHost(t, attached(t, newGateway()), false), version) })
	})
}

func annsClient(t *testing.T, url, version string, opts ...client.ClientOption) *client.Client {
	over, err := transport.NewStreamableHTTP(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer ann"}))
	require.NoError(t, err)
	c := client.NewClient(over, append(opts, client.WithProtocolVersion(version))...)
	require.NoError(t, c.Start(t.Context()))
	t.Cleanup(func() { _ = c.Close() })
	_, err = c.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	return c
}

func TestClientGetsTheEventsThatItAskedForBeforeTheResult(t *testing.T) {
	eachFront(t, func(t *testing.T, url, version string) {
		c, heard := annsClient(t, url, version), make(chan string, 16)
		c.OnNotification(func(n mcp.JSONRPCNotification) {
			params, _ := json.Marshal(n.Params.AdditionalFields)
			heard <- n.Method + " " + string(params)
		})
		if version != modern {
			require.NoError(t, c.SetLevel(t.Context(), mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: mcp.LoggingLevelError}})) //nolint:staticcheck // Clients with a handshake still do.
		}
		events := func(meta *mcp.Meta) (events []string) {
			result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "reporting", Meta: meta}})
			require.NoError(t, err)
			assert.Equal(t, "done", mcp.GetTextFromContent(result.Content[0]))
			for len(heard) > 0 {
				events = append(events, <-heard)
			}
			return events
		}

		assert.Empty(t, events(nil))
		assert.Equal(t, []string{
			`notifications/progress {"message":"half","progress":1,"progressToken":"p","total":2}`,
			`notifications/progress {"progress":2,"progressToken":"p"}`,
		}, events(&mcp.Meta{ProgressToken: "p"}))

		lines := events(&mcp.Meta{AdditionalFields: map[string]any{mcp.MetaKeyLogLevel: "info"}})
		if version != modern {
			assert.Empty(t, lines, "that version has no such member")
			require.NoError(t, c.SetLevel(t.Context(), mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: mcp.LoggingLevelInfo}})) //nolint:staticcheck // Clients with a handshake still do.
			lines = events(nil)
		}
		require.Len(t, lines, 1)
		assert.Regexp(t, `^notifications/message .*"level":"warning"`, lines[0])
	})
}

// scriptedView runs every call with one function.
type scriptedView struct {
	view
	call func(serve.Request) (*serve.Result, error)
}

func (v *scriptedView) Call(_ context.Context, r serve.Request) (*serve.Result, error) {
	return v.call(r)
}

func scripted(g *gateway, call func(serve.Request) (*serve.Result, error)) http.Handler {
	return front.NewHandler(front.HandlerOptions{
		Open: func(*http.Request, string, string) (front.View, error) {
			return &scriptedView{view{gateway: g}, call}, nil
		},
		Logger: g.logger(),
	})
}

func wantingProgress(t *testing.T, url, tool string) *http.Request {
	return caller{t, url, "ann", legacy}.message("1", "tools/call", `"name":"`+tool+`","_meta":{"progressToken":7}`)
}

func TestEventArrivesWhileTheCallRuns(t *testing.T) {
	finish := make(chan struct{})
	release := sync.OnceFunc(func() { close(finish) })
	defer release()
	url := startHandler(t, scripted(newGateway(), func(r serve.Request) (*serve.Result, error) {
		r.Notify(source.Progress{Done: 1})
		<-finish
		return &serve.Result{Structured: []byte("{\r\n\"a\": \"\\n\"\n}")}, nil
	}))
	l := stream(t, wantingProgress(t, url, "any"))
	assert.EqualValues(t, mcp.MethodNotificationProgress, l.next().Method)
	release()
	assert.JSONEq(t, `{"content":[],"structuredContent":{"a":"\n"}}`, string(l.next().Result), "line breaks do not cut the event short")
}

func TestAnswerIsPlainJSONUnlessAnEventCanBeSent(t *testing.T) {
	h := front.NewHandler(newGateway().options())
	jsonOnly := wantingProgress(t, "/acme", "reporting")
	jsonOnly.Header.Set("Accept", "application/json")
	for name, send := range map[string]func(w http.ResponseWriter){
		"no event":     func(w http.ResponseWriter) { h.ServeHTTP(w, wantingProgress(t, "/acme", "crm-find")) },
		"not accepted": func(w http.ResponseWriter) { h.ServeHTTP(w, jsonOnly) },
		"cannot stream": func(w http.ResponseWriter) {
			h.ServeHTTP(struct{ http.ResponseWriter }{w}, wantingProgress(t, "/acme", "reporting"))
		},
	} {
		w := httptest.NewRecorder()
		send(w)
		assert.Equal(t, "application/json", w.Header().Get("Content-Type"), name)
		assert.True(t, json.Valid(w.Body.Bytes()), name)
	}
}

func TestFailureAfterAnEventEndsTheStreamWithAnError(t *testing.T) {
	g, w := newGateway(), httptest.NewRecorder()
	var late func(source.Event)
	scripted(g, func(r serve.Request) (*serve.Result, error) {
		var all sync.WaitGroup
		for range 20 {
			all.Go(func() { r.Notify(source.Progress{Done: 1}) })
		}
		all.Wait()
		late = r.Notify
		return nil, errStore
	}).ServeHTTP(w, wantingProgress(t, "/acme", "any"))
	late(source.Progress{Done: 2})

	events := strings.Split(strings.TrimSuffix(w.Body.String(), "\n\n"), "\n\n")
	require.Len(t, events, 21, "an event after the answer is dropped")
	assert.JSONEq(t, `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"`+serve.ErrUnavailable.Error()+`"}}`,
		strings.TrimPrefix(events[20], "event: message\ndata: "))
	assert.Contains(t, g.logged(), "db.internal")
}

func TestEventsStayOffTheSessionThatAStatelessHostShares(t *testing.T) {
	got := do(t, wantingProgress(t, serveHost(t, attached(t, newGateway()), true), "reporting"))
	assert.NotContains(t, got.body, "progress")
	assert.Contains(t, got.body, "done")
}

type agreeing struct{}

func (agreeing) Elicit(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionAccept}}, nil
}

func TestInputIsAskedOfAModernClientAndRefusedForAnOlderOne(t *testing.T) {
	eachFront(t, func(t *testing.T, url, version string) {
		c := annsClient(t, url, version, client.WithElicitationHandler(agreeing{}))
		result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "asking"}})
		require.NoError(t, err)
		text := mcp.GetTextFromContent(result.Content[0])
		if version != modern {
			assert.True(t, result.IsError)
			assert.Contains(t, text, "2026-07-28 or later")
			assert.Empty(t, result.RequestState)
			return
		}
		assert.Equal(t, `round "1" {"ok":{"action":"accept"}}`, text)

		asked := caller{t, url, "ann", modern}.call("asking").body
		assert.Contains(t, asked, `"resultType":"input_required"`)
		assert.Equal(t, 1, strings.Count(asked, "resultType"))
	})
}
