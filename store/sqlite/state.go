package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/state"
)

// nowMillis is read while a statement runs, so after any wait for the write lock.
const nowMillis = `CAST(round(unixepoch('subsec') * 1000) AS INTEGER)`

// Load implements [store.State]. In WAL mode it waits for no write.
func (s *Store) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	return s.state.Load(ctx, tenant, key)
}

// Swap implements [store.State]. It takes its turn with updates and audit records,
// since SQLite has one write lock.
func (s *Store) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	return s.state.Swap(ctx, tenant, key, old, value, expires)
}

// Delete implements [store.State].
func (s *Store) Delete(ctx context.Context, tenant, key string, old store.Version) error {
	return s.state.Delete(ctx, tenant, key, old)
}

// Scan implements [store.State].
func (s *Store) Scan(ctx context.Context, tenant, prefix string, page store.Page) ([]store.Entry, error) {
	return s.state.Scan(ctx, tenant, prefix, page)
}

// Sweep implements [store.State].
func (s *Store) Sweep(ctx context.Context) (int, error) { return s.state.Sweep(ctx) }

func (s *Store) readState(ctx context.Context, query string, args ...any) ([]store.Entry, error) {
	stmt := s.reads.prepared[query]
	if s.fastPath != nil && query == s.state.SQL.Load && ctx.Err() == nil {
		stmt, ctx = s.fastPath.load, context.WithoutCancel(ctx)
	}
	entries, err := selectAll(ctx, s, func(rows *sql.Rows, e *store.Entry) error { return state.ScanEntry(rows.Scan, e) }, stmt, args...)
	return entries, wrap("read state", err)
}

func (s *Store) writeState(ctx context.Context, statement string, args ...any) (int64, error) {
	if err := s.stateTurns.Take(ctx); err != nil {
		return 0, err
	}
	defer s.stateTurns.End()
	return s.writeOne(ctx, &s.updates, "write state", statement, args...)
}
