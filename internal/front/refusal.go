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

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
)

// A refusal is an HTTP error whose reason is fit for a client.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

// refusalFor returns what a client is told of an error.
func refusalFor(err error) *refusal {
	if own, ok := errors.AsType[*refusal](err); ok {
		return own
	}
	if errors.Is(err, serve.ErrUnauthenticated) {
		return &refusal{http.StatusUnauthorized, serve.ErrUnauthenticated.Error()}
	}
	if errors.Is(err, throttle.ErrBusy) {
		return &refusal{http.StatusServiceUnavailable, "the gateway is busy, and nothing was done: try again in a moment"}
	}
	return &refusal{http.StatusServiceUnavailable, serve.ErrUnavailable.Error()}
}

// refuse answers with a JSON-RPC error that belongs to no request ID, so that the
// same refusal is always the same bytes.
func (h *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refused, code := refusalFor(err), mcp.INVALID_REQUEST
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
		code = mcp.INTERNAL_ERROR
		if !errors.Is(err, refused) && !errors.Is(err, throttle.ErrBusy) && r.Context().Err() == nil && h.failureLines.Allow() {
			logFailure(r.Context(), h.Logger, err)
		}
	}
	h.Telemetry.Refused(r.Context(), refused.status)
	w.Header().Set("Content-Type", "application/json")
	body, _ := json.Marshal(mcp.NewJSONRPCError(mcp.NewRequestId(nil), code, refused.reason, nil)) // It holds only a string.
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(refused.status)
	_, _ = w.Write(append(body, '\n')) // The client may have left.
}

// logFailure records what a client is not told, unless the client caused it by leaving.
func logFailure(ctx context.Context, logger *slog.Logger, err error) {
	if ctx.Err() == nil {
		logger.ErrorContext(ctx, "cannot serve an MCP request", "error", err)
	}
}
