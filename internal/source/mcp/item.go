package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// BuildItem implements [source.ItemSource].
func (t tool) BuildItem(route *source.Route, item source.Item, _ correlation.IDs) (source.Request, error) {
	request := itemRequest{pool: t.pool, route: route, method: item.Method}
	switch item.Method {
	case source.GetPrompt:
		request.params = params{Name: t.Endpoint.Upstream, Arguments: objectOf(item.Arguments)}
	case source.Complete:
		ref := map[string]string{"type": "ref/resource", "uri": t.Endpoint.Upstream}
		if t.Endpoint.Kind == mapping.Prompt {
			ref = map[string]string{"type": "ref/prompt", "name": t.Endpoint.Upstream}
		}
		request.params = params{Ref: objectOf(ref), Argument: objectOf(map[string]string{"name": item.Completing, "value": item.Arguments[item.Completing]})}
		others := maps.Clone(item.Arguments)
		if delete(others, item.Completing); len(others) > 0 {
			request.params.Context = objectOf(map[string]json.RawMessage{"arguments": objectOf(others)})
		}
	default:
		request.params = params{URI: item.URI}
	}
	return request, nil
}

func objectOf[T string | json.RawMessage](members map[string]T) json.RawMessage {
	object, _ := json.Marshal(members) // Nothing in it can fail.
	return object
}

type itemRequest struct {
	pool   *Pool
	route  *source.Route
	method string
	params params
}

func (r itemRequest) HTTP(ctx context.Context, _ source.Secrets) (*http.Request, error) {
	return firstRequest(ctx, r.route, r.method, r.params)
}

func (r itemRequest) Send(ctx context.Context, call source.Call) (_ *source.Reply, err error) {
	reply := &source.Reply{}
	reply.Input, err = r.pool.send(ctx, call, r.route, r.method, r.params, func(result json.RawMessage) error {
		reply.JSON = result
		return nil
	})
	if e, ok := errors.AsType[*source.Error](err); ok && r.method == source.Complete && e.Refusal != nil && e.Refusal.Code == methodNotFound {
		return &source.Reply{JSON: source.NoCompletions()}, nil
	}
	if err != nil {
		return nil, err
	}
	return reply, nil
}
