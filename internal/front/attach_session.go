package front

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// run runs a call in the mcp-go session of ctx.
func (a *adapter) run(ctx context.Context, c *call, view View) (*serve.Result, error) {
	session := server.ClientSessionFromContext(ctx)
	if session == nil {
		return c.run(ctx, view, nil)
	}
	if session.SessionID() == "" {
		var stop func()
		ctx, stop = untilHangUp(ctx, a.requestContext(ctx))
		defer stop()
	}
	a.join(c, session)
	// The GET streams of a stateless server share the session "", so what did
	// not fit on the call's own stream could reach another caller.
	if !c.wantsOutlet() || !c.modern && session.SessionID() == "" {
		return c.run(ctx, view, nil)
	}
	return c.run(ctx, view, hostSession{a, ctx})
}

// join tells a call what the session of a client with a handshake knows.
func (a *adapter) join(c *call, session server.ClientSession) {
	if session == nil || session.SessionID() == "" || c.modern {
		return
	}
	can, known := declaredIn(session)
	c.inSession(a.connectionOf(session), can)
	c.declared = known
}

// connectionOf names a session for all replicas. Only streamable HTTP has IDs that mean the same
// in another process: that of stdio is always "stdio".
func (a *adapter) connectionOf(session server.ClientSession) string {
	if _, ok := session.(server.SessionWithStreamableHTTPConfig); ok {
		return session.SessionID()
	}
	return a.name + session.SessionID()
}

// endSession ends the upstream sessions of one that mcp-go has unregistered, for the caller of
// ctx. One whose handshake was with another replica was only here for a stream, and goes on.
func (a *adapter) endSession(ctx context.Context, session server.ClientSession) {
	if _, beganHere := declaredIn(session); !beganHere {
		return
	}
	if view, err := a.open(context.WithoutCancel(ctx)); err == nil { // Or else they end with the caller's access, or expire.
		endConnection(ctx, view, a.connectionOf(session), a.logger)
	}
}

// listFor returns the governed tools, or items of a kind, that suit the client of a request.
func (a *adapter) listFor(ctx context.Context, kind mapping.Kind, req mcp.PaginatedRequest) []serve.ListedTool {
	view, known := a.offerOrNone(ctx).(View)
	if !known {
		return nil
	}
	c := listerOf(ctx, req)
	a.join(&c, server.ClientSessionFromContext(ctx))
	return c.entries(view, kind)
}

// untilHangUp returns a call's context that ends only with its HTTP request. Without sessions,
// mcp-go would let any caller cancel it by sending notifications/cancelled with the same ID.
func untilHangUp(call, request context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(call))
	unwatch := context.AfterFunc(request, cancel)
	return ctx, func() {
		unwatch()
		cancel()
	}
}

// declaredIn returns the capabilities of a session's client, if mcp-go has kept them.
func declaredIn(session server.ClientSession) (_ source.Capabilities, known bool) {
	informed, ok := session.(server.SessionWithClientInfo)
	if !ok {
		return 0, false
	}
	can := informed.GetClientCapabilities()
	if can.Elicitation == nil && can.Sampling == nil && can.Roots == nil && can.Extensions == nil {
		return 0, informed.GetClientInfo().Name != "" // Or else another replica had its handshake.
	}
	encoded, _ := json.Marshal(can) // It was decoded from JSON.
	return source.ReadCapabilities(encoded), true
}

// A hostSession is the [outlet] of a call inside a host's server.
type hostSession struct {
	*adapter
	// call is the context by which mcp-go finds the session and the call's stream.
	call context.Context
}

func (h hostSession) notify(method string, params map[string]any) {
	_ = h.server.SendNotificationToClient(h.call, method, params) // mcp-go tells the host's hooks of a client that reads nothing.
}

func (h hostSession) logLevel(context.Context) mcp.LoggingLevel {
	if session, ok := server.ClientSessionFromContext(h.call).(server.SessionWithLogging); ok {
		return session.GetLogLevel()
	}
	return ""
}

func (h hostSession) sessionBegan(_ context.Context, e source.SessionBegan) {
	h.watchOf(server.ClientSessionFromContext(h.call)).change(func(r *session.Record) { r.AddServer(e) })
}

func (h hostSession) ask(asking context.Context, q source.Question) (json.RawMessage, error) {
	ctx, cancel := context.WithCancel(h.call)
	defer cancel()
	defer context.AfterFunc(asking, cancel)()
	result, err := h.request(ctx, q)
	switch {
	case ctx.Err() != nil:
		return nil, cmp.Or(asking.Err(), ctx.Err())
	case err != nil: // mcp-go keeps only the words of a client's error.
		return nil, &source.RPCError{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
	}
	return json.Marshal(result)
}

// request puts a question into mcp-go's types, and sends it.
func (h hostSession) request(ctx context.Context, q source.Question) (result any, _ error) {
	switch mcp.MCPMethod(q.Method) {
	case mcp.MethodElicitationCreate:
		var schema json.RawMessage // A map would change the order of the form's fields.
		req := mcp.ElicitationRequest{Params: mcp.ElicitationParams{RequestedSchema: &schema}}
		if err := json.Unmarshal(withElicitationID(q), &req.Params); err != nil {
			return nil, err
		}
		if req.Params.RequestedSchema = schema; schema == nil {
			req.Params.RequestedSchema = nil
		}
		return h.server.RequestElicitation(ctx, req)
	case mcp.MethodSamplingCreateMessage:
		var req mcp.CreateMessageRequest
		if err := json.Unmarshal(q.Params, &req.CreateMessageParams); err != nil {
			return nil, err
		}
		return h.server.RequestSampling(ctx, req) //nolint:staticcheck // Clients with a handshake still sample.
	case mcp.MethodListRoots:
		return h.server.RequestRoots(ctx, mcp.ListRootsRequest{})
	default:
		return nil, fmt.Errorf("%.40q cannot be asked of a client", q.Method)
	}
}
