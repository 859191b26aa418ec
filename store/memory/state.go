package memory

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/google/btree"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
	"github.com/mcpgov/mcpgov/store/internal/state"
)

// A stateTable holds each entry in two orders.
type stateTable struct {
	mu              sync.RWMutex
	byKey, byExpiry *btree.BTreeG[*entry]
}

// An entry is replaced, and never modified.
type entry struct {
	tenant, key string
	value       []byte
	version     store.Version
	expires     int64 // in Unix milliseconds
}

func newStateTable() *stateTable {
	byKey := func(a, b *entry) int { return cmp.Or(cmp.Compare(a.tenant, b.tenant), cmp.Compare(a.key, b.key)) }
	return &stateTable{
		byKey:    btree.NewG(degree, func(a, b *entry) bool { return byKey(a, b) < 0 }),
		byExpiry: btree.NewG(degree, func(a, b *entry) bool { return cmp.Or(cmp.Compare(a.expires, b.expires), byKey(a, b)) < 0 }),
	}
}

func (e *entry) expired(now time.Time) bool { return e.expires <= now.UnixMilli() }

// Load implements [store.State].
func (s *Store) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	found, err := s.state.read(ctx, tenant, key, key+"\x00", 1) // the range of this key alone
	if len(found) == 0 {
		return store.Entry{}, cmp.Or(err, store.ErrNotFound)
	}
	return found[0], nil
}

// Scan implements [store.State].
func (s *Store) Scan(ctx context.Context, tenant, prefix string, page store.Page) ([]store.Entry, error) {
	from, to := cursor.IDs(prefix, page)
	return s.state.read(ctx, tenant, from, to, page.Limit)
}

// Swap implements [store.State], though nothing here outlasts the process.
func (s *Store) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	if err := state.Check(key, value); err != nil {
		return 0, err
	}
	next := &entry{tenant, key, bytes.Clone(value), state.NewVersion(), state.Millis(expires)}
	if err := s.state.write(ctx, tenant, key, old, next); err != nil {
		return 0, err
	}
	return next.version, nil
}

// Delete implements [store.State].
func (s *Store) Delete(ctx context.Context, tenant, key string, old store.Version) error {
	if old == 0 {
		return cmp.Or(ctx.Err(), store.ErrConflict)
	}
	return s.state.write(ctx, tenant, key, old, nil)
}

// Sweep implements [store.State].
func (s *Store) Sweep(ctx context.Context) (n int, err error) {
	for now := time.Now(); ctx.Err() == nil; n++ {
		if !s.state.sweepOne(now) {
			return n, nil
		}
	}
	return n, ctx.Err()
}

func (t *stateTable) read(ctx context.Context, tenant, from, to string, limit int) (found []store.Entry, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.mu.RLock()
	now := time.Now()
	t.byKey.AscendRange(&entry{tenant: tenant, key: from}, &entry{tenant: tenant, key: to}, func(e *entry) bool {
		if !e.expired(now) {
			found = append(found, store.Entry{Key: e.key, Value: e.value, Version: e.version, Expires: state.Time(e.expires)})
		}
		return limit <= 0 || len(found) < limit
	})
	t.mu.RUnlock()
	for i := range found { // outside the lock, since values may be large
		found[i].Value = bytes.Clone(found[i].Value)
	}
	return found, nil
}

// write replaces the entry at version old with next, or with none if that is nil.
func (t *stateTable) write(ctx context.Context, tenant, key string, old store.Version, next *entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var current store.Version
	held, ok := t.byKey.Get(&entry{tenant: tenant, key: key})
	if ok && !held.expired(time.Now()) {
		current = held.version
	}
	if current != old {
		return store.ErrConflict
	}
	if ok {
		t.remove(held)
	}
	if next != nil {
		t.byKey.ReplaceOrInsert(next)
		t.byExpiry.ReplaceOrInsert(next)
	}
	return nil
}

// sweepOne removes an expired entry, and reports whether there was one.
func (t *stateTable) sweepOne(now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	first, ok := t.byExpiry.Min()
	if !ok || !first.expired(now) {
		return false
	}
	t.remove(first)
	return true
}

func (t *stateTable) remove(e *entry) {
	t.byKey.Delete(e)
	t.byExpiry.Delete(e)
}
