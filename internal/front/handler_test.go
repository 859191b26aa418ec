package front_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
)

func TestTenantAndToolsetAreFoundHoweverTheHandlerIsMounted(t *testing.T) {
	var got []string
	h := front.NewHandler(front.HandlerOptions{Open: func(_ *http.Request, tenant, toolset string) (front.View, error) {
		got = []string{tenant, toolset}
		return nil, serve.ErrUnauthenticated
	}})
	on := func(h http.Handler, patterns ...string) http.Handler {
		mux := http.NewServeMux()
		for _, pattern := range patterns {
			mux.Handle(pattern, h)
		}
		return mux
	}
	for name, mount := range map[string]struct {
		prefix  string
		handler http.Handler
	}{
		"bare":                  {"", h},
		"root":                  {"", on(h, "/")},
		"subtree":               {"/mcp", on(h, "/mcp/")},
		"method and host":       {"/api/mcp", on(h, "POST example.com/api/mcp/")},
		"wildcard in prefix":    {"/v2/mcp", on(h, "/{version}/mcp/{rest...}")},
		"stripped":              {"/mcp", http.StripPrefix("/mcp", h)},
		"stripped with slash":   {"/mcp", http.StripPrefix("/mcp/", h)},
		"subtree, stripped":     {"/mcp", on(http.StripPrefix("/mcp", h), "/mcp/")},
		"root, stripped":        {"/mcp", on(http.StripPrefix("/mcp", h), "/")},
		"subtree, half":         {"/api/mcp", on(http.StripPrefix("/api", h), "/api/mcp/")},
		"stripped, subtree":     {"/api/mcp", http.StripPrefix("/api", on(h, "/mcp/"))},
		"stripped twice":        {"/api/mcp", http.StripPrefix("/api", on(http.StripPrefix("/mcp", h), "/mcp/"))},
		"wildcards":             {"/mcp", on(h, "/mcp/{tenant}", "/mcp/{tenant}/{toolset}", "/mcp/{tenant}/{$}")},
		"tenant, then the rest": {"/mcp", on(h, "/mcp/{tenant}", "/mcp/{tenant}/")},
	} {
		t.Run(name, func(t *testing.T) {
			for path, want := range map[string][]string{
				"/acme":         {"acme", ""},
				"/acme/":        {"acme", ""},
				"/acme/support": {"acme", "support"},
				"/mcp":          {"mcp", ""},
				"/mcp/mcp":      {"mcp", "mcp"},
				"/a%2Fb":        {"a/b", ""},
				"/":             nil,
				"/a/b/c":        nil,
			} {
				got = nil
				w := httptest.NewRecorder()
				mount.handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, mount.prefix+path, nil))
				assert.Equal(t, want, got, path)
				assert.Equal(t, want == nil, w.Code == http.StatusNotFound, path)
			}
		})
	}
}

func TestEveryUnauthenticatedRequestGetsTheSameChallenge(t *testing.T) {
	url := startHandler(t, front.NewHandler(newGateway().options()))
	want := caller{t, url, "", legacy}.greet()
	require.Equal(t, http.StatusUnauthorized, want.status)
	require.Equal(t, `Bearer realm="mcp"`, want.header.Get("WWW-Authenticate"))

	eve := caller{t, url + "/support", "eve", modern}
	for _, got := range []answer{
		eve.call("crm-find"),
		do(t, eve.raw(http.MethodGet, "")),
		do(t, eve.raw(http.MethodDelete, "")),
		do(t, eve.raw(http.MethodPost, "[not json")),
	} {
		got.header["Date"] = want.header["Date"]
		assert.Equal(t, want, got)
	}
}

func TestFailureIsA503ThatIsLoggedAndNotShown(t *testing.T) {
	for name, tool := range map[string]string{"opening": "crm-find", "calling": "unrecordable"} {
		t.Run(name, func(t *testing.T) {
			g := newGateway()
			g.down = name == "opening"
			got := caller{t, startHandler(t, front.NewHandler(g.options())), "ann", modern}.call(tool)
			assert.Equal(t, http.StatusServiceUnavailable, got.status)
			assert.Equal(t, "1", got.header.Get("Retry-After"))
			assert.Equal(t, serve.ErrUnavailable.Error(), got.Error.Message)
			assert.NotContains(t, got.body, "db.internal")
			assert.Contains(t, g.logged(), "db.internal")
		})
	}
}

func TestOnlyTheSameAndAllowedOriginsPass(t *testing.T) {
	opts := newGateway().options()
	opts.AllowedOrigins = []string{"HTTPS://App.example:443/"}
	ann := caller{t, startHandler(t, front.NewHandler(opts)), "ann", legacy}
	own := strings.TrimSuffix(ann.url, "/mcp/acme")

	for origin, want := range map[string]int{
		"": 200, own: 200, "https://app.example": 200,
		"null": 403, "http://app.example": 403, "https://app.example.test": 403, "https://app.example:8443": 403, "http://127.0.0.1:1": 403,
	} {
		r := ann.message("1", "tools/list")
		r.Header.Set("Origin", origin)
		got := do(t, r)
		assert.Equal(t, want, got.status, origin)
		assert.Equal(t, origin == "https://app.example", got.header.Get("Access-Control-Allow-Origin") != "", origin)
	}

	r := ann.raw(http.MethodGet, "")
	r.Header.Set("Origin", "https://other.example")
	assert.Equal(t, http.StatusForbidden, do(t, r).status, "streams too")
}

func TestAllowedOriginCanPreflightAndReadTheChallenge(t *testing.T) {
	opts := newGateway().options()
	opts.AllowedOrigins = []string{"https://app.example"}
	page := caller{t, startHandler(t, front.NewHandler(opts)), "", modern}

	r := page.raw(http.MethodOptions, "")
	r.Header.Set("Origin", "https://app.example")
	r.Header.Set("Access-Control-Request-Method", "POST")
	r.Header.Set("Access-Control-Request-Headers", "authorization,mcp-name")
	got := do(t, r)
	assert.Equal(t, http.StatusNoContent, got.status)
	assert.Equal(t, "https://app.example", got.header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "authorization,mcp-name", got.header.Get("Access-Control-Allow-Headers"))
	assert.Equal(t, "Origin", got.header.Get("Vary"))

	r = page.message("1", "tools/list")
	r.Header.Set("Origin", "https://app.example")
	got = do(t, r)
	assert.Equal(t, http.StatusUnauthorized, got.status)
	assert.Contains(t, got.header.Get("Access-Control-Expose-Headers"), "WWW-Authenticate")
}

func TestLoopbackServerAnswersOnlyToLoopbackAndAllowedHosts(t *testing.T) {
	opts := newGateway().options()
	opts.AllowedHosts = []string{"MCP.example", "proxy.example:8443"}
	ann := caller{t, startHandler(t, front.NewHandler(opts)), "ann", legacy}
	for host, want := range map[string]int{
		"localhost:1": 200, "127.0.0.1": 200, "[::1]:1": 200, "mcp.example": 200, "mcp.example:9": 200, "proxy.example:8443": 200,
		"proxy.example": 403, "rebound.example": 403, "localhost.example": 403,
	} {
		r := ann.message("1", "tools/list")
		r.Host = host // Only the header: the connection still goes to the test's server.
		r.Header.Set("Origin", "https://"+host)
		assert.Equal(t, want, do(t, r).status, host)
	}
}

func TestBodyLimitIsFourMiB(t *testing.T) {
	const limit = 4 << 20
	h := front.NewHandler(newGateway().options())
	ann := caller{t, "/acme", "ann", legacy}
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for size, want := range map[int]int{limit: http.StatusOK, limit + 1: http.StatusRequestEntityTooLarge} {
		for _, declared := range []int{size, -1} {
			r := ann.raw(http.MethodPost, ping+strings.Repeat(" ", size-len(ping)))
			r.ContentLength = int64(declared)
			w := httptest.NewRecorder()
			h.ServeHTTP(w, r)
			assert.Equal(t, want, w.Code)
			assert.Equal(t, size > limit, strings.Contains(w.Body.String(), fmt.Sprint(limit)))
		}
	}
}

func TestKeyRevokedWhileTheBodyArrivesIsRefused(t *testing.T) {
	g := newGateway()
	r := caller{t, "/acme", "ann", legacy}.message("1", "tools/call", `"name":"crm-find"`)
	whole := r.Body
	body, sender := io.Pipe()
	r.Body = body
	go func() {
		_, _ = io.CopyN(sender, whole, 1)
		g.change(func() { delete(g.tools, "ann") })
		_, err := io.Copy(sender, whole)
		sender.CloseWithError(err)
	}()
	w := httptest.NewRecorder()
	front.NewHandler(g.options()).ServeHTTP(w, r)
	assert.Equal(t, http.StatusUnauthorized, w.Code)
}

func TestMalformedMessagesAreRefusedAndCallNothing(t *testing.T) {
	g := newGateway()
	ann := caller{t, startHandler(t, front.NewHandler(g.options())), "ann", "2025-03-26"}
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"crm-find","arguments":{}}}`
	for body, want := range map[string]string{
		"":                 "not valid json",
		call + call:        "not valid json",
		call[:len(call)-2]: "not valid json",
		strings.Replace(call, `"method"`, `"Method"`, 1):                                        "not the defined name",
		strings.Replace(call, `"arguments"`, `"Arguments"`, 1):                                  "not the defined name",
		strings.Replace(call, `"arguments":{}`, `"arguments":{},"arguments":{}`, 1):             "duplicate member",
		strings.Replace(call, `"id":1`, `"id":1,"method":"ping"`, 1):                            "duplicate member",
		strings.Replace(call, `{}`, strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000), 1): "256 levels",
	} {
		assert.Contains(t, do(t, ann.raw(http.MethodPost, body)).Error.Message, want)
	}
	assert.Empty(t, g.received())
}

func TestMethodsThatAVersionLacksAreRefused(t *testing.T) {
	url := startHandler(t, front.NewHandler(newGateway().options()))
	assert.Equal(t, http.StatusMethodNotAllowed, do(t, caller{t, url, "ann", legacy}.raw(http.MethodDelete, "")).status)
	assert.Equal(t, http.StatusMethodNotAllowed, do(t, caller{t, url, "ann", modern}.raw(http.MethodGet, "")).status)
	assert.Equal(t, http.StatusBadRequest, do(t, caller{t, url, "ann", "2020-01-01"}.raw(http.MethodGet, "")).status)
	assert.Contains(t, caller{t, url, "ann", legacy}.ask("subscriptions/listen", listenToAll).Error.Message, "2026-07-28")
}
