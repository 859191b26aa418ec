// Package throttle holds calls to rate limits, to caps on concurrency, and to an
// allowance for those that rate limits do not count.
package throttle

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// Timeout bounds the wait for whatever keeps the counts.
const Timeout = 3 * time.Second

// sweepInterval is the least time between two searches of a map for entries to drop.
const sweepInterval = time.Minute

// A Quota is one rate limit that a call counts against.
type Quota struct {
	// Key is "{tenant}/client/{ID}" or "{tenant}/tool/{ID}".
	Key   string
	Limit clientapp.RateLimit
}

// String returns the quota's key and limit.
func (q Quota) String() string { return q.Key + " (" + q.Limit.String() + ")" }

// A Limiter counts calls against rate limits.
type Limiter interface {
	// Take counts a call against all of its quotas, or against none and says how long
	// to wait. A client's quota comes before a tool's.
	Take(ctx context.Context, quotas []Quota) (retryAfter time.Duration, err error)
	// Close stops the limiter's own work, and waits for that until ctx is done.
	Close(ctx context.Context)
}

// Local is a [Limiter] that counts in the memory of one process. The zero Local is
// ready for use.
type Local struct {
	mu     sync.Mutex
	counts map[string]*localCount
	swept  time.Time
}

type localCount struct {
	window window
	limit  clientapp.RateLimit
}

// Take implements [Limiter]. It does not fail.
func (l *Local) Take(_ context.Context, quotas []Quota) (retryAfter time.Duration, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.swept) >= sweepInterval {
		maps.DeleteFunc(l.counts, func(_ string, c *localCount) bool { return len(c.window.current(c.limit, now)) == 0 })
		l.swept = now
	}
	for _, q := range quotas {
		c := l.count(q)
		c.window = c.window.current(q.Limit, now)
		retryAfter = max(retryAfter, c.window.room(q.Limit, now).wait)
	}
	if retryAfter == 0 {
		for _, q := range quotas {
			c := l.counts[q.Key]
			c.window = c.window.with(slot{At: now.UnixNano(), Calls: 1}).compact(q.Limit, now)
		}
	}
	return retryAfter, nil
}

func (l *Local) count(q Quota) *localCount {
	if l.counts == nil {
		l.counts = map[string]*localCount{}
	}
	if l.counts[q.Key] == nil {
		l.counts[q.Key] = &localCount{}
	}
	l.counts[q.Key].limit = q.Limit
	return l.counts[q.Key]
}

// Close implements [Limiter]. There is nothing to stop.
func (*Local) Close(context.Context) {}
