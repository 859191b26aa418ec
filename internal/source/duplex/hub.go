package duplex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
)

const (
	// A server that has crashed twice in a row is started after a pause, which doubles
	// with each crash. A caller is kept waiting for at most maxWait of it.
	firstPause, lastPause, maxWait = 200 * time.Millisecond, 30 * time.Second, 2 * time.Second
	// Crashes are in a row if there is less than crashMemory between them.
	crashMemory = 2 * time.Minute
	// firstCallGrace is how long a new stream is kept for its first call, whoever needs the room.
	firstCallGrace = 10 * time.Second
)

var errClosed = errors.New("the gateway is closing")

// A Hub keeps one replica's streams. It is safe for concurrent use.
type Hub struct {
	mailbox Mailbox
	newHold func(tenant, client string) source.Hold
	// slots has an element for each stream that is open, or has yet to finish closing.
	slots   chan struct{}
	running sync.WaitGroup

	// mu also guards what changes in each conn and exchange.
	mu      sync.Mutex
	conns   map[string]*conn
	crashes map[owner]crashes
	closed  bool
}

// An owner is whom a stream is for. A shared one has no client or caller.
type owner struct{ identity, client, caller string }

type crashes struct {
	count int
	last  time.Time
}

// NewHub returns a hub of at most so many streams, of which one client gets three quarters,
// or all if there are under four. The mailbox may be nil. The hub must be closed.
func NewHub(maxStreams int, mailbox Mailbox, newHold func(tenant, client string) source.Hold) *Hub {
	return &Hub{
		mailbox: mailbox, newHold: newHold,
		slots: make(chan struct{}, maxStreams), conns: map[string]*conn{}, crashes: map[owner]crashes{},
	}
}

// Close ends each stream once its calls are answered or ctx ends, and waits for them all.
func (h *Hub) Close(ctx context.Context) {
	h.mu.Lock()
	h.closed = true
	for _, c := range h.conns {
		defer context.AfterFunc(ctx, func() { c.stop(errClosed) })()
		if c.retired = true; !c.called || !c.busy() {
			c.end(errClosed)
		}
	}
	h.mu.Unlock()
	h.running.Wait()
}

// inBackground runs f so that Close waits for it, or else at once.
func (h *Hub) inBackground(f func()) {
	h.mu.Lock()
	closed := h.closed
	if !closed {
		h.running.Go(f)
	}
	h.mu.Unlock()
	if closed {
		f()
	}
}

func (h *Hub) find(tenant, id string) *conn {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := h.conns[id]; c != nil && c.tenant == tenant {
		return c
	}
	return nil
}

// connect returns a conn whose server has answered the handshake.
func (h *Hub) connect(ctx context.Context, server Server, initialize message) (*conn, error) {
	c, err := h.admit(server, initialize)
	if err != nil {
		return nil, err
	}
	select {
	case <-c.ready:
		return c, nil
	case <-c.ctx.Done():
		return nil, unsent("the server could not be started", context.Cause(c.ctx))
	case <-ctx.Done():
		if !c.shared {
			c.stop(ctx.Err())
		}
		return nil, ctx.Err()
	}
}

// admit returns the conn that the server shares, or else starts one.
func (h *Hub) admit(server Server, initialize message) (*conn, error) {
	who := owner{identity: server.Identity}
	if !server.Shared {
		who.client, who.caller = server.Tenant+"/"+server.Client, server.Caller
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, unsent("the server could not be started", errClosed)
	}
	for _, c := range h.conns {
		if server.Shared && c.owner == who {
			return c, nil
		}
	}
	pause := h.crashes[who].pause()
	if pause > maxWait {
		what := fmt.Sprintf("the server keeps crashing, and is not started again for %s", pause.Round(time.Second))
		return nil, unsent(what, errors.New("see the log"))
	}
	if !h.makeRoom(who) {
		return nil, unsent("too many of the gateway's servers are busy", fmt.Errorf("it may have %d running", cap(h.slots)))
	}
	c := newConn(h, server, who)
	h.conns[c.id] = c
	h.running.Go(func() { c.run(pause, server.Open, initialize) })
	return c, nil
}

// makeRoom ends an unused stream if a new one would be over a limit, and reports whether
// there is room. It takes from the client, and then the caller, that has the most.
func (h *Hub) makeRoom(who owner) bool {
	type caller struct{ client, name string }
	ofClient, ofCaller := map[string]int{}, map[caller]int{}
	for _, c := range h.conns {
		ofClient[c.client]++
		ofCaller[caller{c.client, c.caller}]++
	}
	most := cap(h.slots)
	overShare := ofClient[who.client] >= most-most/4
	if !overShare && len(h.conns) < most {
		return true
	}
	spare := slices.DeleteFunc(slices.Collect(maps.Values(h.conns)), func(c *conn) bool {
		return c.inUse() || c.client != who.client && (overShare || ofClient[c.client] <= ofClient[who.client])
	})
	if len(spare) == 0 {
		return false
	}
	slices.MinFunc(spare, func(a, b *conn) int {
		return cmp.Or(ofClient[b.client]-ofClient[a.client],
			ofCaller[caller{b.client, b.caller}]-ofCaller[caller{a.client, a.caller}], a.used.Compare(b.used))
	}).end(errors.New("it made way for another"))
	return true
}

// crashed ends a conn whose server has failed, unless it was ended already.
func (h *Hub) crashed(c *conn, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	maps.DeleteFunc(h.crashes, func(_ owner, past crashes) bool { return time.Since(past.last) > crashMemory })
	h.crashes[c.owner] = crashes{h.crashes[c.owner].count + 1, time.Now()}
	c.end(cause)
}

// pause returns how much longer the next start must wait.
func (c crashes) pause() time.Duration {
	if c.count < 2 {
		return 0
	}
	return min(firstPause<<min(c.count-2, 16), lastPause) - time.Since(c.last)
}

// unsent is the error for a request that did not reach its server, and may later.
func unsent(what string, cause error) error {
	e := source.Failed(what, cause, true)
	e.Unsent = true
	return e
}
