package throttle

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

var errDown = errors.New("the store is down")

// A cluster is replicas on one store, whose use of it is counted.
type cluster struct {
	t             *testing.T
	state         store.State
	reads, writes atomic.Int64
	// trip, if set, runs on the way to the store and on the way back. An error ends the trip.
	trip func(back bool) error
}

func newCluster(t *testing.T) *cluster { return &cluster{t: t, state: memory.New()} }

// A replica is a limiter with a connection of its own.
type replica struct {
	*Shared
	store.State
	cluster *cluster
	killed  atomic.Bool
	// ahead is how far its clock is ahead of the store's.
	ahead time.Duration
}

func (c *cluster) start() *replica {
	r := &replica{State: c.state, cluster: c}
	r.Shared = NewShared(r)
	c.t.Cleanup(func() { r.Close(context.Background()) })
	return r
}

func (r *replica) travel(ctx context.Context, back bool) error {
	if r.killed.Load() {
		return errDown
	}
	if r.cluster.trip == nil {
		return nil
	}
	return errors.Join(r.cluster.trip(back), ctx.Err())
}

func (r *replica) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	if err := r.travel(ctx, false); err != nil {
		return store.Entry{}, err
	}
	r.cluster.reads.Add(1)
	e, err := r.State.Load(ctx, tenant, key)
	if err == nil {
		e.Value, e.Expires = shifted(e.Value, -r.ahead), e.Expires.Add(-r.ahead)
	}
	return e, err
}

func (r *replica) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	if err := r.travel(ctx, false); err != nil {
		return 0, err
	}
	r.cluster.writes.Add(1)
	version, err := r.State.Swap(ctx, tenant, key, old, shifted(value, r.ahead), expires.Add(r.ahead))
	if lost := r.travel(ctx, true); lost != nil {
		return 0, lost
	}
	return version, err
}

// shifted moves the times in an entry, as if another clock had been read.
func shifted(value []byte, by time.Duration) []byte {
	var count storedCount
	if by == 0 || json.Unmarshal(value, &count) != nil {
		return value
	}
	for i := range count.Slots {
		count.Slots[i].At += int64(by)
	}
	value, _ = json.Marshal(count)
	return value
}
