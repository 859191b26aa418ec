package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"
)

const (
	// minRetry is the shortest pause before a stream is taken up again.
	minRetry = 100 * time.Millisecond
	// maxResumptions is how often that is done for one request.
	maxResumptions = 1000
)

// Once a request is under way, the failure of another exchange is reported as
// one of these. Its own error, such as a refused connection, would suggest that
// the request never arrived.
var (
	errCutShort   = errors.New("the stream of events ended before the answer")
	errUnanswered = errors.New("the server asked something and did not take the answer")
)

// A resumePoint is what a stream has said about taking it up again.
type resumePoint struct {
	event string
	retry time.Duration
}

// await reads server-sent events up to the answer to a request. A server may end
// the stream early and have the client come back for the rest.
func (c conn) await(ctx context.Context, body io.Reader, id json.RawMessage) (*message, error) {
	var point resumePoint
	answer, err := c.events(ctx, body, id, &point)
	for resumed := 0; answer == nil && err == nil; resumed++ {
		if point.event == "" || c.version == stateless || resumed == maxResumptions {
			return nil, errCutShort
		}
		answer, err = c.resume(ctx, id, &point)
	}
	return answer, err
}

func (c conn) resume(ctx context.Context, id json.RawMessage, point *resumePoint) (*message, error) {
	select {
	case <-time.After(max(point.retry, minRetry)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	resp, err := c.send(ctx, http.MethodGet, nil, http.Header{"Last-Event-Id": {point.event}})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), errCutShort)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errCutShort
	}
	return c.events(ctx, c.reserving(ctx, resp.Body), id, point)
}

// events returns nil if the stream ends without the answer.
func (c conn) events(ctx context.Context, body io.Reader, id json.RawMessage, point *resumePoint) (*message, error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, math.MaxInt) // Server.Do sets the limit.
	var data []byte
	name, event := "", point.event
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			data = append(append(data, value...), '\n')
		case "event":
			name = string(value)
		case "id":
			event = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				point.retry = time.Duration(ms) * time.Millisecond
			}
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		if (name == "" || name == "message") && len(bytes.TrimSpace(data)) > 0 {
			if answer, err := c.receive(ctx, data, id); answer != nil || err != nil {
				return answer, err
			}
		}
		data, name, point.event = nil, "", event
	}
	return nil, lines.Err()
}

// receive takes one message or, as 2025-03-26 allows, a batch. It returns the
// answer to the request if that is there, and replies to the server's own requests.
func (c conn) receive(ctx context.Context, data []byte, id json.RawMessage) (*message, error) {
	batch := make([]message, 1)
	var into any = &batch[0]
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		into = &batch
	}
	if json.Unmarshal(data, into) != nil {
		return nil, errNotMCP
	}
	for _, m := range batch {
		anonymous := m.ID == nil || string(m.ID) == "null"
		switch {
		case m.Method == "" && (bytes.Equal(m.ID, id) || anonymous && m.Error != nil):
			return &m, nil //nolint:nilerr // A JSON-RPC error is an answer too.
		case m.Method != "" && !anonymous:
			if c.notify(ctx, replyTo(m)) != nil {
				return nil, cmp.Or(ctx.Err(), errUnanswered)
			}
		}
	}
	return nil, nil
}

func replyTo(request message) message {
	if request.Method == "ping" {
		return message{ID: request.ID, Result: json.RawMessage(`{}`)}
	}
	return message{ID: request.ID, Error: &RPCError{Code: methodNotFound, Message: "This client only lists and calls tools."}}
}
