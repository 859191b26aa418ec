package front

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
)

// A stream is a response of server-sent events.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

// openStream starts the response. After [http.ErrNotSupported], nothing has been sent.
func openStream(w http.ResponseWriter) (stream, error) {
	s := stream{w, http.NewResponseController(w)}
	w.Header().Set("Content-Type", "text/event-stream")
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
	return s.write("event: message\ndata: " + string(data) + "\n\n")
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
	_ = s.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	defer func() { _ = s.control.SetWriteDeadline(time.Time{}) }()
	return send()
}
