package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"reflect"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/test/company"
)

// correlated is the base path under which the backend demands a correlation ID.
const correlated = "/correlated"

// backendHandler answers with a page of about size bytes, if the request has the
// credential and the usual arguments under their source names.
func backendHandler(size int) (http.Handler, error) {
	var want any
	if err := json.Unmarshal([]byte(arguments), &want); err != nil {
		return nil, err
	}
	p := newPage(size)
	search := func(w http.ResponseWriter, r *http.Request) {
		var got any
		if json.NewDecoder(r.Body).Decode(&got) != nil || !reflect.DeepEqual(got, want) || r.Header.Get("Authorization") != "Bearer "+backendToken {
			http.Error(w, "wrong arguments or credential", http.StatusBadRequest)
			return
		}
		head := p.head + r.PathValue("collection")
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(p.tail)))
		_, _ = io.WriteString(w, head)
		_, _ = io.WriteString(w, p.tail)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /collections/{collection}/search", search)
	mux.HandleFunc("POST "+correlated+"/collections/{collection}/search", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Correlation-Id") == "" {
			http.Error(w, "no correlation ID", http.StatusBadRequest)
			return
		}
		search(w, r)
	})
	mux.HandleFunc("/{version}/"+company.Mapping(0)+"/accounts", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, accounts)
	})
	return mux, nil
}

// accounts is the answer to a company's tools.
const accounts = `[{"name":"Example Supplies"}]`

// pooled returns a transport that keeps every connection it has needed.
func pooled() *http.Transport { return &http.Transport{MaxIdleConnsPerHost: 256} }

// proxyHandler is the floor: HTTP in and HTTP out, with no MCP.
func proxyHandler(backend string) (http.Handler, error) {
	target, err := url.Parse(backend)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{Transport: pooled(), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Set("Authorization", "Bearer "+backendToken)
	}}, nil
}

// bareHandler is the server that a team would write without governance. It checks
// nothing, and returns the backend's body as text without reading it.
func bareHandler(backend string, l Layout) http.Handler {
	s := server.NewMCPServer("bare", "1.0.0")
	client := &http.Client{Transport: pooled()}
	for n := range l.size() {
		t := l.tool(n)
		s.AddTool(mcp.NewToolWithRawSchema(t.name(), t.description(), json.RawMessage(t.inputSchema())), forward(client, backend+t.path()))
	}
	return server.NewStreamableHTTPServer(s, server.WithStateLess(true))
}

func forward(client *http.Client, endpoint string) server.ToolHandlerFunc {
	return func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		body, err := json.Marshal(call.GetArguments())
		if err != nil {
			return nil, err
		}
		r, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set("Authorization", "Bearer "+backendToken)
		response, err := client.Do(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if body, err = io.ReadAll(response.Body); err != nil {
			return nil, err
		}
		if response.StatusCode != http.StatusOK {
			return mcp.NewToolResultError(string(body)), nil
		}
		return mcp.NewToolResultText(string(body)), nil
	}
}
