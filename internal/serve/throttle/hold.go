package throttle

import (
	"context"
	"time"
)

// A Hold is what one request has from a [Gate]. It is for one goroutine at a time.
type Hold struct {
	gate   *Gate
	client Client
	// size is what was asked for. held is that in whole units, and is guarded by the gate's lock.
	size, held int64
	waited     time.Duration
}

// NewHold returns an empty hold of a client's. Once it has grown, it must be released.
func (g *Gate) NewHold(client Client) *Hold { return &Hold{gate: g, client: client} }

// At reports whether the hold, which may be nil, is from the gate.
func (h *Hold) At(g *Gate) bool { return h != nil && h.gate == g }

// Size returns how much is held.
func (h *Hold) Size() int64 { return h.size }

// Waited returns for how long it has waited to grow, in all.
func (h *Hold) Waited() time.Duration { return h.waited }

// Grow adds n, for which it waits as long as the hold has left of [MaxWait]. After an
// error, which is [ErrBusy] or the context's, the hold is as it was.
func (h *Hold) Grow(ctx context.Context, n int64) error {
	return h.grow(ctx, n, MaxWait-h.waited, false)
}

// GrowPatiently is [Hold.Grow] for work that cannot be repeated. It waits until the
// hold has waited for as long as the limit, and is not turned out of a full line.
func (h *Hold) GrowPatiently(ctx context.Context, n int64, limit time.Duration) error {
	return h.grow(ctx, n, limit-h.waited, true)
}

func (h *Hold) grow(ctx context.Context, n int64, limit time.Duration, patient bool) error {
	if more := h.inUnits(h.size+n) - h.held; more > 0 {
		if err := h.gate.take(ctx, h, more, limit, patient); err != nil {
			return err
		}
	}
	h.size += n
	return nil
}

// ShrinkTo gives back whatever is held beyond size.
func (h *Hold) ShrinkTo(size int64) {
	h.size = min(h.size, size)
	if spare := h.held - h.inUnits(h.size); spare > 0 {
		h.gate.give(h, spare)
	}
}

// Release gives everything back. The hold may be nil.
func (h *Hold) Release() {
	if h != nil {
		h.ShrinkTo(0)
	}
}

// Detach returns a new hold of n, at once, for a part of h that outlasts its request.
// The caller is about to give that part back from h.
func (h *Hold) Detach(n int64) *Hold {
	g := h.gate
	part := &Hold{gate: g, client: h.client, size: n, held: h.inUnits(n)}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.count(g.shareOf(h.client), part.held)
	return part
}

// Absorb moves all of another hold of the same gate into h, at once.
func (h *Hold) Absorb(other *Hold) {
	g := h.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	mine, theirs := g.shareOf(h.client), g.shareOf(other.client)
	if other == g.extra {
		g.extra = h
		g.count(mine, -h.held)
	} else if g.count(theirs, -other.held); h != g.extra {
		g.count(mine, other.held)
	}
	h.size, h.held = h.size+other.size, h.held+other.held
	other.size, other.held = 0, 0
	g.forget(h.client, mine)
	g.forget(other.client, theirs)
	g.admit()
}

func (h *Hold) inUnits(size int64) int64 {
	if !h.gate.isMemory {
		return size
	}
	return (size + memoryUnit - 1) / memoryUnit * memoryUnit
}
