package duplex

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
)

const (
	// maxExchanges is how many requests and listeners one stream may have.
	maxExchanges = 4096
	// maxQueuedBytes is how much may wait for a slow reader before all but its answer is dropped.
	maxQueuedBytes = 1 << 20
)

// An exchange is a request that awaits its answer or, with no id, a session's listener.
// It is a [feed].
type exchange struct {
	conn            *conn
	session, method string
	// id and token are what the server knows the request and its progress by. On a
	// shared stream, the caller knows them by others.
	id, token             json.RawMessage
	callerID, callerToken json.RawMessage
	// cancels reports that the hub has sent the request, and so is the one to cancel it.
	cancels atomic.Bool
	changed chan struct{}

	queue     [][]byte
	queued    int
	questions int
	// hold is the memory of a large answer, until its reader takes it over or the exchange is closed.
	hold source.Hold
	// err is set once nothing more will be queued.
	err error
}

// isCall reports whether a server may ask and log on behalf of the request.
func (e *exchange) isCall() bool {
	return e.method == "tools/call" || e.method == "prompts/get" || e.method == "resources/read"
}

// begin opens the exchange of a request, which it may change, or of the zero message.
func (c *conn) begin(session string, m *message) (*exchange, error) {
	e := &exchange{
		conn: c, session: session, method: m.Method, changed: make(chan struct{}, 1),
		id: m.ID, callerID: m.ID, token: m.Params.Meta.ProgressToken, callerToken: m.Params.Meta.ProgressToken,
	}
	if err := c.add(e); err != nil {
		return nil, err
	}
	if c.shared && e.id != nil {
		m.raw = with(m.raw, e.id, "id")
	}
	if c.shared && e.token != nil {
		m.raw = with(m.raw, e.token, "params", "_meta", "progressToken")
	}
	return e, nil
}

func (c *conn) add(e *exchange) error {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	if c.shared && e.id != nil {
		c.requests++
		if e.id = strconv.AppendInt(nil, int64(c.requests), 10); e.token != nil {
			e.token = e.id
		}
	}
	switch {
	case c.ctx.Err() != nil:
		return context.Cause(c.ctx)
	case len(c.exchanges) == maxExchanges:
		return fmt.Errorf("it has %d requests under way", maxExchanges)
	case c.awaiting(e.id) != nil:
		return errors.New("a request with the same ID is under way")
	}
	c.exchanges, c.used = append(c.exchanges, e), time.Now()
	if c.called = c.called || e.isCall(); c.early != nil && e.isCall() {
		e.offer(c.early)
		c.early = nil
	}
	return nil
}

func (e *exchange) next(ctx context.Context) ([][]byte, error) {
	for {
		e.conn.hub.mu.Lock()
		messages, err := e.queue, e.err
		e.queue, e.queued = nil, 0
		e.conn.hub.mu.Unlock()
		switch {
		case messages != nil:
			return messages, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			return nil, err
		}
		select {
		case <-e.changed:
		case <-ctx.Done():
		}
	}
}

func (e *exchange) takeHold() (hold source.Hold) {
	e.conn.hub.mu.Lock()
	defer e.conn.hub.mu.Unlock()
	hold, e.hold = e.hold, nil
	return hold
}

func (e *exchange) close() {
	e.conn.hub.mu.Lock()
	e.abandon()
	e.conn.hub.mu.Unlock()
	if hold := e.takeHold(); hold != nil {
		hold.ShrinkTo(0)
	}
}

// The methods from here on need the hub's lock.

// awaiting returns the exchange of the request with an ID, or nil.
func (c *conn) awaiting(id json.RawMessage) *exchange {
	return c.first(func(e *exchange) bool { return id != nil && bytes.Equal(e.id, id) })
}

func (c *conn) first(is func(*exchange) bool) *exchange {
	if i := slices.IndexFunc(c.exchanges, is); i >= 0 {
		return c.exchanges[i]
	}
	return nil
}

// offer queues a message, and reports whether there was room.
func (e *exchange) offer(message []byte) bool {
	if e.queued >= maxQueuedBytes {
		return false
	}
	e.queue, e.queued = append(e.queue, message), e.queued+len(message)
	e.wake()
	return true
}

func (e *exchange) answer(message []byte) {
	if e.err == nil {
		e.queue = append(e.queue, message)
		e.finish(io.EOF)
	}
}

func (e *exchange) abandon() {
	if e.err != nil {
		return
	}
	if e.cancels.Load() {
		e.conn.tell(cancellation(e.id))
	}
	e.finish(errEnded)
}

func (e *exchange) finish(err error) {
	e.settle(err)
	c := e.conn
	c.exchanges, c.used = slices.DeleteFunc(c.exchanges, func(other *exchange) bool { return other == e }), time.Now()
	c.endIfRetired()
}

func (e *exchange) settle(err error) {
	e.err = err
	e.wake()
}

func (e *exchange) wake() {
	select {
	case e.changed <- struct{}{}:
	default:
	}
}
