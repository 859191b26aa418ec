package throttle

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// keyPrefix begins the key of each limit's entry in the store.
	keyPrefix = "rate/"
	// idleTime is how long after its last call a counter stays in memory.
	idleTime = 30 * time.Second
)

var errClosed = errors.New("the limiter is closed")

// Shared is a [Limiter] that counts in a [store.State], together with every other on
// the same store. Each limit is one entry, which holds a [window]. A call is counted
// there before it is let through, alone or in a [block].
type Shared struct {
	state store.State
	// closing is closed by Close, and abort ends the work that outlasts it.
	closing chan struct{}
	abort   context.CancelFunc
	ctx     context.Context
	running sync.WaitGroup

	mu sync.Mutex
	// counters is nil once the limiter is closed.
	counters map[string]*counter
}

// NewShared returns a limiter, which must be closed.
func NewShared(state store.State) *Shared {
	s := &Shared{state: state, closing: make(chan struct{}), counters: map[string]*counter{}}
	s.ctx, s.abort = context.WithCancel(context.Background())
	return s
}

// Take implements [Limiter]. If other replicas hold all that is left of a limit, it
// waits to see whether they use it.
func (s *Shared) Take(ctx context.Context, quotas []Quota) (retryAfter time.Duration, _ error) {
	for began := time.Now(); ; {
		r, err := s.try(ctx, quotas)
		switch {
		case err != nil || !r.held:
			return r.wait, err
		case time.Since(began) >= blockLife+settleTime: // They keep taking more, so more keeps coming.
			return min(r.wait, blockLife), nil
		}
		if err := delay.For(ctx, pollInterval); err != nil {
			return 0, err
		}
	}
}

// try counts the call if every limit has room for it.
func (s *Shared) try(ctx context.Context, quotas []Quota) (room, error) {
	if err := ctx.Err(); err != nil {
		return room{}, err
	}
	// A caller that leaves must not cut short a write that others wait for.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	counters, err := s.countersOf(quotas)
	if err != nil {
		return room{}, err
	}
	if r, err := peek(ctx, counters, quotas); err != nil || r.wait > 0 {
		return r, err
	}
	for i, c := range counters { // All calls lock in the same order.
		c.waiting.Add(1)
		err := c.lock(ctx)
		c.waiting.Add(-1)
		if err != nil {
			return room{}, err
		}
		defer c.unlock()
		if r, err := c.reserve(ctx, quotas[i].Limit, i == len(counters)-1); err != nil || r.wait > 0 {
			return r, err
		}
	}
	now := time.Now()
	for _, c := range counters {
		c.latest.use(now)
	}
	return room{}, nil
}

// peek returns the longest wait of all the limits, if one after the first is used up.
// That spares the first a write that would only be undone.
func peek(ctx context.Context, counters []*counter, quotas []Quota) (longest room, _ error) {
	for i := len(counters) - 1; i > 0 || i == 0 && longest.wait > 0; i-- {
		r, err := counters[i].peek(ctx, quotas[i].Limit)
		switch {
		case err != nil:
			return room{}, err
		case r.wait == 0:
		case longest.wait == 0, longest.held && !r.held, longest.held == r.held && r.wait > longest.wait:
			longest = r
		}
	}
	return longest, nil
}

func (s *Shared) countersOf(quotas []Quota) ([]*counter, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counters == nil {
		return nil, errClosed
	}
	counters, now := make([]*counter, len(quotas)), time.Now()
	for i, q := range quotas {
		c := s.counters[q.Key]
		if c == nil {
			tenant, key, _ := strings.Cut(q.Key, "/")
			c = &counter{state: s.state, tenant: tenant, key: keyPrefix + key, locked: make(chan struct{}, 1)}
			s.counters[q.Key] = c
			s.running.Go(func() { s.maintain(q.Key, c) })
		}
		counters[i], c.asked = c, now
	}
	return counters, nil
}

// maintain settles a counter's blocks as they end, until it is idle or the limiter closes.
func (s *Shared) maintain(key string, c *counter) {
	ticker := time.NewTicker(settleTime / 4)
	defer ticker.Stop()
	for stopping := false; !stopping; {
		select {
		case <-ticker.C:
			stopping = s.dropIfIdle(key, c)
		case <-s.closing:
			stopping = true
		}
		ctx, cancel := context.WithTimeout(s.ctx, Timeout)
		_ = c.settle(ctx, stopping) // It is tried again, and until then the whole block counts.
		cancel()
	}
}

func (s *Shared) dropIfIdle(key string, c *counter) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := time.Since(c.asked) >= idleTime
	if idle {
		delete(s.counters, key)
	}
	return idle
}

// Close implements [Limiter]. It hands back the calls that were taken and not made.
func (s *Shared) Close(ctx context.Context) {
	s.mu.Lock()
	if s.counters != nil {
		s.counters = nil
		close(s.closing)
	}
	s.mu.Unlock()
	defer s.abort()
	defer context.AfterFunc(ctx, s.abort)()
	s.running.Wait()
}
