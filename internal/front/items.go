package front

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// listedBy has the kind of item that each method lists.
var listedBy = map[mcp.MCPMethod]mapping.Kind{
	mcp.MethodPromptsList: mapping.Prompt, mcp.MethodResourcesList: mapping.Resource, mcp.MethodResourcesTemplatesList: mapping.Template,
}

// declareItems has a server take the methods of prompts and resources. Every caller is told
// of them, so that one who is given a first resource later hears of it.
func declareItems(s *server.MCPServer) {
	server.WithPromptCapabilities(true)(s)
	server.WithResourceCapabilities(true, true)(s)
	server.WithCompletions()(s)
}

// declareApps adds MCP Apps to a server's extensions, and leaves its map as it is.
func declareApps(c *mcp.ServerCapabilities) {
	extensions := map[string]any{source.AppsExtension: struct{}{}}
	maps.Copy(extensions, c.Extensions)
	c.Extensions = extensions
}

// acceptItems takes the requests for prompts and resources from a [protocol]'s server, once
// that has checked them. The server has none of either, and its answers are not sent.
func acceptItems(hooks *server.Hooks) {
	hooks.AddAfterListPrompts(func(ctx context.Context, id any, req *mcp.ListPromptsRequest, _ *mcp.ListPromptsResult) {
		accept(ctx, id, query{isList: true, kind: mapping.Prompt, call: listerOf(ctx, req.PaginatedRequest)})
	})
	hooks.AddAfterListResources(func(ctx context.Context, id any, req *mcp.ListResourcesRequest, _ *mcp.ListResourcesResult) {
		accept(ctx, id, query{isList: true, kind: mapping.Resource, call: listerOf(ctx, req.PaginatedRequest)})
	})
	hooks.AddAfterListResourceTemplates(func(ctx context.Context, id any, req *mcp.ListResourceTemplatesRequest, _ *mcp.ListResourceTemplatesResult) {
		accept(ctx, id, query{isList: true, kind: mapping.Template, call: listerOf(ctx, req.PaginatedRequest)})
	})
	hooks.AddBeforeGetPrompt(func(ctx context.Context, id any, req *mcp.GetPromptRequest) {
		accept(ctx, id, query{call: promptCall(ctx, req)})
	})
	hooks.AddBeforeReadResource(func(ctx context.Context, id any, req *mcp.ReadResourceRequest) {
		accept(ctx, id, query{call: readCall(ctx, req)})
	})
	hooks.AddAfterComplete(func(ctx context.Context, id any, req *mcp.CompleteRequest, _ *mcp.CompleteResult) {
		accept(ctx, id, query{call: completionCall(ctx, req)})
	})
	hooks.AddAfterSubscribe(func(ctx context.Context, id any, req *mcp.SubscribeRequest, _ *mcp.EmptyResult) {
		accept(ctx, id, query{call: subscribeCall(ctx, req)})
	})
	hooks.AddAfterUnsubscribe(func(ctx context.Context, _ any, req *mcp.UnsubscribeRequest, _ *mcp.EmptyResult) {
		exchangeFrom(ctx).unsubscribed = req.Params.URI
	})
}

func promptCall(ctx context.Context, req *mcp.GetPromptRequest) call {
	p := req.Params
	c := newCall(ctx, serve.GetPrompt, realName(p.Name, p.Meta), req.Header, p.Meta, p.MultiRoundTripParams)
	if p.Arguments != nil {
		c.Arguments, _ = json.Marshal(p.Arguments) // They are strings.
	}
	return c
}

func readCall(ctx context.Context, req *mcp.ReadResourceRequest) call {
	p := req.Params
	return newCall(ctx, serve.ReadResource, realName(p.URI, p.Meta), req.Header, p.Meta, p.MultiRoundTripParams)
}

func subscribeCall(ctx context.Context, req *mcp.SubscribeRequest) call {
	return newCall(ctx, serve.Subscribe, req.Params.URI, req.Header, nil, mcp.MultiRoundTripParams{})
}

func completionCall(ctx context.Context, req *mcp.CompleteRequest) call {
	c := newCall(ctx, serve.Complete, "", req.Header, nil, mcp.MultiRoundTripParams{})
	switch ref := req.Params.Ref.(type) {
	case mcp.PromptReference:
		c.Tool = ref.Name
	case mcp.ResourceReference:
		c.Tool = ref.URI
	}
	c.Arguments, _ = json.Marshal(req.Params) // They were decoded from JSON.
	return c
}
