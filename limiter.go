package mcpgov

import (
	"context"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A Limiter counts calls against rate limits. Supply one to count across
// replicas. It must be safe for concurrent use.
type Limiter interface {
	// Take counts one call against all of the quotas and returns zero or, if any is
	// used up, counts it against none and returns how long until all have room.
	// It is asked only about calls that have a limit. An error refuses the call.
	Take(ctx context.Context, quotas []Quota) (retryAfter time.Duration, err error)
}

// A Quota is one allowance that a call draws on.
type Quota struct {
	// Key names what is limited, a client or a tool of one tenant. It is the same
	// on every replica, and survives a rename.
	Key string
	// Limit is the one configured at present.
	Limit clientapp.RateLimit
}

// limiterTimeout bounds the wait for a host's limiter.
const limiterTimeout = 3 * time.Second

func limiterOrLocal(shared Limiter) throttle.Limiter {
	if shared == nil {
		return &throttle.Local{}
	}
	return timedLimiter{shared}
}

type timedLimiter struct{ shared Limiter }

func (l timedLimiter) Take(ctx context.Context, quotas []throttle.Quota) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, limiterTimeout)
	defer cancel()
	asked := make([]Quota, len(quotas))
	for i, q := range quotas {
		asked[i] = Quota(q)
	}
	return l.shared.Take(ctx, asked)
}
