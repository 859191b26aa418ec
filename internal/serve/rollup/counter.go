// Package rollup counts the audit records, by hour, day and month, in a store's state, and
// answers queries of usage from those counts.
package rollup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

// Counting is done after this pause, or once this much is stored: the memory store soon drops records.
const (
	interval    = time.Minute
	soonRecords = 5_000
	soonBytes   = 8 << 20
	// fewWrites cost less to count than a tenant's head does to read and save. So they wait
	// for the pause to end, unless the store drops records.
	fewWrites = 2_000
)

// limits are the sizes of the work. Tests make them small.
type limits struct {
	// stepWrites is how many writes are counted in one compare-and-swap.
	stepWrites int
	// headRows is how many rows a head may keep, and partRows how many a bucket's part may.
	headRows, partRows int
	// queryWrites is the longest backlog that a query counts before it answers.
	queryWrites int64
}

// A Counter follows the audit log. Every replica runs one, and they need no lease: of
// two that count the same writes, one fails to save, and leaves the rest to the other.
type Counter struct {
	config store.Store
	audit  payloadlog.OrderedStore
	state  store.State
	logger *slog.Logger
	// redactor is that of the records.
	redactor payloadlog.Redactor
	limits
	kept keptListings

	// turn is held for each step, so that one replica's queries do not repeat each other's work.
	turn chan struct{}
	wake chan struct{}
	// records and bytes have been stored since counting last began.
	records, bytes atomic.Int64
}

// New returns a counter of audit's records, which keeps its rollups in state.
func New(config store.Store, audit payloadlog.OrderedStore, state store.State, redactor payloadlog.Redactor, logger *slog.Logger) *Counter {
	return &Counter{
		config: config, audit: audit, state: state, redactor: redactor, logger: logger,
		limits: limits{stepWrites: 20_000, headRows: 2048, partRows: 16_384, queryWrites: 200_000},
		turn:   make(chan struct{}, 1), wake: make(chan struct{}, 1),
	}
}

func (c *Counter) book(tenant string) book { return book{c.state, tenant, c.partRows} }

// Stored tells the counter of new records. It does not block.
func (c *Counter) Stored(records, bytes int) {
	if c.records.Add(int64(records)) >= soonRecords || c.bytes.Add(int64(bytes)) >= soonBytes {
		c.hurry()
	}
}

func (c *Counter) hurry() {
	c.records.Store(0)
	c.bytes.Store(0)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Run counts from time to time, until ctx is done.
func (c *Counter) Run(ctx context.Context) {
	counted := map[string]int64{} // An idle tenant costs no query.
	_, drops := c.audit.(follow.DroppingStore)
	ticks := time.Tick(interval)
	for {
		var early bool
		select {
		case <-ticks:
		case <-c.wake:
			early = !drops
		case <-ctx.Done():
			return
		}
		err := c.eachTenant(ctx, func(tenant string, latest int64) error {
			if n := latest - counted[tenant]; n == 0 || early && n > 0 && n < fewWrites {
				return nil
			}
			_, err := c.advance(ctx, tenant, latest)
			if err == nil {
				counted[tenant] = latest
			} else if errors.Is(err, store.ErrConflict) {
				return nil // Another replica is at it.
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			c.logger.Warn("mcpgov: usage could not be counted, and will be tried again", "error", err)
		}
	}
}

// AllowPrune counts every record first.
func (c *Counter) AllowPrune(ctx context.Context, before time.Time) (time.Time, error) {
	err := c.eachTenant(ctx, func(tenant string, latest int64) error {
		_, err := c.reach(ctx, tenant, latest)
		return err
	})
	if err != nil {
		err = fmt.Errorf("counting their usage: %w", err)
	}
	return before, err
}

// eachTenant calls do with each tenant's latest position. One's error does not stop the others.
func (c *Counter) eachTenant(ctx context.Context, do func(tenant string, latest int64) error) (err error) {
	var positions map[string]int64
	for more := true; more; {
		if positions, more, err = c.audit.Latest(ctx); err != nil {
			return err
		}
	}
	for tenant, latest := range positions {
		if names.Slug(tenant) == nil { // Nobody can ask about any other.
			err = errors.Join(err, do(tenant, latest))
		}
	}
	return err
}

// current returns a head that has all that was stored before the call, unless the backlog is long.
func (c *Counter) current(ctx context.Context, tenant string) (h *head, complete bool, err error) {
	if h, err = c.book(tenant).head(ctx); err != nil {
		return nil, false, err
	}
	// A store numbers a backlog in parts. It may be another tenant's, so the parts are bounded too.
	const mostParts = 32
	var latest int64
	for part := 0; part < mostParts && !complete && latest-h.position <= c.queryWrites; part++ {
		positions, more, err := c.audit.Latest(ctx)
		if err != nil {
			return nil, false, err
		}
		latest, complete = positions[tenant], !more
	}
	if latest-h.position > c.queryWrites {
		complete = false
	} else if latest != h.position {
		h, err = c.reach(ctx, tenant, latest)
	}
	if !complete {
		c.hurry()
	}
	return h, complete, err
}

// reach is advance, which goes on if another replica is counting too.
func (c *Counter) reach(ctx context.Context, tenant string, latest int64) (*head, error) {
	for {
		if h, err := c.advance(ctx, tenant, latest); !errors.Is(err, store.ErrConflict) {
			return h, err
		}
	}
}

// advance counts a tenant's writes up to a position.
func (c *Counter) advance(ctx context.Context, tenant string, latest int64) (*head, error) {
	for {
		if h, err := c.step(ctx, tenant, latest); err != nil || h.position >= latest {
			return h, err
		}
	}
}

// step does the next piece of work, if there is any, and returns the head.
func (c *Counter) step(ctx context.Context, tenant string, latest int64) (*head, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	book := c.book(tenant)
	h, err := book.head(ctx)
	if err != nil {
		return nil, err
	}
	switch {
	case h.closed: // Its filing was cut short, or is another replica's.
	case h.position < latest:
		if err = c.count(ctx, tenant, h, latest); err == nil {
			h.closed = h.size() > c.headRows
			err = book.save(ctx, h)
		}
	case h.position > latest:
		err = c.rewind(ctx, book, h)
	}
	if h.closed && err == nil {
		if err = book.file(ctx, h); err == nil {
			_, err = c.state.Sweep(ctx) // The gateway sweeps only the state of its configuration's store.
		}
	}
	return h, err
}

// rewind is for a head that is past the end of the log. Either it was saved since that end
// was read, or the log was restored without the rollups, and counting must go on from its end.
func (c *Counter) rewind(ctx context.Context, book book, h *head) error {
	positions, _, err := c.audit.Latest(ctx)
	if err != nil || positions[book.tenant] >= h.position {
		return err
	}
	h.position, h.lost = positions[book.tenant], time.Now().UnixMicro()
	return book.save(ctx, h)
}
