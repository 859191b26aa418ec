package front

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/memo"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A protocol answers messages. Unless one takes the [protocol.shortcut], it is relayed
// to the handler's one mcp-go server, so the checks and errors of each version are
// mcp-go's own. What is large or long-lived stays out of that server: it only vets
// calls, lists, and requests for a stream.
type protocol struct {
	// shortcutVersions are values of the protocol version's header.
	shortcutVersions []string
	metas            memo.Table[string, *checkedMeta]
	modern           frame
	transport        *server.StreamableHTTPServer
	logger           *slog.Logger
	relayed          atomic.Uint64
	running          runningCalls
}

// A query is a call, or a request for a list, that has no fault of protocol.
type query struct {
	id     []byte // As it is answered.
	isList bool
	kind   mapping.Kind // Of the list.
	call
}

// An exchange is one message on its way to an answer.
type exchange struct {
	session ownSession
	view    View
	// malformed is a fault of the message that mcp-go does not look for.
	malformed error

	reply reply
	// request is set if mcp-go accepted a call or a request for a list.
	request *query
	// subscription is set if it accepted a subscriptions/listen.
	subscription *subscription
	// agreedVersion is set if it accepted an initialize, logLevel a logging/setLevel, and
	// unsubscribed a resources/unsubscribe.
	agreedVersion string
	logLevel      mcp.LoggingLevel
	unsubscribed  string
}

type exchangeKey struct{}

func exchangeFrom(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func newProtocol(logger *slog.Logger) *protocol {
	hooks := &server.Hooks{}
	self := mcp.Implementation{Name: "mcpgov", Version: moduleVersion()}
	s := server.NewMCPServer(self.Name, self.Version, server.WithHooks(hooks), server.WithLogging())

	a := &adapter{
		server: s,
		open:   func(ctx context.Context) (View, error) { return exchangeFrom(ctx).view, nil },
		logger: logger,
	}
	a.addGreeting(hooks)
	declareItems(s)
	acceptItems(hooks)

	hooks.AddOnRequestInitialization(func(ctx context.Context, _, _ any) error { return exchangeFrom(ctx).malformed })
	// mcp-go answers these with empty results, which are not sent.
	s.AddTool(dispatcherTool(), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, req *mcp.CallToolRequest) { reroute(&req.Params.Name, &req.Params.Meta) })
	hooks.AddAfterCallTool(func(ctx context.Context, id any, req *mcp.CallToolRequest, _ any) {
		accept(ctx, id, query{call: callOf(ctx, req)})
	})
	hooks.AddAfterListTools(func(ctx context.Context, id any, req *mcp.ListToolsRequest, _ *mcp.ListToolsResult) {
		accept(ctx, id, query{isList: true, call: listerOf(ctx, req.PaginatedRequest)})
	})
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		exchangeFrom(ctx).agreedVersion = result.ProtocolVersion
	})
	hooks.AddAfterSetLevel(func(ctx context.Context, _ any, req *mcp.SetLevelRequest, _ *mcp.EmptyResult) {
		exchangeFrom(ctx).logLevel = req.Params.Level
	})
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, id any, req *mcp.SubscriptionsListenRequest) {
		exchangeFrom(ctx).subscription = newSubscription(ctx, id, req)
		// With nothing to listen for, mcp-go returns the stream's closing result at once.
		req.Params.Notifications = mcp.SubscriptionFilter{}
	})

	transport := server.NewStreamableHTTPServer(s,
		server.WithStateLess(true),
		server.WithStreamableHTTPLogger(logger),
		server.WithHTTPContextFunc(func(ctx context.Context, _ *http.Request) context.Context {
			return s.WithContext(ctx, exchangeFrom(ctx).session)
		}),
	)
	return &protocol{
		shortcutVersions: append([]string{""}, mcp.ValidProtocolVersions...),
		modern:           modernFrame(self),
		transport:        transport,
		logger:           logger,
		running:          runningCalls{ticks: map[*runningCall]int{}},
	}
}

func accept(ctx context.Context, id any, request query) {
	request.id = encodeID(id)
	request.modern = server.IsModernRequest(ctx)
	exchangeFrom(ctx).request = &request
}

// encodeID returns a request's ID, which was decoded from JSON, as it is answered.
func encodeID(id any) []byte {
	encoded, _ := json.Marshal(mcp.NewRequestId(id))
	return encoded
}

// exchange answers a message. The error is that of a view which could not run a call.
func (p *protocol) exchange(client *peer, r *http.Request, msg message, view View, hold *throttle.Hold) (*exchange, error) {
	request, ok := p.shortcut(msg, r.Header)
	if !ok {
		x := p.relay(r, msg, view)
		if x.request == nil {
			return x, nil
		}
		request = *x.request
		if request.Method == "" {
			request.Arguments = msg.arguments()
		}
	}
	request.Memory.Hold = hold
	reply, err := p.answer(client, r, request, view)
	client.answered = exchange{view: view, reply: reply}
	return &client.answered, err
}

// answer makes the list or runs the call, whichever way the request was checked.
func (p *protocol) answer(client *peer, r *http.Request, request query, view View) (_ reply, err error) {
	answer := reply{status: http.StatusOK, id: request.id, method: request.Method, kind: request.kind}
	if request.modern {
		answer.frame = p.modern
	}
	if s := client.session; s.ID != "" {
		request.inSession(s.ID, s.Can)
	}
	if request.isList {
		answer.entries = request.list(view, request.kind)
		return answer, nil
	}
	var out outlet
	if request.wantsOutlet() && acceptsEvents(r.Header) {
		out = client
	}
	running := &client.running
	p.running.begin(r.Context(), running, request.id, view, client.session)
	defer p.running.end(running)
	if request.Method == serve.Subscribe {
		answer.result, err = subscribe(running.ctx, request.call, view, client.session)
	} else {
		answer.result, err = request.run(running.ctx, view, out)
	}
	isEvent := client.stream.isOpen()
	switch refused := request.errorOf(answer.result, err); {
	case running.cancelled() && acceptsEvents(r.Header) && client.stream.open(): // A cancelled request has no response.
		return reply{isEvent: true}, nil
	case refused != nil:
		answer = request.failure(refused)
	case err != nil && isEvent: // It is too late for an HTTP error.
		logFailure(r.Context(), p.logger, err)
		answer = request.failure(&rpcError{code: mcp.INTERNAL_ERROR, error: refusalFor(err)})
	case err != nil:
		return reply{}, err
	}
	answer.isEvent = isEvent
	return answer, nil
}

// relay has mcp-go answer a message.
func (p *protocol) relay(r *http.Request, msg message, view View) *exchange {
	x := &exchange{
		session: ownSession(strconv.FormatUint(p.relayed.Add(1), 10)),
		view:    view,
		reply:   reply{header: http.Header{}, status: http.StatusOK, canStream: msg.method == mcp.MethodSubscriptionsListen},
	}
	if mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)) {
		x.malformed = msg.checkInputResponses()
	}
	p.transport.Handle(&x.reply, &server.HTTPRequest{
		Method:  r.Method,
		URL:     r.URL,
		Header:  r.Header,
		Body:    msg.withoutArguments(),
		Context: context.WithValue(r.Context(), exchangeKey{}, x),
	})
	return x
}

// An ownSession lasts for one message. mcp-go files a running request under its
// session and ID, and so no other message can collide with it or cancel it.
type ownSession string

func (s ownSession) SessionID() string { return string(s) }
func (ownSession) Initialize()         {}
func (ownSession) Initialized() bool   { return true }

// SetLogLevel and GetLogLevel make mcp-go accept logging/setLevel.
func (ownSession) SetLogLevel(mcp.LoggingLevel)  {}
func (ownSession) GetLogLevel() mcp.LoggingLevel { return "" }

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
