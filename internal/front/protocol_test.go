package front_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
)

func TestEachCallerGetsItsOwnInstructionsAndPrompts(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		url := startHandler(t, front.NewHandler(newGateway().options()))
		ann, bob := caller{t, url, "ann", version}, caller{t, url, "bob", version}

		hello := ann.greet()
		assert.Equal(t, "Rules for ann.", hello.Result.Instructions)
		assert.Equal(t, "Rules for bob.", bob.greet().Result.Instructions)
		assert.True(t, hello.Result.Capabilities.Tools.ListChanged)
		assert.True(t, hello.Result.Capabilities.Prompts.ListChanged)
		assert.Equal(t, version == modern, hello.header.Get(mcp.HeaderSessionID) == "")
		if version != modern {
			assert.Equal(t, version, hello.Result.ProtocolVersion)
		}

		assert.Equal(t, []string{"crm"}, names(ann.ask("prompts/list").Result.Prompts))
		assert.Equal(t, "Be brief.", ann.ask("prompts/get", `"name":"crm"`).Result.Messages[0].Content.Text)
	})
}

func TestListIsTheEncodedEntriesInOnePage(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		g := newGateway()
		g.tools["ann"], g.tools["bob"] = manyTools(1000), tools()
		url := startHandler(t, front.NewHandler(g.options()))
		var entries []string
		for _, tool := range g.tools["ann"] {
			entries = append(entries, string(tool.JSON))
		}

		got := do(t, caller{t, url, "ann", version}.message(`"\"tools\":[]"`, "tools/list"))
		assert.True(t, strings.Contains(got.body, `"tools":[`+strings.Join(entries, ",")+`]`))
		assert.Len(t, got.Result.Tools, 1000)
		assert.Empty(t, got.Result.NextCursor)
		assert.Equal(t, version == modern, got.Result.CacheScope == "private")
		assert.Contains(t, caller{t, url, "bob", version}.ask("tools/list").body, `"tools":[]`)
	})
}

// A plain mcp-go server with the same tools is the reference for checks, errors and metadata.
func TestAnswersAreThoseOfAPlainServer(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		g := newGateway()
		g.tools["ann"] = tools("crm-find")
		url := startHandler(t, front.NewHandler(g.options()))

		var hello struct {
			Result struct{ ServerInfo mcp.Implementation }
		}
		require.NoError(t, json.Unmarshal([]byte(caller{t, url, "ann", legacy}.greet().body), &hello))
		plain := server.NewMCPServer("mcpgov", hello.Result.ServerInfo.Version, server.WithPromptCapabilities(true), server.WithResourceCapabilities(true, true))
		find := mcp.NewToolWithRawSchema("crm-find", "a <b>", []byte(toolSchema))
		find.Annotations.ReadOnlyHint = new(true)
		plain.AddTool(find, func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			image, err := mcp.UnmarshalContent([]byte(imageBlock))
			return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(exactResult), image}, RawStructuredContent: []byte(exactResult)}, err
		})
		plainURL := startHandler(t, server.NewStreamableHTTPServer(plain, server.WithStateLess(true)))

		requests := [][]string{
			{"tools/list"}, {"tools/list", `"cursor":"!"`}, {"tools/list", `"cursor":7`},
			{"tools/call", `"name":"crm-find","arguments":{}`}, {"tools/call", `"name":"hr-find"`}, {"tools/call"},
			{"prompts/get", `"name":"hr"`}, {"resources/list"}, {"resources/list", `"cursor":"!"`}, {"resources/templates/list"},
			{"ping"}, {"nonsense"},
		}
		headers := [][2]string{
			{"Accept", "*/*"}, {"Content-Type", "text/plain"}, {mcp.HeaderLastEventID, "1"},
			{mcp.HeaderMethod, "ping"}, {mcp.HeaderName, "other"},
			{mcp.HeaderProtocolVersion, ""}, {mcp.HeaderProtocolVersion, "2020-01-01"}, {mcp.HeaderProtocolVersion, "2099-01-01"},
		}
		for _, request := range requests {
			for _, header := range headers {
				ask := func(url string) answer {
					r := caller{t, url, "ann", version}.message("9007199254740993", request[0], request[1:]...)
					r.Header.Set(header[0], header[1])
					return do(t, r)
				}
				want, got := ask(plainURL), ask(url)
				assert.Equal(t, want.status, got.status, "%v %v", request, header)
				if json.Valid([]byte(want.body)) {
					assert.JSONEq(t, want.body, got.body, "%v %v", request, header)
				} else {
					assert.Equal(t, want.body, got.body, "%v %v", request, header)
				}
			}
		}
	})
}

func TestArgumentsReachTheViewByteForByte(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		g := newGateway()
		ann := caller{t, startHandler(t, front.NewHandler(g.options())), "ann", version}
		for i, arguments := range []string{
			`{ "b": 9007199254740993,"a":19.90, "a" :"\u003c" }`, `{"n":1e999}`, "{\"s\":\"\xff\\ud800\"}",
			`{"arguments":{"name":"x"}}`, `null`, `[1]`, `"text"`, `7`,
		} {
			r := ann.message("1", "tools/call", `"argum\u0065nts" : `+arguments+" ", `"name":"crm-find"`)
			r.Header.Set("X-Correlation-Id", "trace-1")
			assert.Empty(t, do(t, r).Error)
			assert.Equal(t, serve.Request{Tool: "crm-find", Arguments: []byte(arguments), CorrelationID: "trace-1", TakesRounds: version == modern}, g.received()[i])
		}
	})
}

func TestMalformedInputResponsesAreRefusedAndOthersIgnored(t *testing.T) {
	g := newGateway()
	url := startHandler(t, front.NewHandler(g.options()))
	ann := caller{t, url, "ann", modern}
	for _, responses := range []string{`null`, `{"a":7}`, `{"a":{},"b":null}`} {
		assert.Contains(t, ann.call("crm-find", `"inputResponses":`+responses).Error.Message, "must be an object", responses)
		assert.Contains(t, ann.ask("prompts/get", `"name":"crm","inputResponses":`+responses).Error.Message, "must be an object", responses)
	}
	assert.Empty(t, g.received())

	assert.Empty(t, ann.call("crm-find", `"inputResponses":{"a":{"action":"accept"},"b":{}}`).Error)
	assert.Empty(t, caller{t, url, "ann", legacy}.call("crm-find", `"inputResponses":null`).Error, "that version has no such member")
	assert.Len(t, g.received(), 2)
}

func TestCallsToUnknownToolsReachTheViewToo(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		ann := caller{t, startHandler(t, front.NewHandler(g.options())), "ann", version}
		for i, name := range []string{"hr-find", front.Dispatcher} {
			got := ann.call(name, `"task":{}`)
			assert.Equal(t, mcp.INVALID_PARAMS, got.Error.Code)
			assert.Equal(t, "tool '"+name+"' not found: tool not found", got.Error.Message)
			assert.Equal(t, serve.Request{Tool: name, TakesRounds: version == modern}, g.received()[i])
		}
	})
}

func TestResultsKeepTheirDigitsAndTheirText(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		ann := caller{t, startHandler(t, front.NewHandler(newGateway().options())), "ann", version}
		got := ann.call("crm-find")
		assert.Equal(t, exactResult, got.Result.Content[0].Text)
		assert.Contains(t, got.body, `"structuredContent":`+exactResult)
		assert.Contains(t, got.body, imageBlock)

		got = ann.call("offline")
		assert.True(t, got.Result.IsError)
		assert.Equal(t, "offline \ufffd\n", got.Result.Content[0].Text)
		assert.NotContains(t, got.body, "structuredContent")
	})
}

// start sends a request in the background.
func start(r *http.Request) <-chan answer {
	done := make(chan answer, 1)
	go func() {
		a, _ := try(r)
		done <- a
	}()
	return done
}

func TestHangingUpCancelsTheCall(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		ann := caller{t, startHandler(t, front.NewHandler(g.options())), "ann", version}
		ctx, hangUp := context.WithCancel(t.Context())
		start(ann.message("1", "tools/call", `"name":"slow"`).WithContext(ctx))
		call := receive(t, g.running)
		hangUp()
		receive(t, call.Done())
	})
}

func TestInitializeKeepsNoMemory(t *testing.T) {
	h := front.NewHandler(newGateway().options())
	ann := caller{t, "/acme", "ann", legacy}
	const rounds = 2000
	heapAfter := func() int64 {
		for range rounds {
			w := httptest.NewRecorder()
			h.ServeHTTP(w, ann.message("1", "initialize", `"protocolVersion":"2025-11-25"`))
			require.Contains(t, w.Body.String(), "Rules for ann.")
		}
		runtime.GC()
		runtime.GC() // The second empties the pools.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter()
	assert.Less(t, (heapAfter()-before)/rounds, int64(50), "bytes kept by each")
	runtime.KeepAlive(h)
}

// connect starts a client, and returns it with the methods of its notifications.
func connect(t *testing.T, over transport.Interface, version string) (*client.Client, *mcp.InitializeResult, <-chan string) {
	c := client.NewClient(over, client.WithProtocolVersion(version))
	heard := make(chan string, 16)
	c.OnNotification(func(n mcp.JSONRPCNotification) { heard <- n.Method })
	require.NoError(t, c.Start(t.Context()))
	t.Cleanup(func() { _ = c.Close() })
	hello, err := c.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	require.Equal(t, version, hello.ProtocolVersion)
	if version == modern {
		stop, err := c.ListenAsync(t.Context(), mcp.SubscriptionFilter{ToolsListChanged: true}, nil)
		require.NoError(t, err)
		t.Cleanup(stop)
		require.Equal(t, mcp.MethodNotificationSubscriptionsAcknowledged, receive(t, heard))
	}
	return c, hello, heard
}

func TestMCPGoClientListsAndCalls(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		over, err := transport.NewStreamableHTTP(startHandler(t, front.NewHandler(newGateway().options())),
			transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer ann"}))
		require.NoError(t, err)
		c, hello, _ := connect(t, over, version)
		assert.Equal(t, "Rules for ann.", hello.Instructions)

		list, err := c.ListTools(t.Context(), mcp.ListToolsRequest{})
		require.NoError(t, err)
		require.Len(t, list.Tools, 2)
		result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: list.Tools[0].Name}})
		require.NoError(t, err)
		assert.Equal(t, exactResult, string(result.RawStructuredContent))
		_, err = c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "hr-find"}})
		assert.ErrorIs(t, err, mcp.ErrInvalidParams)
	})
}

// manyTools makes entries of about 1.5 KB.
func manyTools(n int) []serve.ListedTool {
	list := make([]serve.ListedTool, n)
	for i := range list {
		name := fmt.Sprint("tool-", i)
		list[i] = serve.ListedTool{Name: name, JSON: fmt.Appendf(nil, `{"name":%q, "description":"<%01400d>","inputSchema":%s}`, name, i, toolSchema)}
	}
	return list
}

type discard struct{ header http.Header }

func (d discard) Header() http.Header       { return d.header }
func (discard) WriteHeader(int)             {}
func (discard) Write(p []byte) (int, error) { return len(p), nil }

func BenchmarkHandler(b *testing.B) {
	for name, body := range map[string]string{
		"list 1000": `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`,
		"call":      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"tool-0","arguments":{"id":7}}}`,
	} {
		b.Run(name, func(b *testing.B) {
			g := newGateway()
			g.tools["ann"] = manyTools(1000)
			h := front.NewHandler(g.options())
			r := httptest.NewRequest(http.MethodPost, "/acme", nil)
			r.Header = http.Header{"Authorization": {"Bearer ann"}, "Content-Type": {"application/json"}}
			b.ReportAllocs()
			for b.Loop() {
				r.Body, g.calls = io.NopCloser(strings.NewReader(body)), g.calls[:0]
				h.ServeHTTP(discard{http.Header{}}, r)
			}
		})
	}
}
