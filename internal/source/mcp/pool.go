package mcp

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// maxSessions is how many sessions a pool keeps. The one that has gone unused
	// for longest makes way, once its calls have returned.
	maxSessions = 1024
	// backgroundTimeout bounds a request that no caller waits for.
	backgroundTimeout = 5 * time.Second
)

var errClosed = errors.New("the MCP client is closed")

// A Pool keeps sessions with servers. It is safe for concurrent use.
type Pool struct {
	background       sync.WaitGroup
	backgroundCtx    context.Context
	cancelBackground context.CancelFunc

	mu     sync.Mutex
	slots  map[string]*slot
	recent list.List // of *slot, the last used first
	closed bool
}

// A slot is the place of one key's session.
type slot struct {
	// lock is held to read or start the session. With no users, it is not needed.
	lock    chan struct{}
	session *session

	// The pool's lock guards the rest.
	server  Server // the latest, whose credential is the freshest
	users   int
	element *list.Element // nil for a slot that is not in the pool
}

// NewPool returns an empty pool. It must be closed.
func NewPool() *Pool {
	p := &Pool{slots: make(map[string]*slot)}
	p.backgroundCtx, p.cancelBackground = context.WithCancel(context.Background())
	return p
}

// Close ends the sessions, and waits for their servers until ctx is done. A
// session that is in use is ended by its last call.
func (p *Pool) Close(ctx context.Context) {
	p.mu.Lock()
	for _, s := range p.slots {
		p.remove(s)
	}
	p.closed = true
	p.mu.Unlock()

	defer p.cancelBackground()
	defer context.AfterFunc(ctx, p.cancelBackground)()
	p.background.Wait()
}

// attempt runs use in the server's session, and forgets one that the server refuses.
func (p *Pool) attempt(ctx context.Context, server Server, use func(conn) error) (err error) {
	s, err := p.acquire(server)
	if err != nil {
		return err
	}
	defer func() { p.release(ctx, s, isStale(err)) }()
	c, err := p.connect(ctx, s, server)
	if err != nil {
		return err
	}
	return use(c)
}

// connect starts the slot's session if it has none. Should that fail, the next
// caller tries with its own deadline and credential.
func (p *Pool) connect(ctx context.Context, s *slot, server Server) (conn, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return conn{}, ctx.Err()
	}
	c := conn{Server: server, session: s.session, pool: p}
	if c.session == nil {
		c.session = new(session)
		if err := c.start(ctx); err != nil {
			if c.id != "" {
				p.inBackground(ctx, c.end)
			}
			return conn{}, err
		}
		s.session = c.session
	}
	return c, nil
}

func (p *Pool) acquire(server Server) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	if server.Key == "" {
		return &slot{lock: make(chan struct{}, 1), server: server, users: 1}, nil
	}
	s := p.slots[server.Key]
	if s == nil {
		if len(p.slots) >= maxSessions {
			p.remove(p.recent.Back().Value.(*slot))
		}
		s = &slot{lock: make(chan struct{}, 1)}
		s.element, p.slots[server.Key] = p.recent.PushFront(s), s
	}
	p.recent.MoveToFront(s.element)
	s.server = Server{Key: server.Key, URL: server.URL, Do: server.Do} // The rest would keep the call in memory.
	s.users++
	return s, nil
}

func (p *Pool) release(ctx context.Context, s *slot, stale bool) {
	p.mu.Lock()
	if s.element != nil && (stale || s.users == 1 && s.session == nil) {
		p.remove(s)
	}
	s.users--
	last := s.users == 0 && s.element == nil && s.session != nil
	p.mu.Unlock()
	if last {
		p.inBackground(ctx, conn{Server: s.server, session: s.session}.end)
	}
}

// remove takes a slot out of the open pool, whose lock is held, and ends its
// session unless that is in use.
func (p *Pool) remove(s *slot) {
	p.recent.Remove(s.element)
	delete(p.slots, s.server.Key)
	if s.element = nil; s.users == 0 && s.session != nil {
		p.background.Go(func() { withTimeout(p.backgroundCtx, conn{Server: s.server, session: s.session}.end) })
	}
}

// inBackground sends something without holding up the caller, unless the pool is
// closed and may start no goroutine.
func (p *Pool) inBackground(ctx context.Context, send func(context.Context)) {
	p.mu.Lock()
	closed := p.closed
	if !closed {
		p.background.Go(func() { withTimeout(p.backgroundCtx, send) })
	}
	p.mu.Unlock()
	if closed {
		withTimeout(ctx, send)
	}
}

func withTimeout(ctx context.Context, send func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, backgroundTimeout)
	defer cancel()
	// It may fail, and no call is there to take a panic of the host's transport.
	defer func() { _ = recover() }()
	send(ctx)
}
