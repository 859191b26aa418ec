// Package throttle holds calls to rate limits, to caps on concurrency, and to an
// allowance for those that rate limits do not count.
package throttle

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// Timeout bounds the wait for whatever keeps the counts.
const Timeout = 3 * time.Second

// sweepInterval is the least time between two searches of a map for entries to drop.
const sweepInterval = time.Minute

// A Quota is one rate limit that a call counts against.
type Quota struct {
	// Key is "{tenant}/client/{ID}" or "{tenant}/tool/{ID}".
	Key   string
	Limit clientapp.RateLimit
}

// String returns the quota's key and limit.
func (q Quota) String() string { return q.Key + " (" + q.Limit.String() + ")" }

// A Limiter counts calls against rate limits.
type Limiter interface {
	// Take counts a call against all of its quotas, or against none and says how long
	// to wait. A client's quota comes before a tool's.
	Take(ctx context.Context, quotas []Quota) (retryAfter time.Duration, err error)
	// Close stops the limiter's own work, and waits for that until ctx is done.
	Close(ctx context.Context)
}

// minSweep is the number of buckets below which none is dropped.
const minSweep = 1024

// Local is a [Limiter] with a token bucket for each key. Keys come from the
// configuration, never from a caller, and a bucket that has refilled is dropped
// in time. The zero Local is ready for use.
type Local struct {
	mu      sync.Mutex
	buckets map[string]*bucket
	// swept is how many buckets the last sweep left.
	swept int
}

type bucket struct {
	*rate.Limiter
	limit clientapp.RateLimit
}

// Take implements [Limiter]. It does not fail.
func (l *Local) Take(_ context.Context, quotas []Quota) (retryAfter time.Duration, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.sweep(now)
	for _, q := range quotas {
		retryAfter = max(retryAfter, l.bucket(q, now).wait(now))
	}
	if retryAfter == 0 {
		for _, q := range quotas {
			l.buckets[q.Key].ReserveN(now, 1)
		}
	}
	return retryAfter, nil
}

// bucket returns the quota's bucket. Under a new limit, what was used stays used.
func (l *Local) bucket(q Quota, now time.Time) *bucket {
	old := l.buckets[q.Key]
	if old != nil && old.limit == q.Limit {
		return old
	}
	perSecond := float64(q.Limit.Calls) / time.Duration(q.Limit.Per).Seconds()
	b := &bucket{rate.NewLimiter(rate.Limit(perSecond), q.Limit.Calls), q.Limit}
	if old != nil {
		b.ReserveN(now, int(min(old.used(now), float64(q.Limit.Calls))))
	}
	if l.buckets == nil {
		l.buckets = map[string]*bucket{}
	}
	l.buckets[q.Key] = b
	return b
}

// sweep drops the full buckets, which are as good as new ones, whenever the
// number of buckets has doubled.
func (l *Local) sweep(now time.Time) {
	if len(l.buckets) >= max(minSweep, 2*l.swept) {
		maps.DeleteFunc(l.buckets, func(_ string, b *bucket) bool { return b.used(now) <= 0 })
		l.swept = len(l.buckets)
	}
}

func (b *bucket) used(now time.Time) float64 { return float64(b.limit.Calls) - b.TokensAt(now) }

// wait returns how long until the bucket holds a token.
func (b *bucket) wait(now time.Time) time.Duration {
	return time.Duration(max(0, 1-b.TokensAt(now)) / float64(b.Limit()) * float64(time.Second))
}

// Close implements [Limiter]. There is nothing to stop.
func (*Local) Close(context.Context) {}
