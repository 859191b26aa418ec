package duplex

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/delay"
)

const (
	// handshakeTimeout bounds the start of a shared server, which no one caller's timeout does.
	handshakeTimeout = 2 * time.Minute
	// maxOwnMessages is how many of the hub's own replies and cancellations may wait to be sent.
	maxOwnMessages = 256

	stateless = "2026-07-28"
	discover  = `{"jsonrpc":"2.0","id":"discover","method":"server/discover","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"` + stateless +
		`","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"mcpgov","version":"1"}}}}`
)

// A conn is one stream, and the requests that are under way on it.
type conn struct {
	owner
	hub        *Hub
	id, tenant string
	shared     bool
	idle       time.Duration
	// payer is the client in whose share of memory messages are read. A shared stream has a share of no client's.
	payer string
	// ctx ends with the conn, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc
	own    chan []byte

	// ready is closed once there is a stream, and its answer to the handshake.
	ready    chan struct{}
	stream   Stream
	greeting []byte

	exchanges []*exchange
	requests  int
	used      time.Time
	// called reports that a session has made a call, and retired that none may make another.
	called, retired bool
	// early is a request for roots that came before any call.
	early []byte
	// subscriptions are the resources that the sessions of a shared stream follow.
	subscriptions map[subscription]bool
}

type subscription struct{ session, uri string }

func newConn(h *Hub, server Server, who owner) *conn {
	c := &conn{
		owner: who, hub: h, id: rand.Text(), tenant: server.Tenant, shared: server.Shared, idle: server.Idle, used: time.Now(),
		own: make(chan []byte, maxOwnMessages), ready: make(chan struct{}), subscriptions: map[subscription]bool{},
	}
	if !c.shared {
		c.payer = server.Client
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

func (c *conn) newSession() string { return c.id + "." + rand.Text() }

func connOf(session string) string {
	id, _, _ := strings.Cut(session, ".")
	return id
}

// run is the conn's life.
func (c *conn) run(pause time.Duration, open func() (Stream, error), initialize message) {
	if delay.For(c.ctx, pause) != nil {
		return
	}
	select {
	case c.hub.slots <- struct{}{}:
		defer func() { <-c.hub.slots }()
	case <-c.ctx.Done():
		return
	}
	var err error
	if c.stream, err = open(); err != nil {
		c.hub.crashed(c, err)
		return
	}
	defer c.stream.Close()
	c.hub.running.Go(c.receive)
	c.hub.running.Go(c.sendOwn)
	if c.greeting, err = c.shakeHands(initialize); err != nil {
		c.hub.crashed(c, err)
		return
	}
	if c.hub.mailbox != nil {
		c.announce(noteLifetime)
		c.hub.running.Go(c.serveReplicas)
	}
	close(c.ready)
	for wait := c.endIfIdle(); delay.For(c.ctx, wait) == nil; {
		wait = c.endIfIdle()
	}
}

// shakeHands returns the answer to initialize. For a server that knows only the revision
// without a handshake it makes one up, so that its state has a session too.
func (c *conn) shakeHands(initialize message) ([]byte, error) {
	ctx, cancel := context.WithTimeout(c.ctx, handshakeTimeout)
	defer cancel()
	if c.shared {
		initialize.raw = with(initialize.raw, json.RawMessage(`{}`), "params", "capabilities")
	}
	answer, err := c.ask(ctx, initialize)
	if err != nil {
		return nil, err
	}
	if answer.Error == nil {
		if c.shared {
			err = c.stream.Send(ctx, []byte(`{"jsonrpc":"2.0","method":"`+methodInitialized+`"}`))
		}
		return answer.raw, err
	}
	discovered, err := c.ask(ctx, message{raw: []byte(discover), ID: json.RawMessage(`"discover"`)})
	if err != nil || discovered.Error != nil {
		return nil, fmt.Errorf("it refused the handshake with the code %d", answer.Error.Code)
	}
	return with(discovered.raw, json.RawMessage(`"`+stateless+`"`), "result", "protocolVersion"), nil
}

// ask sends a request of the hub's own, and returns the answer.
func (c *conn) ask(ctx context.Context, m message) (message, error) {
	e, err := c.begin("", &m)
	if err != nil {
		return message{}, err
	}
	defer e.close()
	var messages [][]byte
	if err = c.stream.Send(ctx, m.raw); err == nil {
		messages, err = e.next(ctx)
	}
	if err != nil {
		return message{}, err
	}
	return parse(messages[len(messages)-1])
}

// serve is [Hub.serve] on the replica that has the stream.
func (c *conn) serve(ctx context.Context, r request) (status int, _ feed, _ error) {
	if r.Method == http.MethodDelete {
		c.leave(r.Session)
		return http.StatusNoContent, nil, nil
	}
	var m message
	if r.Method == http.MethodPost {
		var err error
		if m, err = parse(r.Body); err != nil {
			return 0, nil, err
		}
	}
	if r.Method == http.MethodPost && !m.isRequest() {
		// The hub cancels a request when its caller leaves, and alone speaks for a shared stream.
		if r.Unsent || c.shared || m.Method == methodCancelled {
			return http.StatusAccepted, nil, nil
		}
		return http.StatusAccepted, nil, c.stream.Send(ctx, m.raw)
	}
	if m.isRequest() && !c.accepts(r.Identity) {
		return http.StatusNotFound, nil, nil
	}
	e, err := c.begin(r.Session, &m)
	switch {
	case err != nil && c.ctx.Err() != nil:
		return http.StatusNotFound, nil, nil //nolint:nilerr // The stream has ended, and its session with it.
	case err != nil:
		return 0, nil, unsent("the server is busy", err)
	case m.isRequest() && !r.Unsent && !c.answerShared(e, m):
		if err := c.stream.Send(ctx, m.raw); err != nil {
			e.close()
			return 0, nil, err
		}
		e.cancels.Store(true)
	}
	return http.StatusOK, e, nil
}

// accepts reports whether a request may be sent. A stream that is out of date ends once
// its calls have; a shared one is left to the callers whose secrets it still has.
func (c *conn) accepts(identity string) bool {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	if identity != c.identity && !c.shared {
		c.retired = true
		c.endIfRetired()
	}
	return identity == c.identity && !c.retired
}

// leave ends a session.
func (c *conn) leave(session string) {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	if !c.shared {
		c.end(errors.New("its session was ended"))
	}
	for s := range c.subscriptions {
		if s.session == session {
			delete(c.subscriptions, s)
		}
	}
	for _, e := range slices.Clone(c.exchanges) {
		if e.session == session {
			e.abandon()
		}
	}
}

// tell sends a message of the hub's own, unless the server has stopped reading them.
func (c *conn) tell(message []byte) {
	select {
	case c.own <- message:
	default:
	}
}

func (c *conn) sendOwn() {
	for {
		select {
		case message := <-c.own:
			_ = c.stream.Send(c.ctx, message) // Receive reports a stream that has failed.
		case <-c.ctx.Done():
			return
		}
	}
}

// endIfIdle returns how long it will be until the conn may be idle.
func (c *conn) endIfIdle() time.Duration {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	if len(c.exchanges) > 0 {
		return c.idle
	}
	left := c.idle - time.Since(c.used)
	if left <= 0 && c.inUse() {
		return max(c.idle, time.Second)
	}
	if left <= 0 {
		c.end(errors.New("it was idle"))
	}
	return left
}

func (c *conn) stop(cause error) {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	c.end(cause)
}

// The methods from here on need the hub's lock.

func (c *conn) end(cause error) {
	c.cancel(cause)
	delete(c.hub.conns, c.id)
	for _, e := range c.exchanges {
		e.settle(fmt.Errorf("%w (%v)", errEnded, cause)) //nolint:errorlint // An io.EOF must not pass for the end of a feed.
	}
	c.exchanges = nil
}

func (c *conn) endIfRetired() {
	if c.retired && !c.busy() {
		c.end(errors.New("it is being replaced"))
	}
}

// busy reports whether a request awaits its answer.
func (c *conn) busy() bool {
	return slices.ContainsFunc(c.exchanges, func(e *exchange) bool { return e.id != nil && e.method != methodListen })
}

func (c *conn) inUse() bool { return c.busy() || !c.called && time.Since(c.used) < firstCallGrace }
