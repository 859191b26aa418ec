package mcpfront

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxBodyBytes      = 4 << 20
	correlationHeader = "X-Correlation-Id"
)

// HandlerOptions configures [NewHandler].
type HandlerOptions struct {
	// Open authenticates the request and opens its view; toolset is "" on the
	// tenant-wide endpoint. A stream calls it again, with the same request, for as
	// long as it lasts. The request's body has been read.
	Open func(r *http.Request, tenant, toolset string) (View, error)
	// AllowedOrigins are the other origins whose pages may call, such as
	// "https://app.example"; "*" is any. The endpoint's own origin always may.
	AllowedOrigins []string
	// AllowedHosts are the names, other than loopback ones, that a request may carry
	// when it arrives on a loopback address, as it does from a proxy on the same
	// machine. A name without a port matches every port; "*" is any name.
	AllowedHosts []string
	// Logger gets the failures that clients are not shown. It defaults to [slog.Default].
	Logger *slog.Logger
}

type handler struct {
	open     func(r *http.Request, tenant, toolset string) (View, error)
	guard    guard
	protocol *protocol
	logger   *slog.Logger
	writers  sync.Pool // of *bufio.Writer
}

// NewHandler serves MCP's Streamable HTTP transport at {tenant} and
// {tenant}/{toolset}. It can be mounted on a subtree of an [http.ServeMux], behind
// [http.StripPrefix], or on patterns with those two wildcards. It keeps nothing
// between requests.
func NewHandler(opts HandlerOptions) http.Handler {
	logger := cmp.Or(opts.Logger, slog.Default())
	return &handler{
		open:     opts.Open,
		guard:    newGuard(opts.AllowedOrigins, opts.AllowedHosts),
		protocol: newProtocol(logger),
		logger:   logger,
		writers:  sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }},
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if !h.guard.admit(w, r) {
		return
	}
	tenant, toolset, ok := route(r)
	if !ok {
		refuse(w, http.StatusNotFound, "not an MCP endpoint: the path must end in /{tenant} or /{tenant}/{toolset}")
		return
	}
	// The body comes first, or a slow sender could keep a view from before a
	// revocation and use it afterwards.
	body, ok := readBody(w, r)
	if !ok {
		return
	}
	view, err := h.open(r, tenant, toolset)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	watch := &watch{
		view:   view,
		reopen: func() (View, error) { return h.open(r, tenant, toolset) },
		logger: h.logger,
	}

	switch r.Method {
	case http.MethodPost:
		h.post(w, r, body, watch)
	case http.MethodGet:
		h.get(w, r, watch)
	default:
		w.Header().Set("Allow", "GET, POST")
		refuse(w, http.StatusMethodNotAllowed, "this endpoint keeps no sessions, and takes only GET and POST")
	}
}

func (h *handler) post(w http.ResponseWriter, r *http.Request, body []byte, watch *watch) {
	msg := scanMessage(body)
	if msg.batch {
		refuse(w, http.StatusBadRequest, "JSON-RPC batches are not supported: send each message in a request of its own")
		return
	}
	x := h.protocol.exchange(r, msg, watch.view)
	switch {
	case x.failure != nil:
		h.fail(w, r, x.failure)
	case x.subscription != nil:
		serveSubscription(w, r, watch, *x.subscription, x.reply.body)
	default:
		h.send(w, x)
	}
}

func (h *handler) get(w http.ResponseWriter, r *http.Request, watch *watch) {
	version := r.Header.Get(mcp.HeaderProtocolVersion)
	if version == "" || mcp.IsValidProtocolVersion(version) && !mcp.IsModernProtocol(version) {
		serveLegacyStream(w, r, watch)
		return
	}
	// No other version has this stream, and mcp-go knows how each says so.
	h.send(w, h.protocol.exchange(r, message{}, watch.view))
}

func (h *handler) send(w http.ResponseWriter, x *exchange) {
	// net/http's own buffer is 4 KB: a system call for every other tool in a list.
	buffered := h.writers.Get().(*bufio.Writer)
	buffered.Reset(w)
	x.reply.writeTo(w, buffered)
	buffered.Reset(nil)
	h.writers.Put(buffered)
}

// fail answers for a view that could not be opened or used.
func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, ErrUnauthenticated) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mcp"`)
		refuse(w, http.StatusUnauthorized, ErrUnauthenticated.Error())
		return
	}
	logFailure(r.Context(), h.logger, err)
	w.Header().Set("Retry-After", "1")
	refuse(w, http.StatusServiceUnavailable, ErrUnavailable.Error())
}

// logFailure records what a client is not told, unless the client caused it by leaving.
func logFailure(ctx context.Context, logger *slog.Logger, err error) {
	if ctx.Err() == nil {
		logger.ErrorContext(ctx, "cannot serve an MCP request", "error", err)
	}
}

func readBody(w http.ResponseWriter, r *http.Request) (body []byte, ok bool) {
	if r.Method != http.MethodPost || r.Body == nil {
		return nil, true
	}
	var err error = &http.MaxBytesError{Limit: maxBodyBytes}
	if r.ContentLength <= maxBodyBytes {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	}
	if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request body is over the limit of %d bytes", tooLarge.Limit))
	} else if err != nil {
		refuse(w, http.StatusBadRequest, "the request body could not be read")
	}
	return body, err == nil
}

// refuse answers with a JSON-RPC error that belongs to no request ID, so that the
// same refusal is always the same bytes.
func refuse(w http.ResponseWriter, status int, reason string) {
	code := mcp.INVALID_REQUEST
	if status >= http.StatusInternalServerError {
		code = mcp.INTERNAL_ERROR
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(mcp.NewJSONRPCError(mcp.NewRequestId(nil), code, reason, nil)) // The client may have left.
}
