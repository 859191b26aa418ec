package sealer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

// shrinkInterval is the least pause between two shrinkings of a log. It is also how long a
// dropped page is kept for the exports that are under way.
const shrinkInterval = 10 * time.Minute

// AllowPrune implements [follow.Follower]. It lets only sealed records go, and first signs
// that they may.
func (s *Sealer) AllowPrune(ctx context.Context, asked time.Time) (time.Time, error) {
	tenants, err := s.config.Tenants(ctx)
	if err != nil {
		return asked, err
	}
	before, err := follow.Oldest(ctx, s.audit, asked, func(tenant string) (int64, error) {
		if _, found := slices.BinarySearch(tenants, tenant); !found {
			return math.MaxInt64, nil // Nobody will seal these.
		}
		h, _, err := s.step(ctx, tenant, mark{}) // Waiting for Run would put pruning off until its next turn.
		if err != nil {
			return 0, fmt.Errorf("tenant %s: %w", tenant, err)
		}
		return h.checkpoint.Position, nil
	})
	if err != nil {
		return before, err
	}
	written, _, err := s.audit.Latest(ctx)
	if err != nil {
		return before, err
	}
	loses := map[string]bool{}
	for tenant := range written {
		if found, err := s.holdsOlder(ctx, tenant, before); err != nil {
			return before, err
		} else if found {
			loses[tenant] = true
		}
	}
	beginning, err := s.beginning(ctx)
	if err != nil {
		return before, err
	}
	// During an upgrade, a replica with no ledger may have deleted them already.
	if upgrading := time.Now().Before(beginning.Adopts); len(loses) == 0 && before.Equal(asked) && !upgrading {
		return time.Time{}, nil // The record of a long call may come meanwhile, and must not go unannounced.
	}
	for _, tenant := range tenants {
		_, err := s.update(ctx, tenant, func(h *head) error {
			if entries := retire(&h.checkpoint, before, nil); loses[tenant] {
				return s.extend(ctx, h, proof.Records, entries)
			}
			return nil // The checkpoint alone covers such a record, and the log does not grow.
		})
		if err != nil {
			return before, fmt.Errorf("tenant %s: %w", tenant, err)
		}
	}
	return before, nil
}

// retire lets the records that are older than before be missing, and appends the entry that says so.
func retire(c *proof.Checkpoint, before time.Time, entries []proof.Entry) []proof.Entry {
	if !before.After(c.Pruned) {
		return entries
	}
	c.Pruned = before.UTC()
	return append(entries, proof.Entry{Kind: proof.Retention, At: before.UnixNano()})
}

func (s *Sealer) holdsOlder(ctx context.Context, tenant string, before time.Time) (bool, error) {
	if before.IsZero() {
		return false, nil
	}
	records, _, err := s.audit.Query(ctx, payloadlog.Query{Tenant: tenant, Until: before, Limit: 1, OmitRequest: true, OmitResponse: true})
	return len(records) > 0, err
}

// shrink deletes the pages that were dropped last time, and drops the first pages whose
// records are all gone. A few hashes stand for them from then on.
func (s *Sealer) shrink(ctx context.Context, h *head) error {
	c := &h.checkpoint
	if c.Pruned.IsZero() || time.Since(h.Shrunk) < shrinkInterval {
		return nil
	}
	h.Shrunk = time.Now().UTC()
	for p, err := range s.pages(ctx, c.Tenant, proof.Records, 0, h.Dropped.Size) {
		if err == nil {
			err = s.state.Delete(ctx, c.Tenant, pageKey(proof.Records, p.first), p.version)
		}
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	for p, err := range s.pages(ctx, c.Tenant, proof.Records, h.Dropped.Size, h.Records.First) {
		if err != nil || p.first != h.Dropped.Size || len(p.entries) == 0 {
			return err
		}
		before := time.Unix(0, spanOf(p).latest+1)
		if before.After(c.Pruned) {
			return nil
		}
		if remains, err := s.holdsOlder(ctx, c.Tenant, before); err != nil || remains {
			return err
		}
		h.Dropped = h.Dropped.Append(p.entries...)
	}
	return nil
}
