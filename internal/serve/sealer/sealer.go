// Package sealer keeps the ledger: it follows each tenant's audit records and changes,
// adds them to Merkle trees in the store's state, and exports them with their proof.
package sealer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// If the replica that seals is killed, another takes over within a term and an interval.
	interval  = 2 * time.Second
	leaseTerm = 4 * time.Second
	// roundTimeout ends a round that a silent database would hold up for ever.
	roundTimeout = 5 * time.Minute
	// briefly is how long starting and closing wait for the store.
	briefly = 3 * time.Second

	beginningKey = "ledger/beginning"
	// adoptionPeriod is how long replicas with no ledger may go on writing to a database that has got one.
	adoptionPeriod = 24 * time.Hour
)

// A Sealer is one replica's part in the ledger. It is a [follow.Follower].
type Sealer struct {
	config store.Store
	state  store.State
	audit  payloadlog.OrderedStore
	keys   *proof.Keys
	logger *slog.Logger
	lease  *follow.Lease

	// These belong to Run, and then to Close.
	sealed  map[string]mark
	adopts  *time.Time
	closing sync.Once
}

// A mark is how far a tenant has come. While it stays the same, there is nothing to seal.
type mark struct {
	position, revision int64
	// settled reports that no replica without a ledger is expected to write any more,
	// and that position counts all that they wrote.
	settled bool
}

// New returns a sealer. It must come before the gateway's first change: whether the database
// is empty decides whether records with no seal are adopted.
func New(config store.Store, state store.State, audit payloadlog.OrderedStore, keys *proof.Keys, logger *slog.Logger) *Sealer {
	s := &Sealer{
		config: config, state: state, audit: audit, keys: keys, logger: logger,
		lease: follow.NewLease(state, "ledger", leaseTerm), sealed: map[string]mark{},
	}
	ctx, cancel := context.WithTimeout(context.Background(), briefly)
	defer cancel()
	_, _ = s.beginning(ctx) // Run tries again, and reports it.
	return s
}

// beginning returns the database's, which it makes if there is none.
func (s *Sealer) beginning(ctx context.Context) (b proof.Beginning, _ error) {
	e, err := s.state.Load(ctx, follow.AllTenants, beginningKey)
	if err == nil {
		b, _ = proof.Open[proof.Beginning](string(e.Value), s.keys.Verifiers()) // One that is not ours adopts nothing.
		return b, nil
	} else if !errors.Is(err, store.ErrNotFound) {
		return b, err
	}
	tenants, err := s.config.Tenants(ctx)
	if err != nil {
		return b, err
	}
	if len(tenants) > 0 {
		b.Adopts = time.Now().Add(adoptionPeriod).UTC()
	}
	token, err := s.keys.Sign(b)
	if err != nil {
		return b, err
	}
	if _, err = s.state.Swap(ctx, follow.AllTenants, beginningKey, 0, []byte(token), time.Time{}); errors.Is(err, store.ErrConflict) {
		return s.beginning(ctx)
	}
	return b, err
}

// Run implements [follow.Follower].
func (s *Sealer) Run(ctx context.Context) {
	var reported string
	for more := false; ; {
		if ctx.Err() != nil || !more && delay.For(ctx, interval) != nil {
			return
		}
		var err error
		if more, err = s.round(ctx, s.lease.Do); err == nil {
			reported = ""
		} else if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			s.logger.Error("mcpgov: the audit log could not be sealed; retrying", "error", err)
		}
	}
}

// Close seals what the gateway's last calls left, if that is quick, and hands over to
// another replica. Run must have returned.
func (s *Sealer) Close(ctx context.Context) {
	s.closing.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, briefly)
		defer cancel()
		regardless := func(ctx context.Context, work func(context.Context) error) (bool, error) { return true, work(ctx) }
		if _, err := s.round(ctx, regardless); err != nil {
			s.logger.Warn("mcpgov: the end of the audit log is left for another replica, or the next start, to seal", "error", err)
		}
		s.lease.Release(ctx)
	})
}

// round takes one step in each tenant that has moved, if do lets it, and reports whether
// there is more to seal at once. So no tenant's backlog or damage holds up another.
func (s *Sealer) round(ctx context.Context, do func(context.Context, func(context.Context) error) (bool, error)) (more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	moved, backlog, err := s.moved(ctx)
	if err != nil || len(moved) == 0 {
		return false, err
	}
	var failures []error
	_, err = do(ctx, func(ctx context.Context) error {
		for _, m := range moved {
			switch _, done, err := s.step(ctx, m.tenant, m.mark); {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil:
				failures = append(failures, fmt.Errorf("tenant %s: %w", m.tenant, err))
			case done:
				s.sealed[m.tenant], more = m.mark, more || backlog
			default:
				more = true
			}
		}
		return nil
	})
	return more, errors.Join(append(failures, err)...)
}

type move struct {
	tenant string
	mark
}

// moved returns the tenants that are not where this replica last left them, and whether the
// store has more writes to number. After a restore, a tenant may have moved back.
func (s *Sealer) moved(ctx context.Context) (moved []move, backlog bool, _ error) {
	if s.adopts == nil {
		b, err := s.beginning(ctx)
		if err != nil {
			return nil, false, err
		}
		s.adopts = &b.Adopts
	}
	late := time.Now().After(*s.adopts)
	positions, backlog, err := s.audit.Latest(ctx)
	if err != nil {
		return nil, false, err
	}
	revisions, err := s.revisions(ctx)
	if err != nil {
		return nil, false, err
	}
	for _, tenant := range slices.Sorted(maps.Keys(revisions)) {
		if m := (mark{positions[tenant], int64(revisions[tenant]), late && !backlog}); m != s.sealed[tenant] {
			moved = append(moved, move{tenant, m})
		}
	}
	return moved, backlog, nil
}

// revisions returns every tenant's. The SQL back ends have one query for them all.
func (s *Sealer) revisions(ctx context.Context) (map[string]store.Revision, error) {
	if all, ok := s.config.(interface {
		Revisions(context.Context) (map[string]store.Revision, error)
	}); ok {
		return all.Revisions(ctx)
	}
	tenants, err := s.config.Tenants(ctx)
	revisions := make(map[string]store.Revision, len(tenants))
	for i := 0; i < len(tenants) && err == nil; i++ {
		revisions[tenants[i]], err = s.config.Revision(ctx, tenants[i])
	}
	return revisions, err
}

// PublicKey returns the key that verifies what the sealer signs.
func (s *Sealer) PublicKey() string { return s.keys.Public() }

// Sealed returns when a tenant's log was last sealed, or zero if it never was.
func (s *Sealer) Sealed(ctx context.Context, tenant string) (time.Time, error) {
	h, err := s.load(ctx, tenant)
	if err != nil {
		return time.Time{}, err
	}
	return h.checkpoint.Time, nil
}
