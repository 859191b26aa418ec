// Package follow holds what the readers of the audit log share: usage, sinks and the
// ledger each follow a [payloadlog.OrderedStore], off the path of a call.
package follow

import (
	"context"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A Follower works through the audit records as they are written.
type Follower interface {
	// Run follows until ctx is done.
	Run(ctx context.Context)
	// AllowPrune is asked before the records older than a time are deleted. It returns
	// that time, an earlier one if it still needs some of them, or zero if there are none.
	AllowPrune(ctx context.Context, before time.Time) (time.Time, error)
}

// A DroppingStore drops its oldest records by itself, as the one in memory does.
type DroppingStore interface {
	DroppedBefore(tenant string) time.Time
}

// Oldest returns before, or the time of an older record whose write a follower has yet to
// come to. The function reached says how far the follower is in a tenant.
func Oldest(ctx context.Context, s payloadlog.OrderedStore, before time.Time, reached func(tenant string) (int64, error)) (time.Time, error) {
	const page = 10_000
	var latest map[string]int64
	for more := true; more; {
		var err error
		if latest, more, err = s.Latest(ctx); err != nil {
			return before, err
		}
	}
	for tenant, last := range latest {
		position, err := reached(tenant)
		for err == nil && position < last {
			var writes []payloadlog.Write
			if writes, err = s.Writes(ctx, tenant, position, page); len(writes) == 0 {
				break
			}
			for _, w := range writes {
				if position = w.Position; w.Time.Before(before) {
					before = w.Time
				}
			}
		}
		if err != nil {
			return before, err
		}
	}
	return before, nil
}
