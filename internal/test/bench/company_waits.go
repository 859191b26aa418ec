package main

import (
	"context"
	"errors"
	"sync"
	"time"
)

// betweenProbes is how long a probe rests between its turns.
const betweenProbes = 100 * time.Millisecond

// A probe is something that must not wait for long. Its action returns the time of its slowest request.
type probe struct {
	name string
	do   action
}

func (s *site) probes() []probe {
	quarantine := func(tenant int) action {
		return slowest(s.action(s.setOffline(tenant)), s.action(s.setOnline(tenant)))
	}
	return []probe{
		{"A revocation", func(ctx context.Context) (time.Duration, error) {
			var k key
			// Whatever held up creating the key would have held up revoking it.
			took, err := slowest(s.action(k.create()), func(ctx context.Context) (time.Duration, error) { return s.action(k.revoke())(ctx) })(ctx)
			if err != nil {
				return 0, err
			}
			return took, s.refused(ctx, k)
		}},
		{"A quarantine", quarantine(measured)},
		{"Another tenant's quarantine", quarantine(neighbour)},
		{"Another tenant's call", slowest(s.call(neighbour, s.keys[neighbour], 0), s.call(neighbour, s.keys[neighbour], 1))},
		{"The tenant's own call", s.call(measured, s.keys[measured], 0)},
	}
}

func slowest(first, second action) action {
	return func(ctx context.Context) (time.Duration, error) {
		took, err := first(ctx)
		if err != nil {
			return 0, err
		}
		other, err := second(ctx)
		return max(took, other), err
	}
}

// waits are the longest that each probe took while a task ran.
type waits struct {
	task    string
	probes  []probe
	longest []time.Duration
}

// waitsDuring repeats each probe while the task runs, and once more when it has ended.
func (s *site) waitsDuring(ctx context.Context, task task) (waits, error) {
	w := waits{task: task.name, probes: s.probes()}
	do, err := task.prepare(ctx, s, s.next())
	if err != nil {
		return w, err
	}
	// The neighbour's first call loads it, and the tenant has earlier tasks to catch up with.
	if _, err := slowest(s.call(neighbour, s.keys[neighbour], 0), s.call(measured, s.keys[measured], 0))(ctx); err != nil {
		return w, err
	}
	w.longest = make([]time.Duration, len(w.probes))
	failures, ended := make([]error, len(w.probes)), make(chan struct{})
	var probing sync.WaitGroup
	for i, p := range w.probes {
		probing.Go(func() {
			for last := false; !last && failures[i] == nil; {
				select {
				case <-ended:
					last = true
				case <-time.After(betweenProbes):
				}
				var took time.Duration
				took, failures[i] = p.do(ctx)
				w.longest[i] = max(w.longest[i], took)
			}
		})
	}
	_, err = do(ctx)
	close(ended)
	probing.Wait()
	return w, errors.Join(err, errors.Join(failures...))
}
