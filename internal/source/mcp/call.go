package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/internal/source"
)

// firstRequest is [source.Request.HTTP]. The request is the first of a session that has
// the preferred revision and no ID, as no server has answered a handshake.
func firstRequest(ctx context.Context, route *source.Route, method string, p params) (*http.Request, error) {
	var kept *http.Request
	keep := func(req *http.Request) (*http.Response, error) {
		kept = req
		return nil, errors.ErrUnsupported
	}
	c := conn{Server: Server{URL: route.Target.URL, Do: keep}, session: &session{version: withSessions}}
	if _, err := c.call(ctx, method, p); kept == nil {
		return nil, err
	}
	return kept, nil
}

// send makes one request of any method for a call, in its caller's session. It gives the
// result to read, unless the server asks for input instead. The error is as for [source.Request.Send].
func (p *Pool) send(ctx context.Context, call source.Call, route *source.Route, method string, ps params, read func(json.RawMessage) error) (input *source.InputRequired, _ error) {
	err := call.Connect(ctx, func(limited context.Context, do source.Doer) error {
		server := Server{Key: sessionKey(route, call.Caller(), call.Connection()), URL: route.Target.URL, Do: do, Memory: call, Ready: func() error { return call.Ready(ctx) }}
		raw, err := p.Call(limited, server, method, ps, !route.Repeatable())
		if err != nil {
			return explain(call, err)
		}
		return read(raw)
	})
	return input, err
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
		e.Detail, e.Refusal = call.Detail([]byte(refused.Message)), (*source.RPCError)(refused)
	} else {
		return err
	}
	e.Unsent = source.Unsent(err)
	e.Unsure = !declined && !e.Unsent
	return e
}
