// Package memory keeps configuration, audit records and state in the process's
// memory, for tests and for hosts that rebuild their configuration at every start.
package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/hint"
)

var (
	_ store.Store             = (*Store)(nil)
	_ store.Watcher           = (*Store)(nil)
	_ store.State             = (*Store)(nil)
	_ payloadlog.OrderedStore = (*Store)(nil)
)

// A Store keeps documents, state and the latest audit records. Updates take turns,
// whatever their tenant; reads and state never wait for them, nor hold them up.
//
// It holds at most 50,000 audit records, with at most 64 MiB of text in them, over
// all tenants. Past either bound it drops those appended first.
type Store struct {
	writer  chan struct{} // a lock that a context can stop waiting for
	tenants sync.Map      // tenant name → its latest *snapshot
	empty   *snapshot     // every tenant that was never written to
	hints   hint.Hub
	audit   auditLog
	state   *stateTable
}

// New returns an empty store. It needs no closing.
func New() *Store {
	return &Store{
		writer: make(chan struct{}, 1),
		empty:  newSnapshot(),
		audit:  auditLog{held: map[recordKey]*slot{}, orders: map[string]*order{}},
		state:  newStateTable(),
	}
}

func (s *Store) latest(tenant string) *snapshot {
	if snap, ok := s.tenants.Load(tenant); ok {
		return snap.(*snapshot)
	}
	return s.empty
}

// Update implements [store.Store].
func (s *Store) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	select {
	case s.writer <- struct{}{}:
		defer func() { <-s.writer }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}

	tx := begin(s.latest(tenant))
	if err := fn(tx); err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if len(tx.written) == 0 {
		return tx.revision, nil
	}
	next := tx.commit()
	s.tenants.Store(tenant, next)
	s.hints.Send(tenant)
	return next.revision, nil
}

// View implements [store.Store].
func (s *Store) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(s.latest(tenant))
}

// Revision implements [store.Store].
func (s *Store) Revision(ctx context.Context, tenant string) (store.Revision, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	return s.latest(tenant).revision, nil
}

// Tenants implements [store.Store].
func (s *Store) Tenants(ctx context.Context) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var names []string
	for name := range s.tenants.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names, nil
}

// Watch implements [store.Watcher].
func (s *Store) Watch(ctx context.Context, changed func(tenant string)) error {
	return s.hints.Watch(ctx, changed)
}
