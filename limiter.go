package mcpgov

import (
	"context"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A Limiter counts calls against rate limits. Supply one to count somewhere other
// than in the store. It must be safe for concurrent use.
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

// newLimiter returns the host's limiter, or one that counts in the store, or failing
// that in memory.
func newLimiter(opts Options) throttle.Limiter {
	if opts.Limiter != nil {
		return hostLimiter{opts.Limiter}
	}
	if state, ok := opts.Store.(store.State); ok {
		return throttle.NewShared(state)
	}
	return &throttle.Local{}
}

type hostLimiter struct{ limiter Limiter }

// Close leaves the host's limiter to the host.
func (hostLimiter) Close(context.Context) {}

func (l hostLimiter) Take(ctx context.Context, quotas []throttle.Quota) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, throttle.Timeout)
	defer cancel()
	asked := make([]Quota, len(quotas))
	for i, q := range quotas {
		asked[i] = Quota(q)
	}
	return l.limiter.Take(ctx, asked)
}
