package mcpgov

import (
	"context"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/delay"
)

const (
	// pruneInterval is the longest pause between two prunings of the audit records.
	pruneInterval = 10 * time.Minute
	// pruneRetry is the first pause after a pruning that a follower held back. It then doubles.
	pruneRetry = time.Second
	// sweepInterval is the pause between two sweeps of expired state.
	sweepInterval = time.Minute
)

// retain runs the followers of the audit log, and deletes expired state and the audit records
// that are older than age, now and from time to time, until stop is called. Replicas need
// not take turns: deleting is idempotent.
func (g *Gateway) retain(age time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, f := range g.followers {
		running.Go(func() { f.Run(ctx) })
	}
	if age > 0 {
		running.Go(func() { g.pruneEvery(ctx, min(age, pruneInterval), age) })
	}
	running.Go(func() { g.deleteEvery(ctx, sweepInterval, "expired state", g.pipeline.Shared.Sweep) })
	running.Go(func() { g.deleteEvery(ctx, sweepInterval, "idle tool lists", g.catalog.SweepLists) })
	if accounts := g.pipeline.Accounts; accounts.Check() == nil {
		running.Go(func() { g.deleteEvery(ctx, sweepInterval, "connections that have ended", accounts.Sweep) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// pruneEvery deletes the audit records that are older than age, until ctx is done. A follower
// that is behind, as at a start, has usually caught up long before the next turn.
func (g *Gateway) pruneEvery(ctx context.Context, interval, age time.Duration) {
	for retry := pruneRetry; ctx.Err() == nil; {
		var heldBack bool
		g.deleteNow(ctx, "old audit records", func(ctx context.Context) (n int, err error) {
			n, heldBack, err = g.prune(ctx, time.Now().Add(-age))
			return n, err
		})
		if heldBack {
			_ = delay.For(ctx, min(retry, interval))
			retry = min(2*retry, interval)
		} else {
			_ = delay.For(ctx, interval)
			retry = pruneRetry
		}
	}
}

// prune deletes the audit records that are older than before, unless a follower holds them back.
func (g *Gateway) prune(ctx context.Context, before time.Time) (n int, heldBack bool, _ error) {
	for _, f := range g.followers {
		allowed, err := f.AllowPrune(ctx, before)
		if err != nil {
			return 0, false, err
		}
		before, heldBack = allowed, heldBack || !allowed.IsZero() && allowed.Before(before)
	}
	n, err := g.audit.Prune(ctx, before)
	return n, heldBack, err
}

// deleteEvery calls remove, with a pause after each call, until ctx is done.
func (g *Gateway) deleteEvery(ctx context.Context, interval time.Duration, what string, remove func(context.Context) (int, error)) {
	for ctx.Err() == nil {
		g.deleteNow(ctx, what, remove)
		_ = delay.For(ctx, interval)
	}
}

func (g *Gateway) deleteNow(ctx context.Context, what string, remove func(context.Context) (int, error)) {
	limited, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	if n, err := remove(limited); err != nil && ctx.Err() == nil {
		g.logger.Warn("mcpgov: "+what+" could not be deleted", "error", err)
	} else if n > 0 {
		g.logger.Debug("mcpgov: deleted "+what, "records", n)
	}
}
