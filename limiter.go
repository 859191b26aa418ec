package mcpgov

import (
	"context"
	"time"

	"github.com/mcpgov/mcpgov/internal/throttle"
)

// A Limiter counts calls against rate limits. Supply one to count across
// replicas. It must be safe for concurrent use.
type Limiter interface {
	// Take counts one call against all of the quotas and returns zero or, if any is
	// used up, counts it against none and returns how long until all have room.
	// It is asked only about calls that have a limit. An error refuses the call.
	Take(ctx context.Context, quotas []Quota) (retryAfter time.Duration, err error)
}

// A Quota is one allowance that a call draws on. Its Key is the same on every
// replica, and survives a rename. Its Limit is the one configured at present.
type Quota = throttle.Quota

// limiterTimeout bounds the wait for a host's limiter.
const limiterTimeout = 3 * time.Second

func limiterOrLocal(shared Limiter) Limiter {
	if shared == nil {
		return &throttle.Local{}
	}
	return timedLimiter{shared}
}

type timedLimiter struct{ Limiter }

func (l timedLimiter) Take(ctx context.Context, quotas []Quota) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, limiterTimeout)
	defer cancel()
	return l.Limiter.Take(ctx, quotas)
}
