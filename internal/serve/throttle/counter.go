package throttle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const (
	// reloadInterval is how long calls are refused on one read of the store, and
	// pollInterval how long while other replicas hold what is left.
	reloadInterval = time.Second
	pollInterval   = 50 * time.Millisecond
	// expiryMargin keeps an entry in a store whose clock is ahead of the replicas'.
	expiryMargin = 5 * time.Minute
)

// storedCount is the value of a limit's entry in the store.
type storedCount struct {
	Slots window `json:"slots"`
}

// A counter is one replica's part in one limit.
type counter struct {
	state       store.State
	tenant, key string
	// asked is when a call last came. [Shared.mu] guards it.
	asked time.Time
	// waiting is how many calls wait for the lock in order to be counted.
	waiting atomic.Int64

	// locked is a lock that can be waited for with a context. It guards what follows.
	locked chan struct{}
	// limit is that of the latest call.
	limit clientapp.RateLimit
	// stored, version and expires are the entry as it was at the time loaded.
	stored  window
	version store.Version
	expires time.Time
	loaded  time.Time
	// unsettled are this replica's blocks that the store may have. Calls use the latest,
	// while it is among them and open.
	unsettled []*block
	latest    *block
	open      bool
}

func (c *counter) lock(ctx context.Context) error {
	select {
	case c.locked <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *counter) unlock() { <-c.locked }

func (c *counter) hasCall(now time.Time) bool { return c.open && c.latest.usable(c.limit, now) }

// peek returns what the limit has left, and takes nothing.
func (c *counter) peek(ctx context.Context, limit clientapp.RateLimit) (room, error) {
	if err := c.lock(ctx); err != nil {
		return room{}, err
	}
	defer c.unlock()
	c.limit = limit
	now := time.Now()
	if c.hasCall(now) {
		return room{free: 1}, nil
	}
	if r := c.room(now); c.trusts(r, now) {
		return r, nil
	}
	err := c.load(ctx)
	return c.room(time.Now()), err
}

// reserve sees to it that the latest block has a call, unless it returns a wait or an
// error. If certain, the call is sure to be made. The counter must be locked.
func (c *counter) reserve(ctx context.Context, limit clientapp.RateLimit, certain bool) (r room, err error) {
	c.limit = limit
	now := time.Now()
	if c.hasCall(now) {
		return room{free: 1}, nil
	}
	if r = c.room(now); r.free == 0 && c.trusts(r, now) {
		return r, nil
	}
	err = c.update(ctx, func(now time.Time) error {
		if r = c.room(now); r.free == 0 {
			return nil
		}
		b := newBlock(limit, c.latest.nextSize(limit, r.free, 1+int(c.waiting.Load()), now), certain, now)
		if err := c.write(ctx, c.settled().current(limit, now).with(b.taken).compact(limit, now)); err != nil {
			c.unsettled = append(c.unsettled, b) // The write may have been made.
			return err
		}
		c.unsettled, c.latest, c.open = []*block{b}, b, true
		return nil
	})
	return r, err
}

// settle hands back the calls that were taken and not made, once their block has ended
// or if the replica is stopping. It also keeps the entry for a period that has grown.
func (c *counter) settle(ctx context.Context, stopping bool) error {
	if err := c.lock(ctx); err != nil {
		return err
	}
	defer c.unlock()
	if !c.needsWrite() || !stopping && c.hasCall(time.Now()) {
		return nil
	}
	return c.update(ctx, func(time.Time) error {
		if !c.needsWrite() {
			return nil
		}
		return c.write(ctx, c.settled())
	})
}

func (c *counter) needsWrite() bool {
	return slices.ContainsFunc(c.unsettled, func(b *block) bool { return !b.exact() }) ||
		c.version != 0 && c.expiry(c.stored).Sub(c.expires) > expiryMargin/2
}

// settled returns a copy of the stored window, with this replica's blocks as they were used.
func (c *counter) settled() window {
	w := slices.Clone(c.stored)
	for _, b := range c.unsettled {
		if i := slices.Index(w, b.taken); i >= 0 {
			w = slices.Delete(w, i, i+1).with(b.used...)
		}
	}
	return w
}

func (c *counter) room(now time.Time) room {
	return c.settled().current(c.limit, now).room(c.limit, now)
}

// trusts reports whether the entry was read recently enough to go by r.
func (c *counter) trusts(r room, now time.Time) bool {
	age := now.Sub(c.loaded)
	return age < pollInterval || age < reloadInterval && !r.held
}

// update loads the entry and runs change, again and again while another replica writes first.
func (c *counter) update(ctx context.Context, change func(now time.Time) error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, pollInterval) {
		if err := c.load(ctx); err != nil {
			return err
		}
		if err := change(time.Now()); !errors.Is(err, store.ErrConflict) {
			return err
		}
		if err := delay.For(ctx, rand.N(pause)); err != nil {
			return err
		}
	}
}

func (c *counter) load(ctx context.Context) error {
	entry, err := c.state.Load(ctx, c.tenant, c.key)
	switch {
	case errors.Is(err, store.ErrNotFound): // What is known still counts, in case it expired early.
	case err != nil:
		return err
	default:
		var count storedCount
		if err := json.Unmarshal(entry.Value, &count); err != nil {
			return fmt.Errorf("the state entry %q is unreadable: %w", c.key, err)
		}
		c.stored = count.Slots
	}
	c.version, c.expires, c.loaded = entry.Version, entry.Expires, time.Now()
	c.unsettled = slices.DeleteFunc(c.unsettled, func(b *block) bool { return !slices.Contains(c.stored, b.taken) })
	c.open = c.open && slices.Contains(c.unsettled, c.latest)
	return nil
}

// write stores a window in which this replica's blocks are settled.
func (c *counter) write(ctx context.Context, w window) error {
	c.open = false // Even a write that fails may have handed back the rest.
	value, err := json.Marshal(storedCount{w})
	if err != nil {
		return err
	}
	expires := c.expiry(w)
	version, err := c.state.Swap(ctx, c.tenant, c.key, c.version, value, expires)
	if err != nil {
		return err
	}
	c.stored, c.version, c.expires, c.loaded, c.unsettled = w, version, expires, time.Now(), nil
	return nil
}

// expiry returns when an entry for w may end. That is never sooner than before, since
// another replica may already know of a longer period.
func (c *counter) expiry(w window) time.Time {
	last := c.loaded
	if len(w) > 0 {
		last = time.Unix(0, w[len(w)-1].At).Add(time.Duration(c.limit.Per))
	}
	if expires := last.Add(expiryMargin); expires.After(c.expires) {
		return expires
	}
	return c.expires
}
