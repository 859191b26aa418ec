package front

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
)

// A protocol answers messages. It takes a [shortcut] for ordinary calls and lists of
// tools. All else is relayed to the handler's one mcp-go server, so the checks and
// errors of each version are mcp-go's own. What is large or long-lived stays out of
// that too: it answers lists and calls with an empty result that the [reply] fills,
// and only vets a request for a stream.
type protocol struct {
	// shortcuts are by the value of the protocol version's header.
	shortcuts map[string]*shortcut
	transport *server.StreamableHTTPServer
	relayed   atomic.Uint64
}

// An exchange is one message on its way to an answer.
type exchange struct {
	id        string
	view      View
	tool      string
	arguments json.RawMessage
	// malformed is a fault of the message that mcp-go does not look for.
	malformed error

	reply reply
	// failure is set if the view could not run a call.
	failure error
	// subscription is set if the message was a valid subscriptions/listen.
	subscription *subscription
}

type exchangeKey struct{}

func exchangeFrom(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func newProtocol(logger *slog.Logger, t *telemetry.Telemetry) *protocol {
	hooks := &server.Hooks{}
	self := mcp.Implementation{Name: "mcpgov", Version: moduleVersion()}
	s := server.NewMCPServer(self.Name, self.Version, server.WithHooks(hooks))

	a := &adapter{
		server:    s,
		open:      func(ctx context.Context) (View, error) { return exchangeFrom(ctx).view, nil },
		logger:    logger,
		telemetry: t,
	}
	a.addInstructions(hooks)
	a.addPrompts(hooks)

	hooks.AddOnRequestInitialization(func(ctx context.Context, _, _ any) error { return exchangeFrom(ctx).malformed })
	s.AddTool(dispatcherTool(), dispatch)
	hooks.AddBeforeCallTool(func(ctx context.Context, _ any, req *mcp.CallToolRequest) {
		exchangeFrom(ctx).tool, req.Params.Name = req.Params.Name, Dispatcher
	})
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		x := exchangeFrom(ctx)
		result.Tools = []mcp.Tool{}
		x.reply.tools = x.view.Tools()
	})
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, id any, req *mcp.SubscriptionsListenRequest) {
		exchangeFrom(ctx).subscription = newSubscription(id, req.Params.Notifications)
		// With nothing to listen for, mcp-go returns the stream's closing result at once.
		req.Params.Notifications = mcp.SubscriptionFilter{}
	})

	return &protocol{shortcuts: newShortcuts(self), transport: server.NewStreamableHTTPServer(s,
		server.WithStateLess(true),
		server.WithStreamableHTTPLogger(logger),
		server.WithHTTPContextFunc(func(ctx context.Context, _ *http.Request) context.Context {
			return s.WithContext(ctx, ownSession(exchangeFrom(ctx).id))
		}),
	)}
}

func (p *protocol) exchange(r *http.Request, msg message, view View) *exchange {
	version := r.Header.Get(mcp.HeaderProtocolVersion)
	short := p.shortcuts[version]
	if short == nil || !short.admits(msg, version, r.Header) {
		return p.relay(r, msg, view)
	}
	x := &exchange{view: view}
	if msg.method == mcp.MethodToolsList {
		x.reply = short.list(msg.id, view.Tools())
		return x
	}
	result, err := view.Call(r.Context(), serve.Request{Tool: msg.tool(), Arguments: msg.arguments(), CorrelationID: r.Header.Get(correlationHeader)})
	switch {
	case errors.Is(err, serve.ErrUnknownTool):
		// The call is on record. mcp-go words the error, for a view that records nothing.
		return p.relay(r, msg, noView{})
	case err != nil:
		x.failure = err
	default:
		x.reply = short.answer(msg.id, result)
	}
	return x
}

// relay has mcp-go answer a message.
func (p *protocol) relay(r *http.Request, msg message, view View) *exchange {
	body, arguments := msg.liftArguments()
	x := &exchange{
		id:        strconv.FormatUint(p.relayed.Add(1), 10),
		view:      view,
		arguments: arguments,
		reply:     reply{header: http.Header{}, status: http.StatusOK, canStream: msg.method == mcp.MethodSubscriptionsListen},
	}
	if mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)) {
		x.malformed = msg.checkInputResponses()
	}
	p.transport.Handle(&x.reply, &server.HTTPRequest{
		Method:  r.Method,
		URL:     r.URL,
		Header:  r.Header,
		Body:    body,
		Context: context.WithValue(r.Context(), exchangeKey{}, x),
	})
	return x
}

func dispatch(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	x := exchangeFrom(ctx)
	result, err := x.view.Call(ctx, serve.Request{Tool: x.tool, Arguments: x.arguments, CorrelationID: req.Header.Get(correlationHeader)})
	switch {
	case errors.Is(err, serve.ErrUnknownTool):
		return nil, notFound("tool", x.tool, server.ErrToolNotFound)
	case err != nil:
		x.failure = err
		return nil, serve.ErrUnavailable
	}
	x.reply.result = result
	return &mcp.CallToolResult{IsError: result.IsError}, nil
}

// An ownSession lasts for one message. mcp-go files a running request under its
// session and ID, and so no other message can collide with it or cancel it. That
// leaves notifications/cancelled without effect: a client cancels by hanging up.
type ownSession string

func (s ownSession) SessionID() string { return string(s) }
func (ownSession) Initialize()         {}
func (ownSession) Initialized() bool   { return true }

// NotificationChannel swallows mcp-go's acknowledgement of the emptied subscription.
func (ownSession) NotificationChannel() chan<- mcp.JSONRPCNotification {
	return make(chan mcp.JSONRPCNotification, 1)
}

// moduleVersion is this library's version in the running program.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/mcpgov/mcpgov" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
