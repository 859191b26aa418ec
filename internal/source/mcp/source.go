package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/operation"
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

type tool struct {
	source.Defaults
	pool *Pool
}

func (t tool) Operation() (method, path string) {
	return mapping.MethodMCP, operation.Item(t.Endpoint.Kind, t.Endpoint.Upstream)
}

func (tool) Converses() bool { return true }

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

func (t toolCall) params() params { return params{Name: t.Endpoint.Upstream, Arguments: t.arguments} }

func (t toolCall) HTTP(ctx context.Context, _ source.Secrets) (*http.Request, error) {
	return firstRequest(ctx, t.route, methodCallTool, t.params())
}

func (t toolCall) Send(ctx context.Context, call source.Call) (*source.Reply, error) {
	var result *Result
	input, err := t.pool.send(ctx, call, t.route, methodCallTool, t.params(), func(raw json.RawMessage) (err error) {
		result, err = readResult(raw)
		return err
	})
	if err != nil {
		return nil, err
	}
	if input != nil {
		return &source.Reply{Input: input}, nil
	}
	call.NoteSecrets(result.Structured)
	if result.IsError {
		e := source.Answered("reported an error")
		e.Result, e.Unsure = &source.Reply{JSON: result.Structured, Content: result.Content, Meta: result.Meta}, true
		return nil, e
	}
	return &source.Reply{JSON: result.Structured, Content: append([]json.RawMessage{}, result.Content...), Meta: result.Meta}, nil
}
