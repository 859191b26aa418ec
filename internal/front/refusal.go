package front

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
)

// A refusal is an HTTP error whose reason is fit for a client.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

// code returns the JSON-RPC error code that goes with the status.
func (r *refusal) code() int {
	if r.status == http.StatusServiceUnavailable {
		return mcp.INTERNAL_ERROR
	}
	return mcp.INVALID_REQUEST
}

// refusalFor returns what a client is told of an error.
func refusalFor(err error) *refusal {
	if own, ok := errors.AsType[*refusal](err); ok {
		return own
	}
	switch {
	case errors.Is(err, serve.ErrUnauthenticated):
		return &refusal{http.StatusUnauthorized, serve.ErrUnauthenticated.Error()}
	case errors.Is(err, throttle.ErrBusy):
		return &refusal{http.StatusServiceUnavailable, "the gateway is busy, and nothing was done: try again in a moment"}
	case errors.Is(err, session.ErrUnknown):
		return &refusal{http.StatusNotFound, session.ErrUnknown.Error()}
	case errors.Is(err, session.ErrNoQuestion):
		return &refusal{http.StatusBadRequest, session.ErrNoQuestion.Error()}
	case errors.Is(err, session.ErrTooOften):
		return &refusal{http.StatusTooManyRequests, session.ErrTooOften.Error()}
	}
	return &refusal{http.StatusServiceUnavailable, serve.ErrUnavailable.Error()}
}

// refuse answers with a JSON-RPC error that belongs to no request ID, so that the
// same refusal is always the same bytes.
func (h *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refused := refusalFor(err)
	switch refused.status {
	case http.StatusUnauthorized:
		var challenge string
		if h.Challenge != nil {
			challenge = h.Challenge(r)
		}
		w.Header().Set("WWW-Authenticate", cmp.Or(challenge, `Bearer realm="mcp"`))
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
		h.logOutage(r.Context(), err)
	}
	h.Telemetry.Refused(r.Context(), refused.status)
	w.Header().Set("Content-Type", "application/json")
	body, _ := json.Marshal(mcp.NewJSONRPCError(mcp.NewRequestId(nil), refused.code(), refused.reason, nil)) // It holds only a string.
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(refused.status)
	_, _ = w.Write(append(body, '\n')) // The client may have left.
}

// logOutage logs the cause of a 503, unless the client is told it.
func (h *handler) logOutage(ctx context.Context, err error) {
	if !errors.Is(err, refusalFor(err)) && !errors.Is(err, throttle.ErrBusy) && ctx.Err() == nil && h.failureLines.Allow() {
		logFailure(ctx, h.Logger, err)
	}
}

// logFailure records what a client is not told, unless the client caused it by leaving.
func logFailure(ctx context.Context, logger *slog.Logger, err error) {
	if ctx.Err() == nil {
		logger.ErrorContext(ctx, "cannot serve an MCP request", "error", err)
	}
}
