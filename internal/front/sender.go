package front

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// quoteStep is how much text is quoted at a time. It can grow sixfold.
const quoteStep = 8 << 10

// A sender writes one reply after another, through a buffer of about writeStep
// bytes: net/http's own is 4 KB, a system call for every other tool in a list. A
// reply that fits goes in one write. A longer one is never held whole.
type sender struct {
	w      http.ResponseWriter
	status int // Until it has been sent.
	buffer []byte
	// impatient gives up on a client that has stopped reading, who could otherwise
	// keep any number of replies in memory.
	impatient bool
	// err means that the client has left, or been given up on.
	err error
}

func (s *sender) send(w http.ResponseWriter, r *http.Request, reply *reply) {
	// A server's own WriteTimeout is left in force.
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	s.w, s.status, s.impatient = w, reply.status, server == nil || server.WriteTimeout <= 0
	if reply.header == nil {
		w.Header().Set("Content-Type", jsonType)
	}
	maps.Copy(w.Header(), reply.header)

	reply.writeBody(s)
	s.declare(len(s.buffer))
	s.flush()
	*s = sender{buffer: s.buffer}
}

// declare gives the length of the whole reply, unless that has begun to go out.
func (s *sender) declare(length int) {
	if s.status != 0 {
		s.w.Header().Set("Content-Length", strconv.Itoa(length))
		s.begin()
	}
}

func (s *sender) begin() {
	if s.status != 0 {
		s.w.WriteHeader(s.status)
		s.status = 0
	}
}

// punctuate writes a few bytes.
func (s *sender) punctuate(syntax string) { s.buffer = append(s.buffer, syntax...) }

// write copies only what is small.
func (s *sender) write(p []byte) {
	if len(s.buffer)+len(p) > writeStep {
		s.flush()
	}
	if len(p) > writeStep {
		s.transmit(p)
	} else {
		s.buffer = append(s.buffer, p...)
	}
}

// quote writes text as a JSON string.
func (s *sender) quote(text []byte) {
	s.punctuate(`"`)
	for len(text) > 0 && s.err == nil {
		end := min(quoteStep, len(text)) // Or just after, where a character ends.
		for limit := end + utf8.UTFMax - 1; end < min(limit, len(text)) && !utf8.RuneStart(text[end]); {
			end++
		}
		if len(s.buffer)+2*end > writeStep {
			s.flush()
		}
		opening := len(s.buffer)
		quoted, _ := jsontext.AppendQuote(s.buffer, text[:end]) // The only error is invalid UTF-8, which has been replaced.
		// A piece goes without its own quotation marks.
		s.buffer, text = slices.Delete(quoted[:len(quoted)-1], opening, opening+1), text[end:]
	}
	s.punctuate(`"`)
}

func (s *sender) flush() {
	s.begin()
	s.transmit(s.buffer)
	s.buffer = s.buffer[:0]
}

// transmit gives each step a deadline. net/http lifts the last after the response.
func (s *sender) transmit(p []byte) {
	for step := range slices.Chunk(p, writeStep) {
		if s.err != nil {
			return
		}
		if s.impatient {
			_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // A writer that has no deadlines does without.
		}
		_, s.err = s.w.Write(step)
	}
}
