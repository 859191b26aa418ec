package front_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
)

// FuzzHandler sends any body, as a caller with a key and as one without.
func FuzzHandler(f *testing.F) {
	const meta = `"_meta":{"` + mcp.MetaKeyProtocolVersion + `":"` + modern + `","` + mcp.MetaKeyClientCapabilities + `":{},` +
		`"traceparent":"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}`
	for method, params := range map[string]string{
		"initialize":           `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}`,
		"server/discover":      `"x":null`,
		"tools/list":           `"cursor":""`,
		"tools/call":           `"name":"crm-find","arguments":{"a":[1e999,"\"content\":[]"]}`,
		"prompts/get":          `"name":"crm"`,
		"subscriptions/listen": listenToAll,
	} {
		start := `{"jsonrpc":"2.0","id":"\"tools\":[]","method":"` + method + `","params":{` + params
		f.Add([]byte(start+`}}`), legacy, "", "")
		f.Add([]byte(start+`,`+meta+`}}`), modern, method, "crm-find")
	}
	for _, body := range []string{"", "null", `[{}]`, `{"id":`, `{"params":{"_meta":}}`, `{"id":1,"result":{}}`, strings.Repeat("[", 300)} {
		f.Add([]byte(body), "", "", "")
	}

	f.Fuzz(func(t *testing.T, body []byte, version, method, name string) {
		g := newGateway()
		close(g.closed) // Streams end at once, and so do calls of "slow".
		close(g.release)
		opts := g.options()
		opts.Telemetry = telemetry.New(noop.NewTracerProvider(), nil)
		h := front.NewHandler(opts)
		post := func(key string) *httptest.ResponseRecorder {
			r, w := caller{t, "/acme", key, version}.raw(http.MethodPost, string(body)), httptest.NewRecorder()
			r.Header.Set(mcp.HeaderMethod, method)
			r.Header.Set(mcp.HeaderName, name)
			h.ServeHTTP(w, r)
			return w
		}

		require.Equal(t, http.StatusUnauthorized, post("nobody").Code)
		require.Empty(t, g.received())

		w := post("ann")
		calls := g.received()
		require.LessOrEqual(t, len(calls), 1)
		for _, call := range calls {
			require.True(t, bytes.Contains(body, call.Arguments), "arguments arrive as they were written")
			if call.Tool == "unrecordable" {
				return
			}
		}
		require.Less(t, w.Code, http.StatusInternalServerError)
		require.NotContains(t, w.Body.String(), "Be kind.", "that is bob's prompt")
		if length := w.Header().Get("Content-Length"); length != "" {
			require.Equal(t, strconv.Itoa(w.Body.Len()), length)
		}
		if w.Header().Get("Content-Type") == "application/json" && w.Code != http.StatusAccepted {
			require.True(t, json.Valid(w.Body.Bytes()), w.Body.String())
		}
	})
}
