package front

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	// writeTimeout is how long a client may take to read an event of a stream, or
	// writeStep bytes of a reply.
	writeTimeout = 30 * time.Second
	writeStep    = 64 << 10
)

func tooLarge(what string, limit int64) error {
	return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("%s is over the limit of %d bytes", what, limit)}
}

// readBody reads a POST's body. Before it reads more than smallBodyBytes, it asks authenticate.
func readBody(w http.ResponseWriter, r *http.Request, limit int64, authenticate func() error) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	if r.ContentLength > limit {
		return nil, tooLarge("the request body", limit)
	}
	source := http.MaxBytesReader(w, r.Body, limit)
	var body []byte
	var err error
	large := r.ContentLength > smallBodyBytes
	if !large {
		body, err = io.ReadAll(io.LimitReader(source, smallBodyBytes+1))
		large = len(body) > smallBodyBytes
	}
	if large && err == nil {
		if err := authenticate(); err != nil {
			return nil, err
		}
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), source))
	}
	if over, is := errors.AsType[*http.MaxBytesError](err); is {
		return nil, tooLarge("the request body", over.Limit)
	} else if err != nil {
		return nil, &refusal{http.StatusBadRequest, "the request body could not be read"}
	}
	return body, nil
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
