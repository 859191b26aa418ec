// Package hint tells a store's watchers about commits made in this process.
package hint

import (
	"context"
	"sync"
)

// A Hub passes hints to whoever is watching. The zero Hub is ready to use.
type Hub struct {
	mu       sync.Mutex
	watchers map[*func(tenant string)]struct{}
}

// Watch passes hints to changed, one at a time, until ctx is done, and returns
// the cause. It never calls changed after it has returned.
func (h *Hub) Watch(ctx context.Context, changed func(tenant string)) error {
	h.mu.Lock()
	if h.watchers == nil {
		h.watchers = map[*func(string)]struct{}{}
	}
	h.watchers[&changed] = struct{}{}
	h.mu.Unlock()

	<-ctx.Done()

	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.watchers, &changed)
	return context.Cause(ctx)
}

// Send tells every watcher that tenant has changed.
func (h *Hub) Send(tenant string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for changed := range h.watchers {
		(*changed)(tenant)
	}
}
