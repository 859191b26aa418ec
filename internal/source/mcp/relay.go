package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
)

const (
	// maxQuestions is how many of a server's requests may wait for the client of one call.
	maxQuestions = 16
	// rootsTimeout is how long a call that has its answer waits for the client to list its roots.
	rootsTimeout = 3 * time.Second
)

// Notifications of a server.
const (
	methodProgress     = "notifications/progress"
	methodLog          = "notifications/message"
	methodUpdated      = "notifications/resources/updated"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
)

var (
	errPanicked  = errors.New("relaying a message of the server's panicked")
	errWithdrawn = errors.New("the server has withdrawn its request")
)

// A relay passes a server's messages to the client of one call or one subscription, and
// its answers back. It is safe for concurrent use.
type relay struct {
	// conn is for requests beside the call's own.
	conn conn
	// token is the progress token. A client's own might be that of another call in the session.
	token int64
	// subscriber is nil for a call.
	subscriber *subscriber
	// ctx is the call's, and also ends when a question stops it.
	ctx    context.Context
	cancel context.CancelFunc
	// busy counts the uses of the peer, which must not outlast the call, and listing the questions for roots.
	busy, listing sync.WaitGroup
	// answered reports that the call has its result, and so is not what any open question is for.
	answered atomic.Bool

	mu        sync.Mutex
	questions map[string]context.CancelCauseFunc // by ID
	failure   error
	closed    bool
}

func newRelay(ctx context.Context, c conn, s *subscriber) *relay {
	c.Memory, c.started = nil, false
	r := &relay{conn: c, subscriber: s}
	if s == nil {
		r.token = c.pool.ids.Add(1)
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

func (r *relay) followsSession() bool { return r.subscriber != nil && len(r.subscriber.URIs) == 0 }

// close gives up the open questions, and returns once the peer is no longer in use. Servers ask
// for roots when they like, and often only once. No person has to answer that, so it is waited for.
func (r *relay) close() {
	r.mu.Lock()
	r.closed = true
	asking := len(r.questions) > 0
	r.mu.Unlock()
	if asking && r.answered.Load() {
		defer time.AfterFunc(r.conn.pool.rootsTimeout, r.cancel).Stop()
		r.listing.Wait()
	}
	r.cancel()
	r.busy.Wait()
}

// stop ends the call with an error.
func (r *relay) stop(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() == nil {
		r.failure = err
		r.cancel()
	}
}

// explain returns what has stopped the call, or else err.
func (r *relay) explain(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return r.failure
	}
	return err
}

// take reports whether a request or a notification is for this relay, which has then dealt with it.
func (r *relay) take(m message) bool {
	if !r.enter() {
		return false
	}
	defer r.busy.Done()
	if m.hasID() {
		return m.Method != "ping" && r.ask(m)
	}
	var p struct {
		ProgressToken, RequestID, Data json.RawMessage
		Progress, Total                float64
		Message, Level, Logger, URI    string
		Notifications                  filter
	}
	if json.Unmarshal(m.Params, &p) != nil {
		return false
	}
	switch {
	case m.Method == methodProgress && r.token != 0 && r.hasToken(p.ProgressToken):
		r.conn.Peer.Notify(source.Progress{Done: p.Progress, Total: p.Total, Message: p.Message})
	case m.Method == methodLog && r.conn.Client.LogLevel != "":
		r.conn.Peer.Notify(source.LogLine{Level: p.Level, Logger: p.Logger, Data: p.Data})
	case m.Method == methodCancelled:
		return r.withdraw(p.RequestID)
	case m.Method == methodUpdated && r.subscriber != nil:
		r.subscriber.Updated(p.URI)
	case m.Method == methodAcknowledged && r.subscriber != nil:
		r.subscriber.start(p.Notifications.URIs)
	default:
		return false
	}
	return true
}

func (r *relay) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.busy.Add(1)
	}
	return !r.closed
}

// hasToken also knows the token as a string, or as a float, to which some servers turn it.
func (r *relay) hasToken(given json.RawMessage) bool {
	var number json.Number
	_ = json.Unmarshal(given, &number) // Anything else stays empty.
	token, _ := strconv.ParseFloat(string(number), 64)
	return token == float64(r.token)
}

// ask puts a request to the client, while the stream that brought it is read on.
func (r *relay) ask(m message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := string(m.ID)
	if r.closed || len(r.questions) == maxQuestions || r.questions[id] != nil {
		return false
	}
	if r.questions == nil {
		r.questions = map[string]context.CancelCauseFunc{}
	}
	ctx, withdraw := context.WithCancelCause(r.ctx)
	r.questions[id] = withdraw
	forRoots := m.Method == "roots/list"
	if forRoots {
		r.listing.Add(1)
	}
	r.busy.Go(func() {
		if forRoots {
			defer r.listing.Done()
		}
		defer r.withdraw(m.ID)
		defer r.survive()
		r.answer(ctx, m)
	})
	return true
}

func (r *relay) answer(ctx context.Context, request message) {
	result, err := r.conn.Peer.Ask(ctx, source.Question{Method: request.Method, Params: request.Params})
	reply := message{ID: request.ID, Result: result}
	if refused, ok := errors.AsType[*source.RPCError](err); ok {
		reply = message{ID: request.ID, Error: (*RPCError)(refused)}
	} else if err != nil {
		if errors.Is(context.Cause(ctx), errWithdrawn) || request.untied && r.answered.Load() && ctx.Err() != nil && r.conn.news.handOver(request) {
			return
		}
		if r.subscriber == nil {
			r.stop(err)
		}
		// The server must not be left waiting, even if the call is over.
		reply = message{ID: request.ID, Error: &RPCError{Code: internalError, Message: "The client gave no answer."}}
		r.conn.pool.inBackground(detached{ctx}, func(ctx context.Context) { _ = r.conn.notify(ctx, reply) })
		return
	}
	if r.conn.notify(detached{r.ctx}, reply) != nil && r.subscriber == nil {
		r.stop(errUnanswered)
	}
}

// withdraw ends a question, and reports whether it was open.
func (r *relay) withdraw(id json.RawMessage) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	withdraw, open := r.questions[string(id)]
	if open {
		withdraw(errWithdrawn)
		delete(r.questions, string(id))
	}
	return open
}

// survive is deferred by a goroutine that runs a host's code, whose panic fails this call alone.
func (r *relay) survive() {
	if recover() != nil { // Its value is the host's, and may quote the request.
		r.stop(errPanicked)
	}
}

// A detached context has none of its parent's values. A call's hold the checks of its
// own requests, which are not for other goroutines.
type detached struct{ context.Context }

func (detached) Value(any) any { return nil }
