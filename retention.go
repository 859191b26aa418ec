package mcpgov

import (
	"context"
	"time"
)

// pruneInterval is the longest pause between two prunings of the audit records.
const pruneInterval = 10 * time.Minute

// retain deletes the audit records that are older than age, now and from time to
// time, until stop is called. Replicas need not take turns: deleting is idempotent.
func (g *Gateway) retain(age time.Duration) (stop func()) {
	if age == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			g.prune(ctx, age)
			select {
			case <-time.After(min(age, pruneInterval)):
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (g *Gateway) prune(ctx context.Context, age time.Duration) {
	limited, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	n, err := g.audit.Prune(limited, time.Now().Add(-age))
	if err != nil && ctx.Err() == nil {
		g.logger.Warn("mcpgov: old audit records could not be deleted", "error", err)
	} else if n > 0 {
		g.logger.Debug("mcpgov: deleted old audit records", "records", n)
	}
}
