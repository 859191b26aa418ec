package transports_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An oldServer speaks only HTTP+SSE, behind a balancer that pins a stream by a cookie.
type oldServer struct {
	*httptest.Server
	mu sync.Mutex
	// token is that of the last message.
	token   string
	streams atomic.Int64
}

func newOldServer(t *testing.T) *oldServer {
	s := &oldServer{}
	sse := server.NewSSEServer(newServer(), server.WithUseFullURLForMessageEndpoint(false))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, unpinned := r.Cookie("pin"); {
		case r.Method == http.MethodGet:
			s.streams.Add(1)
			http.SetCookie(w, &http.Cookie{Name: "pin", Value: "a"})
		case r.URL.Path == "/message" && unpinned != nil:
			http.NotFound(w, r)
			return
		default:
			s.mu.Lock()
			s.token = r.Header.Get("Authorization")
			s.mu.Unlock()
		}
		sse.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *oldServer) lastToken() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.token
}

func TestAServerThatSpeaksOnlyHTTPAndSSEIsImportedAndCalledFromAnyReplica(t *testing.T) {
	t.Parallel()
	s := newOldServer(t)
	d := newDesk(t).publish(mapping.Target{Name: "desk", URL: s.URL + "/sse"}, mapping.AuthProfile{Type: mapping.Bearer, Secret: "desk"})
	assert.Equal(t, 1, count(d.Client).Count)
	streams := s.streams.Load()

	d.secret.Store("second-words")
	assert.Equal(t, 2, count(fixture.NewReplica(t, d.options).Connect(d.Secret)).Count)
	assert.Equal(t, "Bearer second-words", s.lastToken(), "each call has its own credential")
	assert.Equal(t, streams, s.streams.Load())
}

func TestAStreamThatIsCutIsALossThatTheModelIsToldOf(t *testing.T) {
	t.Parallel()
	s := newOldServer(t)
	d := newDesk(t).publish(mapping.Target{Name: "desk", URL: s.URL + "/sse"}, mapping.AuthProfile{})
	count(d.Client)
	other := fixture.NewReplica(t, d.options).Connect(d.Secret)
	require.NoError(t, d.Close(t.Context()))
	isToldOfLoss(other)
	count(other)
}

func TestAnEndpointAtAnotherOriginIsSentNothing(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	t.Cleanup(elsewhere.Close)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, ": hello\n\nevent: endpoint\ndata: %s/message\n\n", elsewhere.URL)
	}))
	t.Cleanup(s.Close)

	_, err := newDesk(t).DiscoverAt(t.Context(), fixture.Platform, fixture.Tenant, mapping.Target{Name: "desk", URL: s.URL}, nil)
	require.ErrorContains(t, err, "at another address")
	assert.False(t, reached.Load())
}
