package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/state"
)

const (
	stateTable = `{schema}.mcpgov_state`
	nowMillis  = `floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint`
	// orStandby adds a row with no version if the server is a standby.
	orStandby = ` UNION ALL SELECT '', 0, 0, '' WHERE pg_is_in_recovery() ORDER BY key`
)

// Load implements [store.State]. The server's clock decides what has expired.
func (s *Store) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	return s.state.Load(ctx, tenant, key)
}

// Swap implements [store.State]. It takes two round trips, and waits for the disk
// even where synchronous_commit is off.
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

// Sweep implements [store.State]. Replicas that sweep together share the work.
func (s *Store) Sweep(ctx context.Context) (int, error) { return s.state.Sweep(ctx) }

func (s *Store) readState(ctx context.Context, query string, args ...any) ([]store.Entry, error) {
	entries, err := selectAll(ctx, s, func(row pgx.CollectableRow) (e store.Entry, err error) {
		if err = state.ScanEntry(row.Scan, &e); err == nil && e.Version == 0 {
			err = errStandby
		}
		return e, err
	}, `(`+query+`)`+orStandby, args...)
	return entries, wrap("read state", err)
}

// writeState repeats only the BEGIN on a connection that turns out to be dead. The
// statement may have taken effect though its answer was lost.
func (s *Store) writeState(ctx context.Context, statement string, args ...any) (int64, error) {
	c, err := s.open(ctx, func(c *session) error { return c.script(beginWrite) })
	if err != nil {
		return 0, wrap("write state", err)
	}
	defer c.release()
	n, err := c.execAndCommit(statement+waitForDisk, args...)
	return n, wrap("write state", err)
}
