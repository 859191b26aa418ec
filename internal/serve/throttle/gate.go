package throttle

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// MaxWait is how long a request waits at a gate, in all.
	MaxWait = 2 * time.Second
	// maxWaiting is how many requests may wait at one.
	maxWaiting = 1024
	// memoryUnit is what memory is taken in multiples of. An ordinary call needs one,
	// and so comes to the gate only as it begins and ends.
	memoryUnit = 64 << 10
)

// ErrBusy means that a gate had no room in time.
var ErrBusy = errors.New("there is no room for more")

// A Client is a client application, which is what a gate is fair to.
type Client struct{ Tenant, Name string }

// A Gate shares out something scarce among clients: a target's turns, or bytes of
// memory. The more a client holds, the more it must leave free, so there is room for a
// newcomer even while the others give nothing back. A semaphore has one line for all, in
// which a newcomer would stand behind them, and cannot be resized while in use.
//
// The zero Gate is for turns, and has none until [Gate.Resize].
type Gate struct {
	isMemory bool

	mu         sync.Mutex
	size, used int64
	shares     map[Client]*share
	// waiting is in order of arrival.
	waiting []*waiter
	// extra is the one hold of memory that is outside the size. See [Gate.admitExtra].
	extra *Hold
	// clock counts the times that a share has begun or has given something back.
	clock   int64
	refused int64
}

// A share is what one client has at a gate. It exists while the client holds or waits.
type share struct {
	held int64
	// waiters counts its requests that wait, and stalled is the part of held that is theirs.
	waiters int
	stalled int64
	// since is when, by the gate's clock, it began or last gave something back.
	since int64
}

// A waiter is a hold that needs n more.
type waiter struct {
	hold  *Hold
	share *share
	n     int64
	// patient keeps its place when the line is full.
	patient bool
	// answer gets nil or ErrBusy, as it leaves the line.
	answer chan error
}

// NewMemory returns a gate for so many bytes.
func NewMemory(bytes int64) *Gate { return &Gate{isMemory: true, size: bytes} }

// NewProcessors returns a gate with turns at work that keeps a processor busy.
func NewProcessors() *Gate { return &Gate{size: 2 * int64(max(2, runtime.GOMAXPROCS(0)))} }

// Resize sets how much there is. What is held counts against the new size.
func (g *Gate) Resize(size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.size = int64(size)
	g.admit()
}

// Usage returns how much is held, and how many requests have had [ErrBusy].
func (g *Gate) Usage() (held, refused int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if held = g.used; g.extra != nil {
		held += g.extra.held
	}
	return held, g.refused
}

// fits reports whether a client may have n more. One that is alone can have three
// quarters. While it does, a second can have a seventh and a third a twentieth, and
// clients that ask at the same time get equal parts. Anyone's first turn needs only
// to be free, and of fewer than four, none is kept back.
func (g *Gate) fits(s *share, n int64) bool {
	keptBack := math.Sqrt(float64(s.held+n-1) * float64(g.size) / 12)
	return g.size-g.used-n >= int64(keptBack)
}

// take adds n to a hold, for which it waits up to the limit.
func (g *Gate) take(ctx context.Context, h *Hold, n int64, limit time.Duration, patient bool) error {
	w := g.takeOrJoinLine(h, n, patient)
	if w == nil {
		return nil
	}
	began, timer := time.Now(), time.NewTimer(limit)
	defer timer.Stop()
	defer func() { h.waited += time.Since(began) }()
	var why error
	select {
	case err := <-w.answer:
		return err
	case <-timer.C:
		why = ErrBusy
	case <-ctx.Done():
		why = ctx.Err()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.Contains(g.waiting, w) { // Or it has been answered in the meantime.
		g.answer(w, why)
		g.admit()
	}
	return <-w.answer
}

// takeOrJoinLine returns nil if there is no need to wait.
func (g *Gate) takeOrJoinLine(h *Hold, n int64, patient bool) *waiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h == g.extra {
		h.held += n
		return nil
	}
	s := g.shareOf(h.client)
	if len(g.waiting) == 0 && g.fits(s, n) {
		h.held += n
		g.count(s, n)
		return nil
	}
	w := &waiter{hold: h, share: s, n: n, patient: patient, answer: make(chan error, 1)}
	g.waiting = append(g.waiting, w)
	s.waiters++
	s.stalled += h.held
	if g.admit(); len(g.waiting) > maxWaiting {
		g.shortenLine()
	}
	return w
}

// give takes n back from a hold.
func (g *Gate) give(h *Hold, n int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.shareOf(h.client)
	g.clock++
	s.since = g.clock
	if h.held -= n; h != g.extra {
		g.count(s, -n)
	} else if h.held == 0 || g.fits(s, h.held) {
		g.extra = nil
		g.count(s, h.held)
	}
	g.forget(h.client, s)
	g.admit()
}

// admit serves first the client that would then hold least, and equals by turns.
// The rest wait behind it, or a large need would never be met.
func (g *Gate) admit() {
	for len(g.waiting) > 0 {
		w := slices.MinFunc(g.waiting, func(a, b *waiter) int {
			return cmp.Or(cmp.Compare(a.share.held+a.n, b.share.held+b.n), cmp.Compare(a.share.since, b.share.since))
		})
		if g.fits(w.share, w.n) {
			g.count(w.share, w.n)
			g.answer(w, nil)
		} else if !g.admitExtra() {
			return
		}
	}
}

// admitExtra lets one request at a time have memory outside the size, if waiting for its
// client's other requests would not help. Without that, a request that is larger than a
// share could never run, and those that grow could each wait for what the others hold.
func (g *Gate) admitExtra() bool {
	if !g.isMemory || g.extra != nil {
		return false
	}
	i := slices.IndexFunc(g.waiting, func(w *waiter) bool {
		running := w.share.held - w.share.stalled
		return 2*running < w.share.stalled+w.n
	})
	if i < 0 {
		return false
	}
	w := g.waiting[i]
	g.extra = w.hold
	g.count(w.share, -w.hold.held)
	g.answer(w, nil)
	return true
}

// shortenLine turns away the latest request of the client that has most in the line.
func (g *Gate) shortenLine() {
	var last *waiter
	for _, w := range g.waiting {
		if !w.patient && (last == nil || w.share.waiters >= last.share.waiters) {
			last = w
		}
	}
	if last != nil {
		g.answer(last, ErrBusy)
	}
}

// answer takes a waiter out of the line. With a nil error, its hold grows.
func (g *Gate) answer(w *waiter, err error) {
	i := slices.Index(g.waiting, w)
	g.waiting = slices.Delete(g.waiting, i, i+1)
	w.share.waiters--
	w.share.stalled -= w.hold.held
	if err == nil {
		w.hold.held += w.n
	} else if errors.Is(err, ErrBusy) {
		g.refused++
	}
	g.forget(w.hold.client, w.share)
	w.answer <- err
}

func (g *Gate) count(s *share, n int64) {
	s.held += n
	g.used += n
}

func (g *Gate) shareOf(c Client) *share {
	s := g.shares[c]
	if s == nil {
		if g.shares == nil {
			g.shares = map[Client]*share{}
		}
		g.clock++
		s = &share{since: g.clock}
		g.shares[c] = s
	}
	return s
}

func (g *Gate) forget(c Client, s *share) {
	if s.held == 0 && s.waiters == 0 {
		delete(g.shares, c)
	}
}
