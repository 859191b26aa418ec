package front

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve"
)

const (
	defaultMaxRequestBytes = 4 << 20
	defaultMaxStreams      = 10_000
	// smallBodyBytes is the most that is held for a sender who is not yet
	// authenticated, or for the life of a stream.
	smallBodyBytes = 16 << 10
	// maxDecodedValues is how many values a message may have outside a call's arguments. mcp-go
	// decodes them into maps, which take up to a hundred times the size of the text.
	maxDecodedValues = 10_000
	// A client may take stepTimeout to read an event of a stream, or to send or read stepBytes of a body.
	stepTimeout = 30 * time.Second
	stepBytes   = 64 << 10
	// writeBytes is a little less, so that a write is one packet to the kernel and not two.
	writeBytes = 63 << 10
)

func tooLarge(what string, limit int64) error {
	return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("%s is over the limit of %d bytes", what, limit)}
}

// streamSlots shares out the streams that may be open. A client application gets
// another only while it holds fewer than remain free. So it can use half when it is
// alone, and many busy ones leave room for one more.
type streamSlots struct {
	mu   sync.Mutex
	free int
	held map[serve.Caller]int
}

func (s *streamSlots) take(c serve.Caller) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch held := s.held[c]; {
	case s.free <= 0:
		return &refusal{http.StatusServiceUnavailable, "the server is at its limit of open streams: try again later"}
	case held >= s.free:
		return &refusal{http.StatusTooManyRequests, fmt.Sprintf("this client has its share of open streams (%d): close one first", held)}
	}
	s.free--
	s.held[c]++
	return nil
}

func (s *streamSlots) release(c serve.Caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if s.held[c]--; s.held[c] == 0 {
		delete(s.held, c)
	}
}
