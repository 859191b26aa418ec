package front_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
)

type keyInContext struct{}

func withKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, keyInContext{}, key)
}

func hostTool(name string) server.ServerTool {
	return server.ServerTool{Tool: mcp.NewTool(name), Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("the host's"), nil
	}}
}

func hostPrompt(name string) server.ServerPrompt {
	return server.ServerPrompt{Prompt: mcp.NewPrompt(name), Handler: func(context.Context, mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent("the host's"))}), nil
	}}
}

// attached returns a host's server with g attached.
func attached(t *testing.T, g *gateway, opts ...server.ServerOption) *server.MCPServer {
	s := server.NewMCPServer("host", "1", opts...)
	front.Attach(s, func(ctx context.Context) (front.View, error) {
		key, _ := ctx.Value(keyInContext{}).(string)
		return g.open(key)
	}, g.logger(), nil)
	t.Cleanup(func() { close(g.closed) })
	return s
}

func serveHost(t *testing.T, s *server.MCPServer, stateless bool) string {
	h := server.NewStreamableHTTPServer(s, server.WithStateLess(stateless))
	return startHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(withKey(r.Context(), keyOf(r))))
	}))
}

func TestAttachToABareServer(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		g := newGateway()
		ann := caller{t, serveHost(t, attached(t, g), true), "ann", version}

		hello := ann.greet()
		assert.Equal(t, "Rules for ann.", hello.Result.Instructions)
		assert.True(t, hello.Result.Capabilities.Tools.ListChanged && hello.Result.Capabilities.Prompts.ListChanged)
		list := ann.ask("tools/list")
		assert.Equal(t, []string{"crm-find", "slow"}, names(list.Result.Tools))
		assert.Contains(t, list.body, toolSchema)
		assert.Contains(t, list.body, `"readOnlyHint":true`)
		assert.Equal(t, "Be brief.", ann.ask("prompts/get", `"name":"crm"`).Result.Messages[0].Content.Text)

		const arguments = `{"a":9007199254740993, "a":19.90}`
		r := ann.message("1", "tools/call", `"name":"crm-find","arguments":`+arguments)
		r.Header.Set("X-Correlation-Id", "trace-1")
		got := do(t, r)
		assert.Contains(t, got.body, `"structuredContent":`+exactResult)
		assert.Contains(t, got.body, imageBlock)
		assert.Equal(t, []serve.Request{{Tool: "crm-find", Arguments: []byte(arguments), CorrelationID: "trace-1", TakesRounds: version == modern}}, g.received())
	})
}

func TestHostComesFirstAndWinsClashes(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		s := attached(t, g, server.WithInstructions("Host first."))
		s.SetTools(hostTool("slow"))
		s.SetPrompts(hostPrompt("crm"))
		url := serveHost(t, s, true)

		for key, want := range map[string]struct {
			instructions   string
			tools, prompts []string
		}{
			"ann": {"Host first.\n\nRules for ann.", []string{"slow", "crm-find"}, []string{"crm"}},
			"bob": {"Host first.\n\nRules for bob.", []string{"slow", "hr-find"}, []string{"crm", "hr"}},
			"eve": {"Host first.", []string{"slow"}, []string{"crm"}},
		} {
			c := caller{t, url, key, version}
			assert.Equal(t, want.instructions, c.greet().Result.Instructions)
			assert.Equal(t, want.tools, names(c.ask("tools/list").Result.Tools))
			assert.Equal(t, want.prompts, names(c.ask("prompts/list").Result.Prompts))
			assert.Equal(t, "the host's", c.call("slow").Result.Content[0].Text)
			assert.Equal(t, "the host's", c.ask("prompts/get", `"name":"crm"`).Result.Messages[0].Content.Text)
		}
		assert.Equal(t, "tool 'crm-find' not found: tool not found", caller{t, url, "eve", version}.call("crm-find").Error.Message)
		assert.Empty(t, g.received())
	})
}

func TestSessionAndTaskToolsWinClashes(t *testing.T) {
	g := newGateway()
	s := attached(t, g, server.WithTaskCapabilities(true, true, true))
	s.AddTaskTool(mcp.NewTool("slow", mcp.WithTaskSupport(mcp.TaskSupportRequired)), nil)
	s.AddTaskTool(mcp.NewTool("unlisted", mcp.WithTaskSupport(mcp.TaskSupportRequired)), func(context.Context, mcp.CallToolRequest) (*mcp.CreateTaskResult, error) {
		return &mcp.CreateTaskResult{}, nil
	})
	ann := caller{t, serveHost(t, s, false), "ann", legacy}
	session := ann.greet().header.Get(mcp.HeaderSessionID)
	require.NoError(t, s.AddSessionTools(session, hostTool("crm-find")))
	ask := func(method string, params ...string) string {
		r := ann.message("1", method, params...)
		r.Header.Set(mcp.HeaderSessionID, session)
		return do(t, r).body
	}

	assert.Contains(t, ask("tools/call", `"name":"unlisted","task":{}`), "taskId")
	list := ask("tools/list")
	assert.Equal(t, 1, strings.Count(list, `"crm-find"`))
	assert.Equal(t, 1, strings.Count(list, `"slow"`))
	assert.Contains(t, ask("tools/call", `"name":"crm-find"`), "the host's")
	assert.Contains(t, ask("tools/call", `"name":"slow"`), "requires task augmentation")
	assert.Empty(t, g.received())
}

func TestGovernedEntriesAreOnTheLastPageOnly(t *testing.T) {
	for limit, want := range map[int][][]string{
		1: {{"a"}, {"slow"}, {"é"}, {"crm-find"}},
		2: {{"a", "slow"}, {"é", "crm-find"}},
		3: {{"a", "slow", "é"}, {"crm-find"}},
		9: {{"a", "slow", "é", "crm-find"}},
	} {
		s := attached(t, newGateway(), server.WithPaginationLimit(limit))
		s.AddTools(hostTool("a"), hostTool("slow"), hostTool("é"))
		ann := caller{t, serveHost(t, s, true), "ann", legacy}
		var pages [][]string
		for cursor := ""; cursor != "" || pages == nil; {
			page := ann.ask("tools/list", `"cursor":"`+cursor+`"`).Result
			pages, cursor = append(pages, names(page.Tools)), page.NextCursor
		}
		assert.Equal(t, want, pages)
	}
}

func TestDispatcherCannotBeReachedByName(t *testing.T) {
	g := newGateway()
	ann := caller{t, serveHost(t, attached(t, g), true), "ann", legacy}
	const meta = `"_meta":{"mcpgov/name":"crm-find"}`
	assert.Contains(t, ann.call(front.Dispatcher, meta).Error.Message, "not found")
	assert.Contains(t, ann.call(front.Dispatcher, meta, `"task":{}`).Error.Message, "not found")
	assert.Contains(t, ann.ask("prompts/get", `"name":"`+front.Dispatcher+`"`).Error.Message, "not found")
	assert.Equal(t, []serve.Request{{Tool: front.Dispatcher}, {Tool: front.Dispatcher}}, g.received())
}

func TestStoreFailureSparesTheHostsOwnTools(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		s := attached(t, g)
		s.AddTools(hostTool("own"))
		s.AddPrompts(hostPrompt("own"))
		ann := caller{t, serveHost(t, s, true), "ann", version}
		failed := []answer{ann.call("unrecordable")}

		g.change(func() { g.down = true })
		failed = append(failed, ann.greet(), ann.ask("tools/list"), ann.ask("prompts/list"), ann.call("crm-find"), ann.ask("prompts/get", `"name":"crm"`))
		for _, got := range failed {
			assert.Equal(t, serve.ErrUnavailable.Error(), got.Error.Message)
		}
		assert.Equal(t, len(failed), strings.Count(g.logged(), "db.internal"))
		assert.Equal(t, "the host's", ann.call("own").Result.Content[0].Text)
		assert.Empty(t, ann.ask("prompts/get", `"name":"own"`).Error)
	})
}

func TestHostsHooksAndMiddlewareCanSeeTheRealName(t *testing.T) {
	var mu sync.Mutex
	var seen []any
	see := func(values ...any) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, values...)
	}
	middleware := func(see func(mcp.CallToolRequest)) server.ToolHandlerMiddleware {
		return func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
			return func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				see(req)
				return next(ctx, req)
			}
		}
	}
	hooks := &server.Hooks{}
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, req *mcp.CallToolRequest) { see("before", req.Params.Name) })
	hooks.AddAfterCallTool(func(_ context.Context, _ any, req *mcp.CallToolRequest, _ any) { see("after", req.Params.Name) })
	s := attached(t, newGateway(), server.WithHooks(hooks), server.WithToolHandlerMiddleware(middleware(func(req mcp.CallToolRequest) {
		see("earlier", req.Params.Meta.GetMetaField("mcpgov/name"))
	})))
	s.Use(middleware(func(req mcp.CallToolRequest) { see("later", req.Params.Name, req.GetString("q", "")) }))

	caller{t, serveHost(t, s, true), "ann", legacy}.call("crm-find", `"arguments":{"q":"x"}`)
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, "[before crm-find earlier crm-find later crm-find x after crm-find]", fmt.Sprint(seen))
}

func TestHostsHooksSeeAResultInMCPGosTypes(t *testing.T) {
	hooks, seen := &server.Hooks{}, make(chan any, 2)
	hooks.AddAfterCallTool(func(_ context.Context, _ any, _ *mcp.CallToolRequest, result any) { seen <- result })
	ann := caller{t, serveHost(t, attached(t, newGateway(), server.WithHooks(hooks)), true), "ann", legacy}

	ann.call("crm-find")
	result := receive(t, seen).(*mcp.CallToolResult)
	require.Len(t, result.Content, 2)
	assert.Equal(t, mcp.NewTextContent(exactResult), result.Content[0])
	assert.Equal(t, json.RawMessage(exactResult), result.StructuredContent)
	ann.call("offline")
	assert.Equal(t, mcp.NewToolResultError("offline \xff\n"), receive(t, seen))
}

func TestServerThatSharesTheHooksIsLeftAlone(t *testing.T) {
	hooks := &server.Hooks{}
	attached(t, newGateway(), server.WithHooks(hooks))
	other := server.NewMCPServer("other", "1", server.WithHooks(hooks))
	other.AddTools(hostTool("own"))
	ann := caller{t, serveHost(t, other, true), "ann", legacy}
	assert.Empty(t, ann.greet().Result.Instructions)
	assert.Equal(t, []string{"own"}, names(ann.ask("tools/list").Result.Tools))
	assert.Empty(t, ann.call("own").Error)
}

func keep(allow func(name string) bool) server.ServerOption {
	return server.WithToolFilter(func(_ context.Context, all []mcp.Tool) []mcp.Tool {
		return slices.DeleteFunc(all, func(tool mcp.Tool) bool { return !allow(tool.Name) })
	})
}

func TestHostsOptionsDoNotBreakGovernedTools(t *testing.T) {
	s := attached(t, newGateway(),
		server.WithInputSchemaValidation(), server.WithOutputSchemaValidation(), server.WithStrictInputSchemaDefault(),
		server.WithToolCapabilities(false), server.WithCacheHints(60_000, mcp.CacheScopePublic),
		keep(func(name string) bool { return name != "hidden" }))
	s.AddTools(hostTool("own"), hostTool("hidden"))
	ann := caller{t, serveHost(t, s, true), "ann", modern}

	assert.Equal(t, []string{"own", "crm-find", "slow"}, names(ann.ask("tools/list").Result.Tools))
	assert.Equal(t, exactResult, ann.call("crm-find", `"arguments":{"any":1,"any":2}`).Result.Content[0].Text)
	assert.True(t, ann.call("own", `"arguments":{"any":1}`).Result.IsError, "the host's own stay strict")
	assert.Contains(t, ann.call("hidden").Error.Message, "not found")
	for _, got := range []answer{ann.greet(), ann.ask("tools/list"), ann.ask("prompts/list")} {
		assert.Equal(t, "private", got.Result.CacheScope)
		assert.Zero(t, got.Result.TTLMs)
	}
}

func TestAllowListFilterDecidesForListAndCallAlike(t *testing.T) {
	for _, allowed := range [][]string{{"own"}, {"own", front.Dispatcher}} {
		g, passes := newGateway(), len(allowed) == 2
		s := attached(t, g, keep(func(name string) bool { return slices.Contains(allowed, name) }))
		ann := caller{t, serveHost(t, s, true), "ann", legacy}
		assert.Equal(t, passes, slices.Contains(names(ann.ask("tools/list").Result.Tools), "crm-find"))
		assert.Equal(t, passes, ann.call("crm-find").Error.Code == 0)
		assert.Equal(t, !passes, strings.Contains(g.logged(), "let it pass the dispatcher"))
	}
}
