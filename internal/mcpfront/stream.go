package mcpfront

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// streamWriteTimeout is how long a client that has stopped reading keeps its stream.
const streamWriteTimeout = 30 * time.Second

// serveLegacyStream serves the GET stream of the versions before 2026-07-28.
func serveLegacyStream(w http.ResponseWriter, r *http.Request, watch *watch) {
	stream, ok := openStream(w, watch)
	if ok {
		_ = watch.run(r.Context(), legacySubscription(), stream.notify) // Every reason just ends the stream.
	}
}

// serveSubscription serves subscriptions/listen; closing is the response that ends it.
func serveSubscription(w http.ResponseWriter, r *http.Request, watch *watch, sub subscription, closing []byte) {
	stream, ok := openStream(w, watch)
	if !ok {
		return
	}
	ack := sub.notification(mcp.MethodNotificationSubscriptionsAcknowledged)
	ack.Params.AdditionalFields = map[string]any{"notifications": sub.filter}
	if stream.notify(ack) == nil && !sub.filter.IsEmpty() {
		_ = watch.run(r.Context(), sub, stream.notify) // Every reason just ends the stream.
	}
	_ = stream.event(bytes.TrimSpace(closing)) // The client may have left.
}

// A stream is a response of server-sent events.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

// openStream starts the response, and has watch keep it alive.
func openStream(w http.ResponseWriter, watch *watch) (stream, bool) {
	s := stream{w, http.NewResponseController(w)}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds events back.
	err := s.control.Flush()
	if errors.Is(err, http.ErrNotSupported) {
		watch.logger.Error("cannot stream MCP notifications: a middleware's ResponseWriter has neither Flush nor Unwrap")
		refuse(w, http.StatusMethodNotAllowed, "this server cannot stream notifications")
	}
	_ = s.control.SetWriteDeadline(time.Time{}) // The server's WriteTimeout is not meant for streams.
	watch.keepAlive = func() error { return s.write(": keep-alive\n\n") }
	return s, err == nil
}

func (s stream) notify(n mcp.JSONRPCNotification) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return s.event(data)
}

func (s stream) event(data []byte) error {
	return s.write("event: message\ndata: " + string(data) + "\n\n")
}

func (s stream) write(text string) error {
	// A writer that has no deadlines does without.
	_ = s.control.SetWriteDeadline(time.Now().Add(streamWriteTimeout))
	defer func() { _ = s.control.SetWriteDeadline(time.Time{}) }()
	if _, err := fmt.Fprint(s.w, text); err != nil {
		return err
	}
	return s.control.Flush()
}
