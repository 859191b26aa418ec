package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
)

const (
	// minRetry is the shortest pause before a stream is taken up again.
	minRetry = 100 * time.Millisecond
	// maxResumptions is how often that is done for one request, and maxFailures how
	// often in a row it may fail.
	maxResumptions = 1000
	maxFailures    = 3
)

// Once a request is under way, the failure of another exchange is reported as
// one of these. Its own error, such as a refused connection, would suggest that
// the request never arrived.
var (
	errCutShort   = errors.New("the stream of events ended before the answer")
	errUnanswered = errors.New("the server asked something and did not take the answer")
)

// await reads server-sent events up to the answer to a request. If the stream ends or
// breaks before that, and has given an event ID, the rest is asked for.
func (c conn) await(ctx context.Context, body io.Reader, id json.RawMessage) (*message, error) {
	var point resumePoint
	answer, err := c.read(ctx, body, id, &point)
	for resumed, failures := 0, 0; answer == nil && err == nil; resumed++ {
		if point.event == "" || c.Version == stateless || resumed == maxResumptions || failures == maxFailures {
			return nil, cmp.Or(ctx.Err(), errCutShort)
		}
		if err := delay.For(ctx, max(point.retry, minRetry<<failures)); err != nil {
			return nil, err
		}
		resp, errOpen := c.openStream(ctx, point)
		if failures++; errOpen == nil {
			failures = 0
			answer, err = c.read(ctx, resp.Body, id, &point)
			_ = resp.Body.Close()
		} else if !passing(errOpen) {
			failures = maxFailures
		}
	}
	return answer, err
}

// openStream asks for the session's own stream, or for the rest of any other.
func (c conn) openStream(ctx context.Context, from resumePoint) (*http.Response, error) {
	header := http.Header{}
	if from.event != "" {
		header.Set("Last-Event-Id", from.event)
	}
	resp, err := c.send(ctx, http.MethodGet, nil, header)
	if err != nil || resp.StatusCode == http.StatusOK && isEventStream(resp) {
		return resp, err
	}
	defer resp.Body.Close()
	return nil, c.refusal(http.MethodGet, resp)
}

// passing reports whether a stream that could not be opened is worth asking for again.
// With 409, the server takes the last one to be open still.
func passing(err error) bool {
	status := statusOf(err)
	return status == 0 && codeOf(err) == 0 || status == http.StatusConflict || source.BadStatus(status).Retryable
}

// read returns nil if the stream ends or breaks without the answer.
func (c conn) read(ctx context.Context, body io.Reader, id json.RawMessage, point *resumePoint) (*message, error) {
	if held, ok := body.(source.HeldBody); ok {
		adopter, _ := c.Memory.(source.Adopter)
		held.HandOverTo(adopter)
	}
	for data, err := range events(c.reserving(ctx, breakable{body}), math.MaxInt, point) { // Server.Do sets the limit.
		if err != nil {
			return nil, err
		}
		if answer, err := c.receive(ctx, data, id); answer != nil || err != nil {
			return answer, err
		}
	}
	return nil, nil
}

// A breakable is a body that simply ends if its connection breaks.
type breakable struct{ body io.Reader }

func (b breakable) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge {
		err = io.EOF
	}
	return n, err
}

// receive returns the answer to the request if that is in data, and relays the server's own messages.
func (c conn) receive(ctx context.Context, data []byte, id json.RawMessage) (*message, error) {
	batch, err := messages(data)
	if err != nil {
		return nil, err
	}
	var answer *message
	for _, m := range batch {
		switch {
		case m.Method == "":
			if bytes.Equal(m.ID, id) || !m.hasID() && m.Error != nil {
				answer = &m
			}
		case c.relay != nil && c.relay.take(m):
		case m.hasID():
			if c.notify(ctx, ownReply(m)) != nil {
				return nil, cmp.Or(ctx.Err(), errUnanswered)
			}
		}
	}
	return answer, nil
}

// messages reads one message or, as 2025-03-26 allows, a batch.
func messages(data []byte) ([]message, error) {
	batch := make([]message, 1)
	var into any = &batch[0]
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		into = &batch
	}
	if json.Unmarshal(data, into) != nil {
		return nil, errNotMCP
	}
	return batch, nil
}

func (m message) hasID() bool { return m.ID != nil && string(m.ID) != "null" }

// ownReply answers a server's request that does not go to a client.
func ownReply(request message) message {
	if request.Method == "ping" {
		return message{ID: request.ID, Result: json.RawMessage(`{}`)}
	}
	return message{ID: request.ID, Error: &RPCError{Code: methodNotFound, Message: "No client can take this request now."}}
}
