// Package duplex presents an MCP server that speaks over one two-way stream, such as a
// process's pipes or HTTP+SSE, as a streamable HTTP server with sessions. So the MCP
// client knows one transport, and one way to lose a server's state: a 404.
//
// A stream lives on the replica that opened it. The others reach it through a [Mailbox].
package duplex

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
)

const sessionHeader = "Mcp-Session-Id"

// A Stream carries JSON-RPC messages to a server and back.
type Stream interface {
	// Send may be called by any goroutine. A message is one line.
	Send(ctx context.Context, message []byte) error
	// Receive returns the server's next message. Any error but a [*TooLargeError] ends the stream.
	Receive(ReserveFunc) ([]byte, error)
	// Close ends the stream, and returns once it holds nothing.
	Close()
}

// A ReserveFunc is told how much of a message is in memory, as that changes. It may wait, and its error stops the reading.
type ReserveFunc func(bytes int) error

// Unbudgeted is a [ReserveFunc] for what is known to be small.
func Unbudgeted(int) error { return nil }

// A Server is what a request is for.
type Server struct {
	Tenant string
	// Identity changes with anything that calls for another stream, such as a secret that
	// it was opened with. A session of another identity is over.
	Identity string
	// Client and Caller are those whom a new stream counts against.
	Client, Caller string
	// Shared has all the sessions of one identity use one stream. Only what the server ties
	// to a request or a subscription then reaches any of them.
	Shared bool
	// Idle is how long a stream may go unused.
	Idle time.Duration
	// Open opens a stream for a new session.
	Open func() (Stream, error)
}

// A request is an HTTP request in a session, in a form that can go to another replica.
type request struct {
	Method, Session, Identity string
	Body                      json.RawMessage `json:",omitempty"`
	// Unsent has the hub only await the answer, since the caller itself sends the message.
	Unsent bool
}

// A feed is the messages that answer a request.
type feed interface {
	// next returns at least one, or io.EOF after the last.
	next(ctx context.Context) ([][]byte, error)
	close()
}

// Do answers a request of the streamable HTTP transport.
func (h *Hub) Do(server Server, req *http.Request) (*http.Response, error) {
	r, err := readRequest(req)
	if err != nil {
		return nil, err
	}
	r.Identity = server.Identity
	if r.Session == "" {
		return h.initialize(server, req, r.Body)
	}
	status, messages, err := h.serve(req.Context(), server.Tenant, r)
	if err != nil {
		return nil, err
	}
	return respond(req, status, messages), nil
}

func readRequest(req *http.Request) (r request, err error) {
	r.Method, r.Session = req.Method, req.Header.Get(sessionHeader)
	if req.Body != nil {
		defer req.Body.Close()
		r.Body, err = io.ReadAll(req.Body)
	}
	return r, err
}

// serve returns the status of a request in a session, and with 200 its messages.
func (h *Hub) serve(ctx context.Context, tenant string, r request) (status int, messages feed, err error) {
	if c := h.find(tenant, connOf(r.Session)); c != nil {
		return c.serve(ctx, r)
	}
	return h.forward(ctx, tenant, r)
}

func (h *Hub) initialize(server Server, req *http.Request, body []byte) (*http.Response, error) {
	m, err := parse(body)
	if err != nil || m.Method != methodInitialize {
		return respond(req, http.StatusBadRequest, nil), nil //nolint:nilerr // The status says so.
	}
	c, err := h.connect(req.Context(), server, m)
	if err != nil {
		return nil, err
	}
	greeting := &exchange{conn: c, queue: [][]byte{with(c.greeting, m.ID, "id")}, err: io.EOF}
	resp := respond(req, http.StatusOK, greeting)
	resp.Header.Set(sessionHeader, c.newSession())
	return resp, nil
}

func respond(req *http.Request, status int, messages feed) *http.Response {
	resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody, Request: req}
	if messages != nil {
		ctx, cancel := context.WithCancel(req.Context())
		context.AfterFunc(ctx, messages.close)
		resp.Header.Set("Content-Type", eventStream)
		resp.Body, resp.ContentLength = &events{ctx: ctx, cancel: cancel, messages: messages}, -1
	}
	return resp
}

// events is a feed as server-sent events.
type events struct {
	ctx      context.Context
	cancel   context.CancelFunc
	messages feed
	unread   [][]byte
	// adopter may be nil.
	adopter source.Adopter
}

// HandOverTo implements [source.HeldBody].
func (e *events) HandOverTo(a source.Adopter) { e.adopter = a }

func (e *events) Read(p []byte) (int, error) {
	if len(e.unread) == 0 {
		messages, err := e.messages.next(e.ctx)
		if err != nil {
			return 0, err
		}
		if local, ok := e.messages.(*exchange); ok && e.adopter != nil {
			if hold := local.takeHold(); hold != nil {
				e.adopter.Adopt(hold)
			}
		}
		for _, m := range messages {
			e.unread = append(e.unread, []byte("data: "), m, []byte("\n\n"))
		}
	}
	n := copy(p, e.unread[0])
	if e.unread[0] = e.unread[0][n:]; len(e.unread[0]) == 0 {
		e.unread = e.unread[1:]
	}
	return n, nil
}

func (e *events) Close() error {
	e.cancel()
	return nil
}

var errEnded = errors.New("the server stopped before it answered")
