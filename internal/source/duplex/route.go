package duplex

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/internal/source"
)

const (
	// maxSubscriptions is how many resources the sessions of a shared stream may follow in all.
	maxSubscriptions = 16384
	// A message of more than smallBytes is in the memory budget, messageCopies times over.
	smallBytes, messageCopies = 64 << 10, 3
)

// An intake is the memory of the message that is being read.
type intake struct {
	conn *conn
	// hold is nil while the message is small, and once its exchange has it.
	hold source.Hold
}

// resize is a [ReserveFunc]. While it waits, so does the server.
func (in *intake) resize(bytes int) error {
	if bytes <= smallBytes {
		in.release()
		return nil
	}
	if in.hold == nil {
		in.hold = in.conn.hub.newHold(in.conn.tenant, in.conn.payer)
	}
	return in.hold.GrowPatiently(in.conn.ctx, max(0, messageCopies*int64(bytes)-in.hold.Size()), math.MaxInt64)
}

func (in *intake) release() {
	if in.hold != nil {
		in.hold.ShrinkTo(0)
		in.hold = nil
	}
}

// receive hands each of the server's messages to whom it is for, and waits for none of them.
func (c *conn) receive() {
	in := &intake{conn: c}
	defer in.release()
	for ; ; in.release() {
		data, err := c.stream.Receive(in.resize)
		if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
			c.fail(tooLarge.answers, &http.MaxBytesError{Limit: tooLarge.Limit})
			continue
		}
		if err != nil {
			c.hub.crashed(c, err)
			return
		}
		batch := []json.RawMessage{data}
		if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
			batch = nil
			_ = json.Unmarshal(data, &batch) // What is not JSON is passed over.
		}
		for _, one := range batch {
			if m, err := parse(one); err == nil && m.Method == "" {
				c.routeAnswer(m, in)
			} else if err == nil {
				c.route(m)
			}
		}
	}
}

func (c *conn) fail(id json.RawMessage, err error) {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	if e := c.awaiting(id); e != nil {
		e.finish(err)
	}
}

func (c *conn) route(m message) {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	switch token := m.Params.ProgressToken; {
	case m.Method == "ping" && m.ID != nil:
		c.tell(emptyResult(m.ID))
	case m.ID != nil:
		if c.shared || !c.putQuestion(m) {
			c.tell(refusal(m.ID))
		}
	case m.Method == "notifications/progress":
		if e := c.first(func(e *exchange) bool { return token != nil && bytes.Equal(e.token, token) }); e != nil {
			e.offer(c.restored(m.raw, e.callerToken, "params", "progressToken"))
		}
	case m.Params.Meta.Subscription != nil:
		if e := c.awaiting(m.Params.Meta.Subscription); e != nil && e.method == methodListen {
			e.offer(c.restored(m.raw, e.callerID, "params", "_meta", subscriptionID))
		}
	default:
		for _, e := range c.audience(m) {
			e.offer(m.raw)
		}
	}
}

// routeAnswer copies an answer, which may be large, without the lock.
func (c *conn) routeAnswer(m message, in *intake) {
	c.hub.mu.Lock()
	e := c.awaiting(m.ID)
	c.hub.mu.Unlock()
	if e == nil {
		return
	}
	answer := c.restored(m.raw, e.callerID, "id")
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	if e.err == nil {
		e.hold, in.hold = in.hold, nil
		e.answer(answer)
	}
}

// restored gives a message back the ID or token that its caller knows.
func (c *conn) restored(message, callers json.RawMessage, path ...string) []byte {
	if !c.shared {
		return message
	}
	return with(message, callers, path...)
}

// putQuestion reports whether a server's request has gone to someone. Nothing says which
// call it is for, but all are one client's, so it goes to the one that has had fewest.
func (c *conn) putQuestion(m message) bool {
	var asked *exchange
	if calls := c.all((*exchange).isCall); len(calls) > 0 {
		asked = slices.MinFunc(calls, func(a, b *exchange) int { return a.questions - b.questions })
	} else if m.Method == "roots/list" && !c.called && c.early == nil { // Servers ask right after the handshake.
		c.early = m.raw
		return true
	} else if asked = c.first((*exchange).isListener); asked == nil {
		return false
	}
	asked.questions++
	return asked.offer(m.raw)
}

// audience returns the exchanges for a notification that names no request.
func (c *conn) audience(m message) []*exchange {
	updated := m.Method == "notifications/resources/updated"
	switch calls := c.all((*exchange).isCall); {
	case c.shared:
		return c.all(func(e *exchange) bool {
			return updated && e.isListener() && c.subscriptions[subscription{e.session, m.Params.URI}]
		})
	case m.Method == methodCancelled:
		return c.all(func(e *exchange) bool { return e.questions > 0 || e.isCall() })
	case m.Method == "notifications/message" && len(calls) == 1: // Of several, it could get the wrong one's field rules.
		return calls
	}
	return c.all((*exchange).isListener)
}

func (e *exchange) isListener() bool { return e.id == nil }

func (c *conn) all(is func(*exchange) bool) []*exchange {
	return slices.DeleteFunc(slices.Clone(c.exchanges), func(e *exchange) bool { return !is(e) })
}

// answerShared answers a request that would change a shared server for every session, and
// reports whether it has.
func (c *conn) answerShared(e *exchange, m message) bool {
	if !c.shared {
		return false
	}
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	followed := subscription{e.session, m.Params.URI}
	switch m.Method {
	case "resources/subscribe":
		if len(c.subscriptions) < maxSubscriptions {
			c.subscriptions[followed] = true
			return false
		}
		e.finish(errors.New("the server has too many subscriptions"))
	case "resources/unsubscribe":
		delete(c.subscriptions, followed)
		e.answer(emptyResult(m.ID))
	case "logging/setLevel":
		e.answer(emptyResult(m.ID))
	default:
		return false
	}
	return true
}
