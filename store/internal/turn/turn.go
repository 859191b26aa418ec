// Package turn shares a database's connections and locks among kinds of work, so
// that no kind can keep the others waiting for long.
package turn

import (
	"context"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/longview"
)

// A Queue admits as many callers at once as its capacity, in the order of their arrival.
type Queue chan struct{}

// NewQueue returns a queue that admits n callers, or one if n is less.
func NewQueue(n int) Queue { return make(Queue, max(1, n)) }

// Take waits for a turn, which the caller ends with [Queue.End].
func (q Queue) Take(ctx context.Context) error {
	select {
	case q <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// End ends a turn.
func (q Queue) End() { <-q }

// Views lets views have half of a pool's connections, and long ones a quarter.
type Views struct {
	all, long Queue
}

// WaitLimit is the longest wait behind work that should be short, since an
// administrator's request has no deadline of its own.
const WaitLimit = 15 * time.Second

// NewViews returns the limits for a pool of a given size.
func NewViews(connections int) Views {
	return Views{NewQueue(connections / 2), NewQueue(connections / 4)}
}

// Take waits until a view may begin.
func (v Views) Take(ctx context.Context) (end func(), err error) {
	endLong := func() {}
	if longview.Is(ctx) {
		if err := v.long.Take(ctx); err != nil {
			return nil, err
		}
		endLong = v.long.End
	}
	ctx, cancel := context.WithTimeout(ctx, WaitLimit)
	defer cancel()
	if err := v.all.Take(ctx); err != nil {
		endLong()
		return nil, err
	}
	return func() { v.all.End(); endLong() }, nil
}

// Tenants admits one caller at a time for each tenant. The zero value is ready to use.
type Tenants struct {
	mu     sync.Mutex
	queues map[string]*tenantQueue // of those with callers
}

type tenantQueue struct {
	Queue
	callers int
}

// Take waits for a tenant's turn.
func (t *Tenants) Take(ctx context.Context, tenant string) (end func(), err error) {
	t.mu.Lock()
	if t.queues == nil {
		t.queues = map[string]*tenantQueue{}
	}
	q := t.queues[tenant]
	if q == nil {
		q = &tenantQueue{Queue: NewQueue(1)}
		t.queues[tenant] = q
	}
	q.callers++
	t.mu.Unlock()

	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if q.callers--; q.callers == 0 {
			delete(t.queues, tenant)
		}
	}
	if err := q.Take(ctx); err != nil {
		leave()
		return nil, err
	}
	return func() { q.End(); leave() }, nil
}
