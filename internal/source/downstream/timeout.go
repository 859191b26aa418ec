package downstream

import (
	"context"
	"sync"
	"time"
)

// A lazyTimeout is [context.WithTimeout] for work that seldom waits, such as
// finding a secret or a token that is at hand. It sets no timer until it is first
// consulted.
type lazyTimeout struct {
	parent   context.Context
	deadline time.Time

	mu       sync.Mutex
	started  context.Context
	stop     context.CancelFunc
	canceled bool
}

func withLazyTimeout(parent context.Context, timeout time.Duration) *lazyTimeout {
	return &lazyTimeout{parent: parent, deadline: time.Now().Add(timeout)}
}

func (t *lazyTimeout) Deadline() (time.Time, bool) { return t.start().Deadline() }
func (t *lazyTimeout) Done() <-chan struct{}       { return t.start().Done() }
func (t *lazyTimeout) Err() error                  { return t.start().Err() }
func (t *lazyTimeout) Value(key any) any           { return t.start().Value(key) }

func (t *lazyTimeout) start() context.Context {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.started == nil {
		t.started, t.stop = context.WithDeadline(t.parent, t.deadline)
		if t.canceled {
			t.stop()
		}
	}
	return t.started
}

func (t *lazyTimeout) cancel() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.canceled = true
	if t.stop != nil {
		t.stop()
	}
}
