package rig

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Server is an HTTP server on loopback.
type Server struct {
	URL string
	// streaming is closed when the first stream of events opens.
	streaming chan struct{}
}

// Serve serves a handler until the test ends.
func Serve(t testing.TB, handler http.Handler) *Server {
	s := &Server{streaming: make(chan struct{})}
	opened := sync.OnceFunc(func() { close(s.streaming) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(streamSpy{w, opened}, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections() // Or Close waits for open streams.
		server.Close()
	})
	s.URL = server.URL
	return s
}

// AwaitStream returns once the server has opened a stream of events. Most clients
// open theirs in the background, and cannot hear of a change made before that.
func (s *Server) AwaitStream(t testing.TB) {
	t.Helper()
	select {
	case <-s.streaming:
	case <-time.After(Patience):
		require.FailNow(t, "no client opened a stream of events")
	}
}

type streamSpy struct {
	http.ResponseWriter
	opened func()
}

func (w streamSpy) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w streamSpy) Flush() {
	w.ResponseWriter.(http.Flusher).Flush()
	if strings.HasPrefix(w.Header().Get("Content-Type"), "text/event-stream") {
		w.opened()
	}
}
