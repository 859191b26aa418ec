package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const done = `{"content":[{"type":"text","text":"done"}]}`

// A script is a server that makes the handshake, and leaves other requests to answer.
type script struct {
	Server
	pool  *Pool
	write bool

	mu       sync.Mutex
	sessions int
	seen     []string
}

func newScript(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, m message)) *script {
	s := &script{}
	s.pool, s.Server = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m message
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &m)
		s.mu.Lock()
		s.seen = append(s.seen, fmt.Sprintf("%s %s %s", r.Method, r.Header.Get("Mcp-Session-Id"), body))
		if m.Method == methodInitialize {
			s.sessions++
			w.Header().Set("Mcp-Session-Id", "s"+strconv.Itoa(s.sessions))
		}
		s.mu.Unlock()
		switch {
		case m.Method == methodInitialize:
			_, _ = io.WriteString(w, result(m, `{"protocolVersion":"2025-06-18","capabilities":{"logging":{}}}`))
		case r.Method == http.MethodGet, strings.HasPrefix(m.Method, "tools/"), strings.HasPrefix(m.Method, "resources/"), m.Method == "completion/complete":
			assert.Equal(t, "2025-06-18", r.Header.Get("Mcp-Protocol-Version"))
			answer(w, r, m)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	return s
}

func serve(t *testing.T, handler http.Handler) (*Pool, Server) {
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	do := listener.Client().Do
	pool := newReplica(t, source.KeeperOptions{
		State: memory.New(), Private: true,
		Tenants: func(context.Context) ([]string, error) { return []string{"acme"}, nil },
		Allowed: func(context.Context, string) (func(source.Owner) bool, error) {
			return func(source.Owner) bool { return true }, nil
		},
		Reach: func(context.Context, source.Source, source.Owner) (source.Doer, error) { return do, nil },
	})
	return pool, Server{Key: "c/k/", Owner: source.Owner{Tenant: "acme", ClientID: "c", Address: listener.URL}, URL: listener.URL, Do: do}
}

// newReplica returns a pool whose first request has the ID 1.
func newReplica(t *testing.T, k source.KeeperOptions) *Pool {
	pool := NewPool()
	pool.ids.Store(0)
	pool.Keep(k)
	t.Cleanup(func() { pool.Close(context.Background()) })
	return pool
}

func result(m message, text string) string {
	return `{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":` + text + `}`
}

func succeed(w http.ResponseWriter, _ *http.Request, m message) {
	_, _ = io.WriteString(w, result(m, done))
}

func stream(w http.ResponseWriter, events string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, events)
	w.(http.Flusher).Flush()
}

func (s *script) call(ctx context.Context) error {
	_, err := callTool(ctx, s.pool, s.Server, "t", json.RawMessage(`{}`), s.write)
	return err
}

func callTool(ctx context.Context, p *Pool, s Server, name string, arguments json.RawMessage, write bool) (*Result, error) {
	raw, err := p.Call(ctx, s, methodCallTool, params{Name: name, Arguments: arguments}, write)
	if err != nil {
		return nil, err
	}
	return readResult(raw)
}

func (s *script) count(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.seen), func(request string) bool { return !strings.Contains(request, text) }))
}

func TestCallersShareOneSessionWhichCloseEnds(t *testing.T) {
	s := newScript(t, succeed)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { assert.NoError(t, s.call(t.Context())) })
	}
	callers.Wait()
	s.pool.Close(t.Context())
	assert.Equal(t, 1, s.count(`"initialize"`))
	assert.Equal(t, 1, s.count("notifications/initialized"))
	assert.Equal(t, 1, s.count("DELETE s1 "))
	assert.ErrorIs(t, s.call(t.Context()), errClosed)
}

func TestASessionInUseIsEndedByItsLastCall(t *testing.T) {
	var s *script
	s = newScript(t, func(w http.ResponseWriter, r *http.Request, m message) {
		s.pool.Close(r.Context())
		assert.Zero(t, s.count("DELETE"))
		succeed(w, r, m)
	})
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, 1, s.count("DELETE s1 "))
}

func TestAReadIsSentAgainOnlyIfItsSessionWasRefused(t *testing.T) {
	for name, c := range map[string]struct {
		status, calls int
		body          string
	}{
		"404":                {http.StatusNotFound, 2, ""},
		"400 on the session": {http.StatusBadRequest, 2, "Bad Request: No valid session ID provided"},
		"another 400":        {http.StatusBadRequest, 1, "no"},
		"500":                {http.StatusInternalServerError, 1, "session ID"},
		"404 after a 303":    {http.StatusSeeOther, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, func(w http.ResponseWriter, r *http.Request, m message) {
				switch {
				case r.Method == http.MethodGet:
					http.NotFound(w, r)
				case r.Header.Get("Mcp-Session-Id") == "s1":
					w.Header().Set("Location", "/")
					http.Error(w, c.body, c.status)
				default:
					succeed(w, r, m)
				}
			})
			_, refused := errors.AsType[*StatusError](s.call(t.Context()))
			assert.Equal(t, c.calls == 1, refused)
			assert.Equal(t, c.calls, s.count("tools/call"))
		})
	}
}

func TestAWriteIsNotSentAgainWhateverItsAnswerSaysOfTheSession(t *testing.T) {
	for body, status := range map[string]int{
		"": http.StatusNotFound,
		"Paid, but the session ID could not be saved":                                    http.StatusBadRequest,
		`{"error":{"code":-32020,"message":"In a session, this code promises nothing"}}`: http.StatusBadRequest,
	} {
		s := newScript(t, func(w http.ResponseWriter, _ *http.Request, _ message) { http.Error(w, body, status) })
		s.write = true
		err := s.call(t.Context())
		require.Error(t, err)
		assert.False(t, source.Unsent(err), body)
		assert.Equal(t, 1, s.count("tools/call"), body)
	}
}

func TestAStreamsRequestsAreAnsweredAndItsEndIsNotAwaited(t *testing.T) {
	s := newScript(t, func(w http.ResponseWriter, r *http.Request, m message) {
		stream(w, ": hello\r\nid: 1\r\ndata:\r\n\r\nevent: other\ndata: ?\n\n"+
			`data: {"id":`+string(m.ID)+`,"method":"ping"}`+"\n\n"+
			`data: [{"method":"notifications/progress"},`+"\n"+`data: {"id":"x","method":"sampling/createMessage"}]`+"\n\n"+
			"data: "+result(m, `{"structuredContent":{"n":9007199254740993.10}}`)+"\n\n")
		<-r.Context().Done()
	})
	got, err := callTool(t.Context(), s.pool, s.Server, "t", json.RawMessage(`{"n":1.00000000000000000001}`), true)
	require.NoError(t, err)
	assert.Equal(t, `{"n":9007199254740993.10}`, string(got.Structured))
	assert.Equal(t, 1, s.count(`"arguments":{"n":1.00000000000000000001}`))
	assert.Equal(t, 1, s.count(`"id":2,"result":{}`))
	assert.Equal(t, 1, s.count(`"id":"x","error":{"code":-32601`))
}

func TestAStreamThatEndsEarlyIsTakenUpAgain(t *testing.T) {
	s := newScript(t, func(w http.ResponseWriter, r *http.Request, _ message) {
		if r.Header.Get("Last-Event-Id") == "7" {
			stream(w, `data: {"id":2,"result":`+done+"}\n\n")
		} else {
			stream(w, "id: 7\nretry: 1\ndata:\n\nid: 8\ndata: {")
		}
	})
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, 1, s.count("tools/call"))
}

func TestACallerWhoLeavesCancelsTheRequest(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	s := newScript(t, func(_ http.ResponseWriter, r *http.Request, _ message) {
		leave()
		<-r.Context().Done()
	})
	require.ErrorIs(t, s.call(ctx), context.Canceled)
	s.pool.Close(t.Context())
	assert.Equal(t, 1, s.count(`"notifications/cancelled","params":{"requestId":2}`))
}

func TestAnAnswerThatIsNoResultIsAnError(t *testing.T) {
	for body, cause := range map[string]string{
		`<html>`:                                      "not MCP",
		`{"id":9,"result":` + done + `}`:              "not MCP",
		`{"id":2,"result":{}}`:                        "not a tool's result",
		`{"id":2,"result":{"content":[null]}}`:        "without a type",
		`{"id":2,"result":{"resultType":"task"}}`:     `"task"`,
		`{"id":2,"error":{"code":-1,"message":"No"}}`: "error -1: No",
	} {
		s := newScript(t, func(w http.ResponseWriter, _ *http.Request, _ message) { _, _ = io.WriteString(w, body) })
		assert.ErrorContains(t, s.call(t.Context()), cause)
	}
}

func TestTheCallersOwnErrorsStayUnwrappable(t *testing.T) {
	s := newScript(t, func(w http.ResponseWriter, _ *http.Request, m message) {
		stream(w, "data: "+result(m, done+strings.Repeat(" ", 200))+"\n\n")
	})
	do := s.Do
	s.Do = func(*http.Request) (*http.Response, error) { return nil, io.ErrClosedPipe }
	require.ErrorIs(t, s.call(t.Context()), io.ErrClosedPipe)
	s.Do = func(r *http.Request) (*http.Response, error) {
		resp, err := do(r)
		if err == nil {
			resp.Body = http.MaxBytesReader(nil, resp.Body, 100)
		}
		return resp, err
	}
	assert.ErrorAs(t, s.call(t.Context()), new(*http.MaxBytesError))
}

func TestAStatelessServerGetsTheHeadersThatItRequires(t *testing.T) {
	upstream := server.NewMCPServer("test", "1")
	mirror := func(header string) {
		schema := `{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},
			"in":{"type":"object","properties":{"city":{"type":"string","x-mcp-header":"` + header + `"}}}}}`
		upstream.AddTool(mcp.NewToolWithRawSchema("météo", "", json.RawMessage(schema)),
			func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return mcp.NewToolResultText("done"), nil
			})
	}
	handler := server.NewStreamableHTTPServer(upstream, server.WithStreamableHTTPProtocolVersions(stateless))
	pool, s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") != stateless {
			http.Error(w, "unsupported", http.StatusBadRequest)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	for _, header := range []string{"City", "Town"} {
		mirror(header)
		got, err := callTool(t.Context(), pool, s, "météo", json.RawMessage(`{"n":1e3,"in":{"city":"Zürich\r\n"}}`), true)
		require.NoError(t, err)
		assert.JSONEq(t, `{"type":"text","text":"done"}`, string(got.Content[0]))
	}
}
