package mcp

import (
	"container/list"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// maxSlots is how many sessions a replica has at hand. The one that has gone unused for
	// longest makes way, and is found again in the state.
	maxSlots = 1024
	// backgroundTimeout bounds a request that no caller waits for.
	backgroundTimeout = 5 * time.Second
)

var errClosed = errors.New("the MCP client is closed")

// A Pool keeps sessions with servers. It is safe for concurrent use.
type Pool struct {
	shared
	// ids counts requests. It starts at random, since other replicas send in the same sessions.
	ids atomic.Int64
	// rootsTimeout is the constant, unless a test has changed it.
	rootsTimeout time.Duration

	background       sync.WaitGroup
	backgroundCtx    context.Context
	cancelBackground context.CancelFunc
	// closing is done once Close is called, and ends the goroutines that tending counts.
	closing context.Context
	close   context.CancelFunc
	tending sync.WaitGroup

	mu     sync.Mutex
	slots  map[slotKey]*slot
	recent list.List // of *slot, the last used first
	// watching reports that [Pool.watch] runs.
	watching bool
	// handshakeOnly has the URLs of servers without sessions that do not know the stateless revision, and when that was found.
	handshakeOnly map[string]time.Time
}

type slotKey struct{ tenant, key string }

// A slot is this replica's place for one key's session.
type slot struct {
	// starting is held to start the session, or to fetch it from the state.
	starting chan struct{}
	session  atomic.Pointer[session]

	// The pool's lock guards the rest.
	server  Server // the latest, whose credential is the freshest
	users   int
	element *list.Element // nil for a slot that is not in the pool
}

// NewPool returns an empty pool. It must be closed.
func NewPool() *Pool {
	p := &Pool{rootsTimeout: rootsTimeout, slots: map[slotKey]*slot{}, handshakeOnly: map[string]time.Time{}}
	p.ids.Store(rand.Int64N(1 << 48)) // Any number below 2^53 is exact to any server.
	p.backgroundCtx, p.cancelBackground = context.WithCancel(context.Background())
	p.closing, p.close = context.WithCancel(context.Background())
	return p
}

// Close waits until ctx is done for what is being sent in the background. It ends the sessions
// only if no other replica has them. One that is in use is then ended by its last call.
func (p *Pool) Close(ctx context.Context) {
	p.mu.Lock()
	for _, s := range p.slots {
		if c := p.remove(s); p.Private && s.users == 0 && c.session != nil {
			p.background.Go(func() { withTimeout(p.backgroundCtx, c.discard) })
		}
	}
	p.close()
	p.mu.Unlock()

	defer p.cancelBackground()
	defer context.AfterFunc(ctx, p.cancelBackground)()
	p.tending.Wait()
	p.background.Wait()
}

// An audience is who would learn from a request's failure that a session's state is lost.
type audience int

const (
	// model is that of a tool's call. Only those leave state in a session.
	model audience = iota
	// reader is that of a resource or a prompt, which a model may never see.
	reader
	// nobody is told, and the request goes to a new session.
	nobody
	// bystander is nobody, and has no session started for it.
	bystander
)

func audienceOf(method string) audience {
	switch method {
	case methodCallTool:
		return model
	case "resources/read", "prompts/get":
		return reader
	}
	return nobody
}

// attempt runs use in the server's session. One that the server refuses is forgotten, and the
// error is then [errLost] if the audience must be told, and otherwise stale.
func (p *Pool) attempt(ctx context.Context, server Server, who audience, use func(conn) error) error {
	if p.State == nil {
		server.Key = ""
	}
	s, err := p.acquire(server)
	if err != nil {
		return err
	}
	defer p.release(ctx, s)
	c, err := p.connect(ctx, s, server, who)
	if err != nil {
		return err
	}
	if err = use(c); !isStale(err) {
		p.shareCookies(ctx, c)
		return err
	}
	if server.Key != "" && s.session.CompareAndSwap(c.session, nil) {
		p.inBackground(ctx, c.discard) // It may only have seemed to be gone.
	}
	if p.forget(ctx, c, who) {
		return errLost
	}
	return err
}

// connect returns the slot's session, as the state has it now.
func (p *Pool) connect(ctx context.Context, s *slot, server Server, who audience) (conn, error) {
	c := conn{Server: server, session: s.session.Load(), pool: p}
	if c.session != nil && c.ID == "" {
		return c, nil
	}
	r, err := p.load(ctx, server.Owner.Tenant, server.Key)
	switch {
	case err != nil && c.session != nil: // The server will say if it has ended.
		c.called = true
		return c, nil
	case err != nil:
		return c, err
	case r.version == 0 && who == bystander:
		return c, source.ErrNoNews
	}
	if err := p.checkForLoss(ctx, server, r, who); err != nil {
		return c, err
	}
	if c.session == nil || c.name != r.Name {
		if c, r, err = p.establish(ctx, s, c, who); err != nil || r.version == 0 {
			return c, err
		}
	}
	if c.started && c.Peer != nil {
		c.Peer.Notify(source.SessionBegan{})
	}
	c.called, c.young = r.Called && !c.started, c.started || time.Since(r.Began) < takeOverTime
	return c, p.use(ctx, c, r, who)
}

// establish fetches the slot's session from the state, or starts it. Should that fail, the
// next caller tries with its own deadline and credential.
func (p *Pool) establish(ctx context.Context, s *slot, c conn, who audience) (_ conn, r record, err error) {
	select {
	case s.starting <- struct{}{}:
		defer func() { <-s.starting }()
	case <-ctx.Done():
		return c, r, ctx.Err()
	}
	for {
		if c.session = s.session.Load(); c.session != nil && c.ID == "" {
			return c, record{}, nil
		}
		switch r, err = p.load(ctx, c.Owner.Tenant, c.Key); {
		case err != nil:
		case r.version == 0:
			c.session = new(session)
			r, err = p.start(ctx, c, r, who)
			c.started = err == nil
		case c.session == nil || c.name != r.Name:
			c.session, err = p.resume(ctx, r, who)
		}
		if err == nil {
			s.session.Store(c.session)
			p.startWatching(c)
		}
		if !errors.Is(err, store.ErrConflict) { // Otherwise another replica has been quicker.
			return c, r, err
		}
	}
}

// start makes a handshake, and puts its session in the state if it is one to share.
func (p *Pool) start(ctx context.Context, c conn, r record, who audience) (record, error) {
	_, err := c.start(ctx)
	if err == nil && c.ID != "" && c.Key != "" {
		c.name = strconv.FormatUint(rand.Uint64(), 36)
		r.Owner, r.Name, r.Began = c.Owner, c.name, time.Now()
		r.noteUse(c.Server, who)
		if r, err = p.create(ctx, r, c.session); err == nil {
			p.inBackground(ctx, func(ctx context.Context) { p.makeRoom(ctx, c.Owner) })
		}
	}
	if err != nil && c.ID != "" {
		p.inBackground(ctx, c.discard)
	}
	return r, err
}

func (p *Pool) acquire(server Server) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closing.Err() != nil {
		return nil, errClosed
	}
	key := slotKey{server.Owner.Tenant, server.Key}
	s := p.slots[key]
	switch {
	case s != nil:
		p.recent.MoveToFront(s.element)
	case server.Key == "":
		s = &slot{starting: make(chan struct{}, 1)}
	default:
		if len(p.slots) >= maxSlots {
			p.remove(p.recent.Back().Value.(*slot))
		}
		s = &slot{starting: make(chan struct{}, 1)}
		s.element, p.slots[key] = p.recent.PushFront(s), s
	}
	s.server = Server{Key: server.Key, Owner: server.Owner, URL: server.URL, Do: server.Do} // The rest would keep the call in memory.
	s.users++
	return s, nil
}

// release ends the session after its last use, if nobody can come back to it.
func (p *Pool) release(ctx context.Context, s *slot) {
	p.mu.Lock()
	s.users--
	c := p.connOf(s)
	if s.users == 0 && c.session == nil {
		p.remove(s)
	}
	last := s.users == 0 && c.session != nil && (c.Key == "" || p.Private && p.closing.Err() != nil)
	p.mu.Unlock()
	if last {
		p.inBackground(ctx, c.discard)
	}
}

// remove takes a slot out of the pool, whose lock is held, if it is there.
func (p *Pool) remove(s *slot) conn {
	if s.element != nil {
		p.recent.Remove(s.element)
		delete(p.slots, slotKey{s.server.Owner.Tenant, s.server.Key})
		s.element = nil
	}
	return p.connOf(s)
}

// connOf needs the pool's lock. The session may be nil.
func (p *Pool) connOf(s *slot) conn {
	return conn{Server: s.server, session: s.session.Load(), pool: p}
}

// inBackground sends something without holding up the caller, unless the pool is
// closed and may start no goroutine.
func (p *Pool) inBackground(ctx context.Context, send func(context.Context)) {
	p.mu.Lock()
	closed := p.closing.Err() != nil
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
