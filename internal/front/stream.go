package front

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
)

const (
	eventsType           = "text/event-stream"
	eventStart, eventEnd = "event: message\ndata: ", "\n\n"
)

// A stream is a response of server-sent events.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

// openStream starts the response. After [http.ErrNotSupported], nothing has been sent.
func openStream(w http.ResponseWriter) (stream, error) {
	s := stream{w, http.NewResponseController(w)}
	w.Header().Set("Content-Type", eventsType)
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds events back.
	return s, s.promptly(s.control.Flush)
}

// subscribe serves subscriptions/listen, which the response closing ends, or else the
// GET stream of the versions before 2026-07-28. Every failure just ends the stream.
func (s stream) subscribe(ctx context.Context, w *serve.Watch, sub subscription, closing []byte) {
	if sub.id == nil {
		_ = sub.follow(ctx, w, s.notify)
		return
	}
	ack := sub.notification(mcp.MethodNotificationSubscriptionsAcknowledged)
	ack.Params.AdditionalFields = map[string]any{"notifications": sub.filter}
	if s.notify(ack) == nil && !sub.filter.IsEmpty() {
		_ = sub.follow(ctx, w, s.notify)
	}
	_ = s.event(bytes.TrimSpace(closing))
}

func (s stream) keepAlive() error { return s.write(": keep-alive\n\n") }

func (s stream) notify(n mcp.JSONRPCNotification) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return s.event(data)
}

func (s stream) event(data []byte) error {
	return s.write(eventStart + string(data) + eventEnd)
}

func (s stream) write(text string) error {
	return s.promptly(func() error {
		if _, err := fmt.Fprint(s.w, text); err != nil {
			return err
		}
		return s.control.Flush()
	})
}

// promptly gives send a deadline, and leaves none behind: the server's WriteTimeout
// is not meant for streams. A writer that has no deadlines does without.
func (s stream) promptly(send func() error) error {
	_ = s.control.SetWriteDeadline(time.Now().Add(stepTimeout))
	defer func() { _ = s.control.SetWriteDeadline(time.Time{}) }()
	return send()
}

func acceptsEvents(header http.Header) bool {
	return strings.Contains(strings.ToLower(strings.Join(header.Values("Accept"), ",")), eventsType)
}

// A lazyStream opens at a call's first event, so a call that has none gets plain JSON.
type lazyStream struct {
	w      http.ResponseWriter
	stream stream
	open   bool
}

func (l *lazyStream) notify(method string, params map[string]any) {
	if !l.open {
		var err error
		if l.stream, err = openStream(l.w); errors.Is(err, http.ErrNotSupported) {
			return
		}
		l.open = true
	}
	n := mcp.Notification{Method: method, Params: mcp.NotificationParams{AdditionalFields: params}}
	_ = l.stream.notify(mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: n}) // The client may have left.
}
