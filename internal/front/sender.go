package front

import (
	"bufio"
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve"
)

// A sender writes one reply after another, through a buffer of writeBytes:
// net/http's own is 4 KB, a system call for every other tool in a list. A reply
// that fits goes in one write. A longer one is never held whole.
type sender struct {
	buffer *bufio.Writer
	w      http.ResponseWriter
	status int // Until it has been sent.
	// setsDeadlines gives up on a client that has stopped reading, who could
	// otherwise keep any number of replies in memory.
	setsDeadlines bool
	// oneLine turns line breaks, which JSON has only between tokens, into spaces.
	oneLine bool
}

func newSender() any { return &sender{buffer: bufio.NewWriterSize(nil, writeBytes)} }

func (s *sender) send(w http.ResponseWriter, r *http.Request, reply *reply) {
	s.w = w
	s.buffer.Reset(s)
	if reply.isEvent {
		s.sendEvent(reply)
	} else {
		s.sendResponse(r, reply)
	}
	*s = sender{buffer: s.buffer}
}

func (s *sender) sendResponse(r *http.Request, reply *reply) {
	// A server's own WriteTimeout is left in force.
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	s.status, s.setsDeadlines = reply.status, server == nil || server.WriteTimeout <= 0
	if reply.header == nil {
		s.w.Header()["Content-Type"] = onlyJSON
	}
	maps.Copy(s.w.Header(), reply.header)
	reply.encode(serve.Encoder{Writer: s.buffer}, s.declare)
	s.declare(0)
	s.buffer.Flush() // The client may have left.
}

// sendEvent ends a stream, which has lifted the server's WriteTimeout.
func (s *sender) sendEvent(reply *reply) {
	if reply.isEmpty() {
		return
	}
	e := serve.Encoder{Writer: s.buffer}
	s.setsDeadlines = true
	e.Syntax(eventStart)
	e.Flush()
	s.oneLine = true
	reply.encode(e, s.declare)
	e.Flush()
	s.oneLine = false
	e.Syntax(eventEnd)
	e.Flush() // The client may have left.
}

// declare sends the header with the reply's length, given how much is still to be
// written, unless the reply has begun to go out.
func (s *sender) declare(remaining int) {
	if s.status != 0 {
		s.w.Header().Set("Content-Length", strconv.Itoa(s.buffer.Buffered()+remaining))
		s.begin()
	}
}

func (s *sender) begin() {
	if s.status != 0 {
		s.w.WriteHeader(s.status)
		s.status = 0
	}
}

// Write empties the buffer, and gives each step a deadline. net/http lifts the last after the response.
func (s *sender) Write(p []byte) (int, error) {
	s.begin()
	for piece := range slices.Chunk(p, writeBytes) {
		if s.setsDeadlines {
			_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(stepTimeout)) // A writer that has no deadlines does without.
		}
		if s.oneLine {
			piece = bytes.ReplaceAll(bytes.ReplaceAll(piece, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
		}
		if _, err := s.w.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
