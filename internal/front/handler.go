package front

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/time/rate"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

const correlationHeader = "X-Correlation-Id"

// Responses share these values of their headers, which nobody may change.
var noStore, onlyOrigin, onlyJSON = []string{"no-store"}, []string{"Origin"}, []string{jsonType}

// HandlerOptions configures [NewHandler].
type HandlerOptions struct {
	// Open authenticates the request and opens its view; toolset is "" on the
	// tenant-wide endpoint. A stream calls it again, with the same request, for as
	// long as it lasts. It is called both before and after a large body is read,
	// and must leave the body alone.
	Open func(r *http.Request, tenant, toolset string) (View, error)
	// Challenge, if set, returns the WWW-Authenticate value of a 401.
	Challenge func(r *http.Request) string
	// AllowedOrigins are the other origins whose pages may call, such as
	// "https://app.example"; "*" is any. The endpoint's own origin always may.
	AllowedOrigins []string
	// AllowedHosts are the names, other than loopback ones, that a request may carry
	// when it arrives on a loopback address, as it does from a proxy on the same
	// machine. A name without a port matches every port; "*" is any name.
	AllowedHosts []string
	// MaxRequestBytes and MaxStreams have defaults, unless they are positive.
	MaxRequestBytes int64
	MaxStreams      int
	// Mailbox shares sessions with other replicas.
	Mailbox *mailbox.Mailbox
	// Telemetry may be nil.
	Telemetry *telemetry.Telemetry
	// Logger gets the failures that clients are not shown. It defaults to [slog.Default].
	Logger *slog.Logger
}

type handler struct {
	HandlerOptions
	guard    guard
	protocol *protocol
	sessions *session.Keeper
	slots    streamSlots
	senders  sync.Pool // of *sender
	// failureLines keeps an outage from writing a line to the log for every request.
	failureLines *rate.Limiter
}

// NewHandler serves MCP's Streamable HTTP transport at {tenant} and
// {tenant}/{toolset}. It can be mounted on a subtree of an [http.ServeMux], behind
// [http.StripPrefix], or on patterns with those two wildcards.
func NewHandler(opts HandlerOptions) http.Handler {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	opts.MaxRequestBytes = cmp.Or(max(opts.MaxRequestBytes, 0), defaultMaxRequestBytes)
	opts.MaxStreams = cmp.Or(max(opts.MaxStreams, 0), defaultMaxStreams)
	return &handler{
		HandlerOptions: opts,
		guard:          newGuard(opts.AllowedOrigins, opts.AllowedHosts),
		protocol:       newProtocol(opts.Logger),
		sessions:       session.NewKeeper(opts.Mailbox),
		slots:          streamSlots{free: opts.MaxStreams, held: map[serve.Caller]int{}},
		senders:        sync.Pool{New: newSender},
		failureLines:   rate.NewLimiter(1, 10),
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()["Cache-Control"] = noStore
	if err := h.serve(w, r); err != nil {
		h.refuse(w, r, err)
	}
}

// serve answers the request, or returns why not.
func (h *handler) serve(w http.ResponseWriter, r *http.Request) error {
	if answered, err := h.guard.admit(w, r); answered || err != nil {
		return err
	}
	tenant, toolset, ok := route(r)
	if !ok {
		return &refusal{http.StatusNotFound, "not an MCP endpoint: the path must end in /{tenant} or /{tenant}/{toolset}"}
	}
	open := func(r *http.Request) (View, error) { return h.Open(r, tenant, toolset) }
	if r.Method == http.MethodPost {
		return h.post(w, r, open)
	}
	view, err := open(r)
	if err != nil {
		return err
	}
	s, err := h.sessionOf(r, view, "")
	switch {
	case err != nil:
		return err
	case r.Method == http.MethodGet:
		return h.get(w, r, open, view, s)
	case r.Method == http.MethodDelete && s.ID != "":
		return h.endSession(w, r, view, s)
	}
	w.Header().Set("Allow", "GET, POST")
	return &refusal{http.StatusMethodNotAllowed, "this endpoint takes only GET, POST, and the DELETE of a session"}
}

// An opener authenticates a request for the tenant and toolset of its path.
type opener func(*http.Request) (View, error)

func (h *handler) post(w http.ResponseWriter, r *http.Request, open opener) error {
	if r.ContentLength > h.MaxRequestBytes {
		return tooLarge("the request body", h.MaxRequestBytes)
	}
	client := newPeer(w)
	defer client.stream.close()
	in := &client.in
	in.begin(w, r, h.MaxRequestBytes)
	defer func() { in.hold.Release() }()
	body, err := in.readAll(r, open)
	if errors.Is(err, throttle.ErrBusy) {
		in.refuseAndDiscard(w, r, func() { h.refuse(w, r, err) })
		return nil
	} else if err != nil {
		return err
	}
	// The view that serves is opened after the body has arrived, or a slow sender
	// could keep one from before a revocation and use it afterwards.
	msg := scanMessage(body)
	if msg.batch {
		return h.batch(client, r, open, body)
	}
	x, err := h.receive(client, r, open, in, msg)
	if err != nil {
		return err
	}
	if x.subscription == nil {
		client.stream.exclusively(func() { h.send(w, r, x) })
		return nil
	}
	in.hold.Release() // Streams have a limit of their own.
	return h.listen(client, r, open, x.view, *x.subscription, x.reply.body)
}

// receive authenticates a message, and has it answered.
func (h *handler) receive(client *peer, r *http.Request, open opener, in *upload, msg message) (x *exchange, err error) {
	var operation *telemetry.Operation
	if h.Telemetry != nil {
		ctx, started := h.Telemetry.Receive(r.Context(), msg.observed(r.Header))
		r, operation = r.WithContext(ctx), started
		defer func() {
			if x != nil {
				started.End(ctx, x.reply.ending())
			} else {
				started.End(ctx, Ending(cmp.Or(err, serve.ErrUnavailable))) // With no error, it is a panic.
			}
		}()
	}
	view, err := open(r)
	if err != nil {
		return nil, err
	}
	caller := view.Caller()
	operation.Authenticated(caller.Tenant, caller.Client)

	if err := checkDepth(msg.body); err != nil {
		return nil, err
	}
	if client.session, err = h.sessionOf(r, view, msg.method); err != nil {
		return nil, err
	}
	if err := in.reserveFor(r.Context(), msg, view); err != nil {
		return nil, err
	}
	if in.hold.Waited() > 0 { // Or a wait for memory would outlast a revocation.
		if view, err = open(r); err != nil {
			return nil, err
		}
	}
	if msg.isAnswer() {
		return takeAnswer(r, msg, client.session)
	}
	answered, err := h.protocol.exchange(client, r, msg, view, in.hold)
	switch {
	case err != nil:
		return nil, err
	case answered.subscription != nil && len(msg.body) > smallBodyBytes:
		return nil, tooLarge("a request for a stream", smallBodyBytes)
	case answered.reply.header != nil: // mcp-go has answered, and nothing has had an effect.
		if err := in.Reserve(r.Context(), int64(len(msg.body)+cap(answered.reply.body))); err != nil {
			return nil, err
		}
		if err := h.actOn(r.Context(), msg, answered, client.session); err != nil {
			return nil, err
		}
	}
	return answered, nil
}

func checkDepth(body []byte) error {
	if limit := jsontree.MaxMessageDepth; jsontree.DeeperThan(body, limit) {
		return &refusal{http.StatusBadRequest, fmt.Sprintf("the message is nested more deeply than the limit of %d levels", limit)}
	}
	return nil
}

func (h *handler) get(w http.ResponseWriter, r *http.Request, open opener, view View, s session.Session) error {
	version := r.Header.Get(mcp.HeaderProtocolVersion)
	if version == "" || mcp.IsValidProtocolVersion(version) && !mcp.IsModernProtocol(version) {
		client := newPeer(w)
		defer client.stream.close()
		client.session = s
		return h.listen(client, r, open, view, legacySubscription(), nil)
	}
	// No other version has this stream, and mcp-go knows how each says so.
	h.send(w, r, h.protocol.relay(r, message{}, view))
	return nil
}

func (h *handler) send(w http.ResponseWriter, r *http.Request, x *exchange) {
	if x.reply.status >= http.StatusBadRequest {
		h.Telemetry.Refused(r.Context(), x.reply.status)
	}
	out := h.senders.Get().(*sender)
	out.send(w, r, &x.reply)
	h.senders.Put(out)
}
