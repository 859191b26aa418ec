package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Kind makes the sources of other MCP servers' tools, and keeps their sessions.
type Kind struct{ *Pool }

// NewKind returns a kind, which must be closed once its sources have sent.
func NewKind() Kind { return Kind{NewPool()} }

// Open implements [source.Kind].
func (k Kind) Open(*mapping.API) source.API { return k }

// Source implements [source.API].
func (k Kind) Source(e *mapping.Endpoint) source.Source {
	if e.Upstream == "" {
		return nil
	}
	return tool{source.Defaults{Endpoint: e}, k.Pool}
}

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

type tool struct {
	source.Defaults
	pool *Pool
}

func (t tool) Operation() (method, path string) { return mapping.MethodMCP, t.Endpoint.Upstream }

// Hints are the server's own: it alone can say that a write destroys nothing.
func (t tool) Hints(mapping.Rules) mapping.Hints { return t.Endpoint.Hints }

// Resource is the server's URL, as MCP's authorization asks.
func (tool) Resource(target *mapping.Target) string { return target.URL }

func (t tool) Build(_ context.Context, route *source.Route, arguments json.RawMessage, _ correlation.IDs) (source.Request, error) {
	arguments, err := withoutAliases(arguments, t.Endpoint.Aliases)
	return toolCall{t, route, arguments}, err
}

// withoutAliases gives back the upstream's own names to the arguments that the
// importer had to rename.
func withoutAliases(arguments json.RawMessage, aliases map[string]string) (json.RawMessage, error) {
	if len(aliases) == 0 {
		return arguments, nil
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &given); err != nil {
		return nil, err
	}
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		original := aliases[alias]
		// An open schema lets the original through, unchecked.
		if given[original] != nil {
			return nil, problem.List{{Path: alias, Message: "must be given under this name only"}}
		}
		if value := given[alias]; value != nil {
			given[original] = value
			delete(given, alias)
		}
	}
	return json.Marshal(given)
}

type toolCall struct {
	tool
	route     *source.Route
	arguments json.RawMessage
}

// HTTP returns the first request of a session that has the preferred revision and
// no ID, as no server has answered a handshake.
func (t toolCall) HTTP(ctx context.Context, _ source.Secrets) (*http.Request, error) {
	var kept *http.Request
	keep := func(req *http.Request) (*http.Response, error) {
		kept = req
		return nil, errors.ErrUnsupported
	}
	c := conn{Server: Server{URL: t.route.Target.URL, Do: keep}, session: &session{version: withSessions}}
	if _, err := c.call(ctx, t.Endpoint.Upstream, t.arguments); kept == nil {
		return nil, err
	}
	return kept, nil
}

func (t toolCall) Send(ctx context.Context, call source.Call) (*source.Reply, error) {
	var result *Result
	err := call.Connect(ctx, func(limited context.Context, do source.Doer) (err error) {
		server := Server{Key: sessionKey(t.route, call.Caller(), call.Connection()), URL: t.route.Target.URL, Do: do, Memory: call, Ready: func() error { return call.Ready(ctx) }}
		result, err = t.pool.Call(limited, server, t.Endpoint.Upstream, t.arguments, !t.route.Repeatable())
		return explain(call, err)
	})
	if err != nil {
		return nil, err
	}
	call.NoteSecrets(result.Structured)
	if result.IsError {
		e := source.Answered("reported an error")
		e.Detail, e.Unsure = call.Detail([]byte(source.TextOf(result.Content)), result.Structured), true
		return nil, e
	}
	return &source.Reply{JSON: result.Structured, Content: append([]json.RawMessage{}, result.Content...)}, nil
}

// explain words a server's refusal, and returns any other error as it is.
func explain(call source.Call, err error) error {
	var e *source.Error
	var declined bool
	if refused, ok := errors.AsType[*StatusError](err); ok {
		e = source.BadStatus(refused.Status)
		e.Header = refused.Header
		// A session can end while a tool runs, so 400 and 404 do not say that it has not.
		declined = !refused.Redirected &&
			slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooEarly, http.StatusTooManyRequests}, refused.Status)
	} else if refused, ok := errors.AsType[*RPCError](err); ok {
		e, declined = source.Answered(fmt.Sprintf("refused the call with the code %d", refused.Code)), refused.Malformed()
		e.Detail = call.Detail([]byte(refused.Message))
	} else {
		return err
	}
	e.Unsent = source.Unsent(err)
	e.Unsure = !declined && !e.Unsent
	return e
}
