package throttle

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// MaxWait is how long a call waits at a gate.
	MaxWait = 2 * time.Second
	// maxWaiting is how many calls may wait at one.
	maxWaiting = 1024
)

// ErrBusy means that a gate had no room in time.
var ErrBusy = errors.New("too many calls are under way")

// A Gate caps the calls that are under way, and admits the others in order of
// arrival. Unlike a semaphore, it can be resized while in use.
type Gate struct {
	mu           sync.Mutex
	size, inside int
	// waiting is empty while there is room. Closing a channel admits its call.
	waiting []chan struct{}
}

// Resize sets the cap. The calls under way count against the new one.
func (g *Gate) Resize(size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.size = size
	g.admit()
}

// Enter returns nil once the call may proceed, which must then [Gate.Leave].
// The error is [ErrBusy] or the context's.
func (g *Gate) Enter(ctx context.Context) error {
	g.mu.Lock()
	if g.inside < g.size {
		g.inside++
		g.mu.Unlock()
		return nil
	}
	if len(g.waiting) >= maxWaiting {
		g.mu.Unlock()
		return ErrBusy
	}
	admitted := make(chan struct{})
	g.waiting = append(g.waiting, admitted)
	g.mu.Unlock()

	select {
	case <-admitted:
		return nil
	case <-time.After(MaxWait):
		return g.giveUp(admitted, ErrBusy)
	case <-ctx.Done():
		return g.giveUp(admitted, ctx.Err())
	}
}

// giveUp returns why, or nil if the call was admitted in the meantime.
func (g *Gate) giveUp(admitted chan struct{}, why error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.waiting, admitted)
	if i < 0 {
		return nil
	}
	g.waiting = slices.Delete(g.waiting, i, i+1)
	return why
}

// Leave makes room for another call.
func (g *Gate) Leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside--
	g.admit()
}

func (g *Gate) admit() {
	for ; g.inside < g.size && len(g.waiting) > 0; g.inside++ {
		close(g.waiting[0])
		g.waiting = g.waiting[1:]
	}
}
