package mcp

import (
	"bytes"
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
	c := conn{Server: Server{URL: route.Target.Address(), Do: keep}, session: &session{agreement: agreement{Version: withSessions}}, pool: new(Pool)}
	p.Meta.ProgressToken = 1
	if _, err := c.request(context.WithoutCancel(ctx), method, p); kept == nil {
		return nil, err
	}
	return kept, nil
}

// send makes one request of any method for a call, in its caller's session. It gives the
// result to read, unless the server asks for input instead. The error is as for [source.Request.Send].
func (p *Pool) send(ctx context.Context, call source.Call, route *source.Route, method string, ps params, read func(json.RawMessage) error) (input *source.InputRequired, _ error) {
	continuation := call.Continuation()
	ps.Answers, ps.State = continuation.Answers, continuation.State
	err := call.Connect(ctx, func(limited context.Context, do source.Doer) error {
		result, err := p.Call(limited, serverOf(ctx, call, route, do), method, ps, !route.Repeatable())
		if err != nil {
			return explain(call, err)
		}
		if input, err = readInput(result); input != nil || err != nil {
			return err
		}
		return read(result)
	})
	return input, err
}

func serverOf(ctx context.Context, call source.Call, route *source.Route, do source.Doer) Server {
	owner, client := call.Owner(), call.Client()
	return Server{
		Key: sessionKey(owner, call.Caller(), client), Owner: owner, URL: route.Target.Address(), Do: do,
		Ready: func() error { return call.Ready(ctx) }, Memory: call, Client: client, Peer: call,
	}
}

// readInput returns nil for a result that asks for none.
func readInput(result json.RawMessage) (*source.InputRequired, error) {
	const inputRequired = "input_required"
	if !bytes.Contains(result, []byte(inputRequired)) {
		return nil, nil
	}
	var asked struct {
		Type      string                     `json:"resultType"`
		Questions map[string]source.Question `json:"inputRequests"`
		State     string                     `json:"requestState"`
	}
	switch err := json.Unmarshal(result, &asked); {
	case asked.Type != inputRequired:
		return nil, nil
	case err != nil, len(asked.Questions) == 0 && asked.State == "":
		return nil, errors.New("the server requires input, and does not say which")
	}
	return &source.InputRequired{Questions: asked.Questions, State: asked.State}, nil
}

// explain words a server's refusal, and returns any other error as it is.
func explain(call source.Call, err error) error {
	var e *source.Error
	var declined bool
	if errors.Is(err, errLost) {
		e = &source.Error{Reason: errLost.Error(), Retryable: true, Message: "The session with the service has ended, and the state that earlier calls " +
			"left in it is lost. This call was not run in a new one. The next call starts afresh, so first repeat any steps that this one depends on."}
	} else if refused, ok := errors.AsType[*StatusError](err); ok {
		e = source.BadStatus(refused.Status)
		e.Header = refused.Header
		// A session can end while a tool runs, so 400 and 404 do not say that it has not.
		declined = !refused.Redirected &&
			slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooEarly, http.StatusTooManyRequests}, refused.Status)
	} else if refused, ok := errors.AsType[*RPCError](err); ok {
		e, declined = source.Answered(fmt.Sprintf("refused the call with the code %d", refused.Code)), refused.Declined()
		e.Detail, e.Refusal = call.Detail([]byte(refused.Message)), (*source.RPCError)(refused)
	} else {
		return err
	}
	e.Unsent = source.Unsent(err)
	e.Unsure = !declined && !e.Unsent
	return e
}
