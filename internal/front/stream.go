package front

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	eventsType           = "text/event-stream"
	eventStart, eventEnd = "event: message\ndata: ", "\n\n"
	// keepAliveInterval is the longest that a stream stays silent.
	keepAliveInterval = 15 * time.Second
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

func (s stream) keepAlive() error { return s.write(": keep-alive\n\n") }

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
// It is safe for concurrent use, and is kept alive until it is closed.
type lazyStream struct {
	w      http.ResponseWriter
	mu     sync.Mutex
	stream stream
	// keepAlive is nil until the stream opens.
	keepAlive *time.Timer
	closed    bool
}

// send writes a JSON-RPC message. After [http.ErrNotSupported], the stream is not open.
func (l *lazyStream) send(message jsonMessage) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.openLocked(); err != nil {
		return err
	}
	return l.stream.event(data)
}

// open reports whether the stream is open, or could be opened.
func (l *lazyStream) open() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.openLocked() == nil
}

func (l *lazyStream) openLocked() (err error) {
	if l.keepAlive != nil {
		return nil
	}
	if l.stream, err = openStream(l.w); errors.Is(err, http.ErrNotSupported) {
		return err
	}
	l.keepAlive = time.AfterFunc(keepAliveInterval, func() {
		l.exclusively(func() {
			if !l.closed && l.stream.keepAlive() == nil {
				l.keepAlive.Reset(keepAliveInterval)
			}
		})
	})
	return nil // If the client has left, the first write fails.
}

func (l *lazyStream) isOpen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.keepAlive != nil
}

// exclusively lets write use the response, with no keep-alive coming between.
func (l *lazyStream) exclusively(write func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	write()
}

// close ends the keep-alives.
func (l *lazyStream) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.keepAlive != nil {
		l.keepAlive.Stop()
	}
}
