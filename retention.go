package mcpgov

import (
	"context"
	"sync"
	"time"
)

const (
	// pruneInterval is the longest pause between two prunings of the audit records.
	pruneInterval = 10 * time.Minute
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
		prune := func(ctx context.Context) (int, error) { return g.prune(ctx, time.Now().Add(-age)) }
		running.Go(func() { g.deleteEvery(ctx, min(age, pruneInterval), "old audit records", prune) })
	}
	running.Go(func() { g.deleteEvery(ctx, sweepInterval, "expired state", g.pipeline.Shared.Sweep) })
	if accounts := g.pipeline.Accounts; accounts.Check() == nil {
		running.Go(func() { g.deleteEvery(ctx, sweepInterval, "connections that have ended", accounts.Sweep) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// prune deletes the audit records that are older than before, and that no follower still needs.
func (g *Gateway) prune(ctx context.Context, before time.Time) (_ int, err error) {
	for _, f := range g.followers {
		if before, err = f.AllowPrune(ctx, before); err != nil {
			return 0, err
		}
	}
	return g.audit.Prune(ctx, before)
}

// deleteEvery calls remove, with a pause after each call, until ctx is done.
func (g *Gateway) deleteEvery(ctx context.Context, pause time.Duration, what string, remove func(context.Context) (int, error)) {
	for ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, time.Hour)
		n, err := remove(limited)
		cancel()
		if err != nil && ctx.Err() == nil {
			g.logger.Warn("mcpgov: "+what+" could not be deleted", "error", err)
		} else if n > 0 {
			g.logger.Debug("mcpgov: deleted "+what, "records", n)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}
