package correlation

import (
	"context"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
)

const maxIDBytes = 256

// IDs are the identifiers of one call.
type IDs struct {
	// Execution is the ID that the gateway gave the call.
	Execution string
	// Caller is the caller's own ID for it, if it sent one.
	Caller string
}

// CallerID returns a caller's correlation ID without the space around it. It
// returns "" for one that is over 256 bytes, is not UTF-8, or cannot be sent as
// a header value: a shortened or repaired ID would match nothing.
func CallerID(value string) string {
	value = strings.Trim(value, " \t")
	if len(value) > maxIDBytes || !httpguts.ValidHeaderFieldValue(value) || !utf8.ValidString(value) {
		return ""
	}
	return value
}

// FromRequest returns the [CallerID] in an inbound request's X-Correlation-Id.
func FromRequest(r *http.Request) string {
	return CallerID(r.Header.Get(defaultHeader))
}

type contextKey struct{}

// NewContext returns a context that carries ids.
func NewContext(ctx context.Context, ids IDs) context.Context {
	return context.WithValue(ctx, contextKey{}, ids)
}

// FromContext returns the IDs that ctx carries, or the zero value.
func FromContext(ctx context.Context) IDs {
	ids, _ := ctx.Value(contextKey{}).(IDs)
	return ids
}
