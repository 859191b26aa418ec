package front

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
)

// dispatcherTool has a raw schema that admits anything, which mcp-go neither makes
// strict nor can fail a call on. Arguments are the view's to validate.
func dispatcherTool() mcp.Tool {
	return mcp.NewToolWithRawSchema(Dispatcher, "", json.RawMessage(`{}`))
}

func (a *adapter) addTools(hooks *server.Hooks) {
	server.WithToolCapabilities(true)(a.server)
	server.WithToolFilter(a.noteTaskTools)(a.server)
	a.ensureDispatcherTool()
	a.server.Use(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			restoreName(&req)
			return next(ctx, req)
		}
	})

	hooks.AddBeforeListTools(func(context.Context, any, *mcp.ListToolsRequest) { a.ensureDispatcherTool() })
	hooks.AddBeforeCallTool(a.routeCall)
	// These go first, so that the host's hooks see what the client does.
	hooks.OnAfterListTools = slices.Insert(hooks.OnAfterListTools, 0, a.listTools)
	hooks.OnSuccess = slices.Insert(hooks.OnSuccess, 0, func(_ context.Context, _ any, _ mcp.MCPMethod, req, _ any) { restoreName(req) })
	hooks.OnError = slices.Insert(hooks.OnError, 0, func(_ context.Context, _ any, _ mcp.MCPMethod, req any, _ error) { restoreName(req) })
}

func restoreName(request any) {
	switch req := request.(type) {
	case *mcp.CallToolRequest:
		req.Params.Name = realName(req.Params.Name, req.Params.Meta)
	case *mcp.GetPromptRequest:
		req.Params.Name = realName(req.Params.Name, req.Params.Meta)
	case *mcp.ReadResourceRequest:
		req.Params.URI = realName(req.Params.URI, req.Params.Meta)
	}
}

// ensureDispatcherTool also brings the dispatcher back after the host calls SetTools.
func (a *adapter) ensureDispatcherTool() {
	if a.server.GetTool(Dispatcher) == nil {
		a.server.AddTool(dispatcherTool(), a.callTool)
	}
}

// noteTaskTools is a filter that removes nothing.
func (a *adapter) noteTaskTools(ctx context.Context, tools []mcp.Tool) []mcp.Tool {
	owns := a.hostOwns(ctx)
	for _, tool := range tools {
		if tool.Execution != nil && !owns(tool.Name) {
			a.taskTools.Store(tool.Name, true)
		}
	}
	return tools
}

// hostOwns returns a test for whether a tool's name is the host's, for this caller.
func (a *adapter) hostOwns(ctx context.Context) func(name string) bool {
	var sessionTools map[string]server.ServerTool
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithTools); ok {
		sessionTools = session.GetSessionTools()
	}
	return func(name string) bool {
		_, inSession := sessionTools[name]
		_, isTask := a.taskTools.Load(name)
		return name != Dispatcher && (inSession || isTask || a.server.GetTool(name) != nil)
	}
}

func (a *adapter) listTools(ctx context.Context, _ any, req *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	if !a.serves(ctx) || !takeDispatcher(ctx, a, &result.PaginatedResult, &result.Tools) {
		return
	}
	owns := a.hostOwns(ctx)
	for _, tool := range a.listFor(ctx, "", req.PaginatedRequest) {
		if owns(tool.Name) {
			continue
		}
		entry, err := decodeTool(tool.JSON)
		if err != nil {
			a.logger.ErrorContext(ctx, "cannot list a governed tool", "tool", tool.Name, "error", err)
			continue
		}
		result.Tools = append(result.Tools, entry)
	}
}

// decodeTool leaves the schemas raw: mcp-go's own form would reorder them and round their numbers.
func decodeTool(encoded []byte) (mcp.Tool, error) {
	type fields mcp.Tool // Without its methods.
	var entry struct {
		fields
		InputSchema  json.RawMessage `json:"inputSchema"`
		OutputSchema json.RawMessage `json:"outputSchema"`
	}
	err := json.Unmarshal(encoded, &entry)
	entry.RawInputSchema, entry.RawOutputSchema = entry.InputSchema, entry.OutputSchema
	return mcp.Tool(entry.fields), err
}

func (a *adapter) routeCall(ctx context.Context, _ any, req *mcp.CallToolRequest) {
	if !a.serves(ctx) || a.hostOwns(ctx)(req.Params.Name) {
		return
	}
	// A request for a task may be for a task tool of the host's that nobody has listed yet.
	named := func(tool serve.ListedTool) bool { return tool.Name == req.Params.Name }
	if req.Params.Task != nil && req.Params.Name != Dispatcher && !slices.ContainsFunc(a.offerOrNone(ctx).Tools(), named) {
		return
	}
	a.ensureDispatcherTool()
	reroute(&req.Params.Name, &req.Params.Meta)
}

func (a *adapter) callTool(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result, err := a.call(ctx, callOf(ctx, &req), observedCall(mcp.MethodToolsCall, req.Header, req.Params.Meta))
	if err != nil {
		return nil, err
	}
	return convertResult(result)
}

// convertResult puts a result into mcp-go's types, for the host's hooks and middleware.
// Blocks and structured content stay encoded, or mcp-go would round their numbers.
func convertResult(result *serve.Result) (*mcp.CallToolResult, error) {
	type fields mcp.CallToolResult // Without its methods.
	answer := &mcp.CallToolResult{Content: []mcp.Content{}}
	for block := range result.Blocks {
		if block.JSON != nil {
			answer.Content = append(answer.Content, encodedContent{RawMessage: block.JSON})
		} else {
			answer.Content = append(answer.Content, mcp.NewTextContent(string(block.Text)))
		}
	}
	if meta := metaOf(result); meta.Exists() {
		answer.Meta = &mcp.Meta{AdditionalFields: map[string]any{}}
		for name, value := range meta.Members {
			answer.Meta.AdditionalFields[string(name.Chars())] = json.RawMessage(value.Raw())
		}
	}
	for name, value := range result.Members {
		if name == "structuredContent" {
			answer.StructuredContent = value
		} else if err := json.Unmarshal(fmt.Appendf(nil, "{%q:%s}", name, value), (*fields)(answer)); err != nil {
			return nil, fmt.Errorf("the %s of the result: %w", name, err)
		}
	}
	return answer, nil
}

// encodedContent is a content block that is sent as it is. The nil Content is there
// for its unexported marker method, which nothing calls.
type encodedContent struct {
	mcp.Content
	json.RawMessage
}
