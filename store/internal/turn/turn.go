// Package turn shares a database's connections and locks among kinds of work, so
// that no kind can keep the others waiting for long.
package turn

import (
	"context"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/store"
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
	all, long *fairQueue
}

// A fairQueue has at most one waiting view of each actor. So however many one actor
// asks for, another's, and the reload that a tenant's calls wait for, come after one of them.
type fairQueue struct {
	turns  Queue
	actors Lines
}

func (q *fairQueue) take(ctx context.Context) error {
	if actor := store.ViewHintOf(ctx).Actor; actor != "" {
		end, err := q.actors.Take(ctx, actor)
		if err != nil {
			return err
		}
		defer end()
	}
	return q.turns.Take(ctx)
}

// WaitLimit is the longest wait behind work that should be short, since an
// administrator's request has no deadline of its own.
const WaitLimit = 15 * time.Second

// NewViews returns the limits for a pool of a given size.
func NewViews(connections int) Views {
	return Views{&fairQueue{turns: NewQueue(connections / 2)}, &fairQueue{turns: NewQueue(connections / 4)}}
}

// Take waits until a view may begin.
func (v Views) Take(ctx context.Context) (end func(), err error) {
	endLong := func() {}
	if store.ViewHintOf(ctx).Long {
		if err := v.long.take(ctx); err != nil {
			return nil, err
		}
		endLong = v.long.turns.End
	}
	ctx, cancel := context.WithTimeout(ctx, WaitLimit)
	defer cancel()
	if err := v.all.take(ctx); err != nil {
		endLong()
		return nil, err
	}
	return func() { v.all.turns.End(); endLong() }, nil
}

// Lines admits one caller at a time for each name, such as a tenant's. The zero value is ready to use.
type Lines struct {
	mu     sync.Mutex
	queues map[string]*line // of those with callers
}

type line struct {
	Queue
	callers int
}

// Take waits for a turn in the named line.
func (l *Lines) Take(ctx context.Context, name string) (end func(), err error) {
	l.mu.Lock()
	if l.queues == nil {
		l.queues = map[string]*line{}
	}
	q := l.queues[name]
	if q == nil {
		q = &line{Queue: NewQueue(1)}
		l.queues[name] = q
	}
	q.callers++
	l.mu.Unlock()

	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if q.callers--; q.callers == 0 {
			delete(l.queues, name)
		}
	}
	if err := q.Take(ctx); err != nil {
		leave()
		return nil, err
	}
	return func() { q.End(); leave() }, nil
}
