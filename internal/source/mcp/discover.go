package mcp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// ListRoute returns the route for listing a server's tools. The profile may be nil.
func ListRoute(tenant string, target *mapping.Target, auth *mapping.AuthProfile) *source.Route {
	return &source.Route{Source: tool{}, Tenant: tenant, Target: target, Auth: auth, Hints: mapping.Hints{ReadOnly: true, Idempotent: true}}
}

// ListTools returns the tools/list result of the server at a URL, from a session of its own.
func ListTools(ctx context.Context, url string, do source.Doer) (json.RawMessage, error) {
	pool := NewPool()
	defer pool.Close(ctx)
	list, err := pool.List(ctx, Server{URL: url, Do: do})
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return nil, &source.Error{Reason: err.Error(), Status: refused.Status}
	}
	if _, ok := errors.AsType[*RPCError](err); ok {
		return nil, &source.Error{Reason: err.Error()}
	}
	return list, err
}
