package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
)

// governed adds a tenant's tools to a server, each caller's own.
type governed struct {
	gateway *mcpgov.Gateway
	tenant  string
	// own names the server's own tools. Every other name is the gateway's to decide.
	own []string
}

// handler serves the server's tools and the governed ones, to callers with an API key.
func (g governed) handler(server *mcp.Server) http.Handler {
	server.AddReceivingMiddleware(g.receive)
	server.AddSendingMiddleware(g.watch)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	return auth.RequireBearerToken(g.verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(handler)
}

func (g governed) verify(ctx context.Context, key string, _ *http.Request) (*auth.TokenInfo, error) {
	caller, err := g.gateway.Authenticate(ctx, g.tenant, key)
	if errors.Is(err, mcpgov.ErrUnauthenticated) {
		return nil, auth.ErrInvalidToken
	} else if err != nil {
		return nil, forClient(err)
	}
	return &auth.TokenInfo{UserID: caller.KeyID, Extra: map[string]any{"caller": caller}}, nil
}

func (g governed) receive(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if extra := req.GetExtra(); extra != nil && extra.TokenInfo != nil {
			ctx = access.NewContext(ctx, extra.TokenInfo.Extra["caller"].(access.Caller))
		}
		if call, ok := req.(*mcp.CallToolRequest); ok && !slices.Contains(g.own, call.Params.Name) {
			return g.call(ctx, call)
		}
		result, err := next(ctx, method, req)
		if page, ok := result.(*mcp.ListToolsResult); ok && err == nil && page.NextCursor == "" {
			return page, g.list(ctx, page)
		}
		return result, err
	}
}

// list adds the caller's tools to the last page of the server's own.
func (g governed) list(ctx context.Context, page *mcp.ListToolsResult) error {
	tools, err := g.gateway.List(ctx, access.FromContext(ctx), "")
	if err != nil {
		return forClient(err)
	}
	page.Cacheable = mcp.Cacheable{CacheScope: "private"} // It depends on who asks, and when.
	for _, t := range tools {
		tool := &mcp.Tool{Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.InputSchema, Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: t.Hints.ReadOnly, DestructiveHint: &t.Hints.Destructive, IdempotentHint: t.Hints.Idempotent,
		}}
		if t.OutputSchema != nil {
			tool.OutputSchema = t.OutputSchema
		}
		if !slices.Contains(g.own, t.Name) {
			page.Tools = append(page.Tools, tool)
		}
	}
	return nil
}

// call also gets the names that are unknown or forbidden, so that those calls are audited.
func (g governed) call(ctx context.Context, req *mcp.CallToolRequest) (mcp.Result, error) {
	result, err := g.gateway.Call(ctx, access.FromContext(ctx), mcpgov.Request{
		Tool:          req.Params.Name,
		Arguments:     req.Params.Arguments, // Raw, so numbers keep their digits.
		CorrelationID: req.Extra.Header.Get("X-Correlation-Id"),
	})
	if errors.Is(err, mcpgov.ErrUnknownTool) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", req.Params.Name)}
	} else if err != nil {
		return nil, forClient(err)
	}
	answer := new(mcp.CallToolResult)
	return answer, json.Unmarshal(result.JSON(), answer)
}

// watch sends list_changed on a subscription, from its acknowledgement until it ends.
// The first covers a client that listed before it subscribed, and the last tells one
// whose key is revoked that its tools are gone.
func (g governed) watch(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if method == "notifications/subscriptions/acknowledged" {
			go func() {
				for update, err := range g.gateway.Watch(ctx, access.FromContext(ctx), "") {
					if update.ToolsChanged || errors.Is(err, mcpgov.ErrUnauthenticated) {
						_ = req.GetSession().(*mcp.ServerSession).NotifyToolListChanged(ctx, nil) // The client may have left.
					}
				}
			}()
		}
		return result, err
	}
}

// forClient keeps the details of a failure, such as a database's address, in the log.
func forClient(err error) error {
	if errors.Is(err, mcpgov.ErrUnauthenticated) {
		return mcpgov.ErrUnauthenticated
	}
	slog.Error("the gateway failed", "error", err)
	return mcpgov.ErrUnavailable
}
