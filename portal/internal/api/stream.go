package api

import (
	"io"
	"net/http"
	"time"
)

const (
	ndjsonType = "application/x-ndjson"
	// writeTimeout is how long a client may take to read the next part of a stream.
	writeTimeout = time.Minute
)

// An ndjson is an answer that is written as it is made.
type ndjson func(io.Writer) error

// A brokenOff is the error of an answer that had begun, when it is too late for a problem.
type brokenOff struct{ error }

func (e brokenOff) Unwrap() error { return e.error }

func (write ndjson) send(w http.ResponseWriter) error {
	s := &stream{w: w}
	err := write(s)
	if err != nil && s.begun {
		return brokenOff{err}
	}
	return err
}

// A stream outlasts the server's write timeout, for as long as its client keeps reading.
type stream struct {
	w     http.ResponseWriter
	begun bool
}

func (s *stream) Write(p []byte) (int, error) {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", ndjsonType)
	}
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // Not every writer has one.
	return s.w.Write(p)
}
