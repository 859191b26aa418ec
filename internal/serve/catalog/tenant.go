package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/registry"
)

const (
	// checkTimeout bounds the wait for a revision, and loadTimeout that for the documents.
	checkTimeout = 3 * time.Second
	loadTimeout  = time.Minute
	// pollInterval is how soon an open stream learns of a change that no hint announced.
	pollInterval = time.Second
)

// ErrClosed refuses a request, and ends a wait, once the gateway closes.
var ErrClosed = errors.New("the gateway is closed")

// A tenant keeps one tenant's snapshot current.
type tenant struct {
	catalog *Catalog
	name    string

	// begun counts the checks with the store that have begun.
	begun atomic.Uint64
	// confirmed is the latest check to have succeeded.
	confirmed atomic.Pointer[check]
	// changed is closed, and replaced, when there is reason to check.
	changed atomic.Pointer[chan struct{}]
	// lists are the snapshot's, for whoever does not hold the lock.
	lists atomic.Pointer[sync.Map]

	// lock is held to run a check or to replace the snapshot. It is a channel so
	// that a request can give up waiting for it.
	lock     chan struct{}
	snapshot *Snapshot
	// last is the latest check to have ended.
	last *check
}

// A check is one confirmation of the snapshot with the store.
type check struct {
	number uint64
	began  time.Time
	// changed is the channel that was current when the check began.
	changed  *chan struct{}
	snapshot *Snapshot
	err      error
}

// within reports whether there is a check, and it began less than maxAge ago.
func (c *check) within(maxAge time.Duration) bool {
	return maxAge > 0 && c != nil && time.Since(c.began) < maxAge
}

func newTenant(c *Catalog, name string) *tenant {
	t := &tenant{catalog: c, name: name, lock: make(chan struct{}, 1), last: &check{}}
	t.snapshot = &Snapshot{tenant: t}
	t.changed.Store(new(make(chan struct{})))
	t.lists.Store(new(sync.Map))
	return t
}

// current returns a snapshot that the store has confirmed since the call began,
// or within maxAge. One query to the store can serve many callers, but not a
// caller that came while it was running: the query could have missed a change
// that was acknowledged just before that caller came.
func (t *tenant) current(ctx context.Context, maxAge time.Duration) (*Snapshot, error) {
	arrived := t.begun.Load()
	if c := t.confirmed.Load(); c.within(maxAge) && c.changed == t.changed.Load() {
		return c.snapshot, nil
	}
	select {
	case t.lock <- struct{}{}:
		defer func() { <-t.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if t.last.number <= arrived {
		runtime.Gosched() // Requests that are about to arrive can then share this check.
		c := &check{number: t.begun.Add(1), began: time.Now(), changed: t.changed.Load()}
		// Others wait for this check, so it must go on if its own caller cancels.
		if c.err = t.refresh(context.WithoutCancel(ctx)); c.err == nil {
			c.snapshot = t.snapshot
			t.confirmed.Store(c)
		}
		t.last = c
	}
	// A hint brings a check forward. If that fails, the snapshot is still served until maxAge.
	if t.last.err != nil && !t.confirmed.Load().within(maxAge) {
		return nil, t.last.err
	}
	return t.snapshot, nil
}

// refresh brings the snapshot to the store's latest revision, whatever its history.
func (t *tenant) refresh(ctx context.Context) error {
	checking, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	latest, err := t.snapshot.checkpoint.IsLatest(checking, t.catalog.Store, t.name)
	if err != nil {
		return fmt.Errorf("confirming the revision of tenant %q: %w", t.name, err)
	}
	if latest {
		return nil
	}
	ctx, cancel = context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	next := *t.snapshot
	err = t.catalog.Store.View(ctx, t.name, next.load)
	if err != nil {
		return fmt.Errorf("loading tenant %q: %w", t.name, err)
	}
	t.replace(&next)
	return nil
}

// replace serves a new snapshot, which shares no list with the one before.
func (t *tenant) replace(next *Snapshot) {
	next.lists = new(sync.Map)
	t.lists.Swap(next.lists).Clear()
	t.snapshot = next
}

func (t *tenant) provide(exposure string, functions []registry.Function) {
	t.lock <- struct{}{}
	defer func() { <-t.lock }()
	next := *t.snapshot
	next.functions = make(map[functionKey]*registry.Function, len(next.functions)+len(functions))
	maps.Copy(next.functions, t.snapshot.functions)
	for _, f := range functions {
		next.functions[functionKey{exposure, f.Key}] = &f
	}
	next.compilePublishers(slices.Collect(maps.Keys(next.exposures)))
	t.replace(&next)
	t.hint()
}

// hint says that the snapshot is probably out of date.
func (t *tenant) hint() { close(*t.changed.Swap(new(make(chan struct{})))) }

// wait returns nil once there is a snapshot after s. Hints make that prompt;
// polling makes it certain.
func (t *tenant) wait(ctx context.Context, s *Snapshot) error {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for t.catalog.closing.Err() == nil {
		changed := *t.changed.Load()
		// Streams share checks, but none is so old that it is this one's previous.
		if latest, err := t.current(ctx, pollInterval/2); err == nil && latest != s {
			return nil
		}
		select {
		case <-changed:
		case <-poll.C:
		case <-ctx.Done():
			return ctx.Err()
		case <-t.catalog.closing.Done():
		}
	}
	return ErrClosed
}
