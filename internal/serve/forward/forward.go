// Package forward sends the audit records to a sink: at least once, from one replica at a
// time, and off the path of a call. How far each tenant has come is kept in the store's state.
package forward

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

const (
	pollInterval = time.Second
	// maxPause bounds the pause after a tenant's failure, which doubles with each.
	maxPause  = 30 * time.Second
	leaseTerm = 10 * time.Second
	// sendTimeout is the sink's for one batch, and turnTimeout bounds a turn whose store hangs.
	sendTimeout = 30 * time.Second
	turnTimeout = 10 * time.Minute
	// closeTimeout is how long the last records are waited for.
	closeTimeout = 5 * time.Second
)

// A Forwarder is the [follow.Follower] of one sink.
type Forwarder struct {
	sink     payloadlog.Sink
	key      string // of each tenant's place in the state
	state    store.State
	audit    payloadlog.OrderedStore
	lease    *follow.Lease
	log      *slog.Logger
	redactor payloadlog.Redactor

	// What follows is for Run, and then for Close.
	tenants map[string]*progress
	// sending holds a token while the sink has a batch, which may be past its time.
	sending chan struct{}
}

// progress is what a replica remembers of a tenant between rounds.
type progress struct {
	// sent is the last position that some replica is known to have sent.
	sent int64
	// pause is zero unless the last turn failed. The next is then not before retry.
	pause time.Duration
	retry time.Time
}

// New returns the forwarder of the named sink. The redactor is for the sink's errors.
func New(name string, sink payloadlog.Sink, state store.State, audit payloadlog.OrderedStore, log *slog.Logger, redactor payloadlog.Redactor) *Forwarder {
	return &Forwarder{
		sink: sink, key: "sink/" + name, state: state, audit: audit, lease: follow.NewLease(state, "sink/"+name, leaseTerm),
		log: log.With("sink", name), redactor: redactor, tenants: map[string]*progress{}, sending: make(chan struct{}, 1),
	}
}

// Run implements [follow.Follower].
func (f *Forwarder) Run(ctx context.Context) {
	for failing := false; ; {
		err := f.catchUp(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			f.log.Warn("mcpgov: cannot look for audit records to send to a sink; retrying", "error", err)
		}
		if failing = err != nil; delay.For(ctx, pollInterval) != nil {
			return
		}
	}
}

// Close follows the end of Run. It sends the last records if that is quick, and leaves any
// others to the next replica.
func (f *Forwarder) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	_ = f.catchUp(ctx)
	f.lease.Release(ctx)
}

// catchUp gives the tenants turns until none has more that can be sent now.
func (f *Forwarder) catchUp(ctx context.Context) error {
	for more := true; more; {
		limited, cancel := context.WithTimeout(ctx, turnTimeout)
		latest, unnumbered, err := f.audit.Latest(limited)
		if cancel(); err != nil {
			return err
		}
		more = unnumbered
		for _, tenant := range slices.Sorted(maps.Keys(latest)) {
			if f.tenants[tenant] == nil {
				f.tenants[tenant] = new(progress)
			}
			more = f.visit(ctx, tenant, f.tenants[tenant], latest[tenant]) || more
		}
	}
	return nil
}

// visit gives a tenant a turn if it is due one, and reports whether it should have another at once.
func (f *Forwarder) visit(ctx context.Context, tenant string, p *progress, latest int64) (more bool) {
	// A replica whose sink is stuck lets the lease run out, for another to take.
	if p.sent == latest || time.Now().Before(p.retry) || len(f.sending) > 0 {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	var held bool
	at, err := f.load(limited, tenant)
	if err == nil && at.Position != latest {
		held, err = f.lease.Do(limited, func(ctx context.Context) error { return f.turn(ctx, at, latest) })
	}
	switch {
	case ctx.Err() != nil, errors.Is(err, store.ErrConflict): // Another replica has taken over.
		return false
	case err != nil:
		if p.pause == 0 {
			f.log.Warn("mcpgov: cannot send audit records to a sink; they are kept, and sent when it answers", "tenant", tenant, "error", err)
		}
		p.pause = min(max(2*p.pause, pollInterval), maxPause)
		p.retry = time.Now().Add(p.pause)
		return false
	case p.pause > 0 && (held || at.Position == latest):
		f.log.Info("mcpgov: a sink is accepting audit records again", "tenant", tenant)
		p.pause = 0
	}
	p.sent = at.Position
	return held && at.Position < latest
}

// AllowPrune implements [follow.Follower]. A record is kept until the sink has it.
func (f *Forwarder) AllowPrune(ctx context.Context, before time.Time) (time.Time, error) {
	oldest, err := follow.Oldest(ctx, f.audit, before, func(tenant string) (int64, error) {
		at, err := f.load(ctx, tenant)
		return at.Position, err
	})
	if err != nil {
		return before, fmt.Errorf("finding what a sink still needs: %w", err)
	}
	if oldest.Before(before) {
		f.log.Warn("mcpgov: audit records are kept past their retention until a sink has them", "oldest", oldest)
	}
	return oldest, nil
}
