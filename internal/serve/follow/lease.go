package follow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/store"
)

// AllTenants is the tenant of the state's entries that belong to none. It is no valid name.
const AllTenants = "*"

// A Lease lets one replica at a time do some work. It only saves effort: a replica that
// stalls goes on after its lease has ended, so the work must commit by compare-and-swap.
type Lease struct {
	state       store.State
	key, holder string
	term        time.Duration

	mu      sync.Mutex
	version store.Version
	renewed time.Time
}

// NewLease returns a replica's handle on the named lease. If its holder dies, another
// replica can have it a term later.
func NewLease(state store.State, name string, term time.Duration) *Lease {
	return &Lease{state: state, key: "lease/" + name, holder: rand.Text(), term: term}
}

// Do runs work unless another replica holds the lease, and reports whether it did. The lease
// is renewed meanwhile, and work's context ends if that fails. Afterwards it is left to run
// out, so call Do only when there is work: an idle gateway then writes nothing.
func (l *Lease) Do(ctx context.Context, work func(context.Context) error) (held bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.renew(ctx); errors.Is(err, store.ErrConflict) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	working, stop := context.WithCancel(ctx)
	var lost error
	var renewing sync.WaitGroup
	renewing.Go(func() {
		defer stop()
		for lost == nil {
			select {
			case <-time.After(l.term / 3):
				lost = l.renew(ctx)
			case <-working.Done():
				return
			}
		}
	})
	err = work(working)
	stop()
	if renewing.Wait(); err != nil {
		err = cmp.Or(lost, err)
	}
	return true, err
}

// renew takes the lease or extends it, unless it is fresh. Another's is [store.ErrConflict].
func (l *Lease) renew(ctx context.Context) error {
	now := time.Now()
	if now.Sub(l.renewed) < l.term/3 {
		return nil
	}
	e, err := l.state.Load(ctx, AllTenants, l.key)
	switch {
	case err == nil && string(e.Value) != l.holder:
		return store.ErrConflict
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	}
	version, err := l.state.Swap(ctx, AllTenants, l.key, e.Version, []byte(l.holder), now.Add(l.term))
	if err == nil {
		l.version, l.renewed = version, now
	}
	return err
}

// Release lets another replica have the lease at once. If that fails, it runs out.
func (l *Lease) Release(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.renewed) < l.term {
		_ = l.state.Delete(ctx, AllTenants, l.key, l.version)
	}
	l.renewed = time.Time{}
}
