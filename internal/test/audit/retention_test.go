package audit_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

// A failingStore fails to prune, sweep, append and tell a revision while it is down.
type failingStore struct {
	*memory.Store
	down  atomic.Bool
	swept atomic.Int64
}

var errAiling = errors.New("the store is down")

func (s *failingStore) Prune(ctx context.Context, before time.Time) (int, error) {
	if s.down.Load() {
		return 0, errAiling
	}
	return s.Store.Prune(ctx, before)
}

func (s *failingStore) Sweep(ctx context.Context) (int, error) {
	if s.down.Load() {
		return 0, errAiling
	}
	n, err := s.Store.Sweep(ctx)
	s.swept.Add(int64(n))
	return n, err
}

func (s *failingStore) Append(ctx context.Context, records []payloadlog.Record) error {
	if s.down.Load() {
		return errAiling
	}
	return s.Store.Append(ctx, records)
}

func (s *failingStore) Revision(ctx context.Context, tenant string) (store.Revision, error) {
	if s.down.Load() {
		return 0, errAiling
	}
	return s.Store.Revision(ctx, tenant)
}

func TestReplicasPruneRecordsByAgeThroughAnOutageUntilClosed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		st, log := &failingStore{Store: memory.New()}, &fixture.LogBuffer{}
		for id, age := range map[string]time.Duration{"old": 2 * day, "recent": day / 2, "new": 0} {
			require.NoError(t, st.Append(t.Context(), []payloadlog.Record{{Tenant: fixture.Tenant, ExecutionID: id, Time: time.Now().Add(-age)}}))
		}
		keptAfter := func(pause time.Duration) int {
			time.Sleep(pause)
			synctest.Wait()
			records, _, err := st.Query(t.Context(), payloadlog.Query{Tenant: fixture.Tenant})
			require.NoError(t, err)
			return len(records)
		}
		open := func(retention time.Duration) *mcpgov.Gateway {
			g, err := mcpgov.New(mcpgov.Options{Store: st, AuditRetention: retention, Logger: slog.New(slog.NewTextHandler(log, nil))})
			require.NoError(t, err)
			return g
		}
		replicas := []*mcpgov.Gateway{open(0)}
		assert.Equal(t, 3, keptAfter(0), "the default keeps them")
		replicas = append(replicas, open(day), open(day))
		assert.Equal(t, 2, keptAfter(0))

		st.down.Store(true)
		assert.Equal(t, 2, keptAfter(day/2+time.Hour))
		assert.Regexp(t, "old audit records could not be deleted.*"+errAiling.Error(), log.String())
		st.down.Store(false)
		assert.Equal(t, 1, keptAfter(10*time.Minute))

		for _, g := range replicas {
			require.NoError(t, g.Close(t.Context()))
		}
		assert.Equal(t, 1, keptAfter(day))
	})
}

func TestAGatewaySweepsExpiredStateByDefaultThroughAnOutageUntilClosed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		st, log := &failingStore{Store: memory.New()}, &fixture.LogBuffer{}
		for _, life := range []time.Duration{0, time.Second, 30 * time.Minute, 2 * time.Hour} {
			_, err := st.Swap(t.Context(), fixture.Tenant, life.String(), 0, nil, time.Now().Add(life))
			require.NoError(t, err)
		}
		sweptAfter := func(pause time.Duration) int {
			time.Sleep(pause)
			synctest.Wait()
			return int(st.swept.Load())
		}
		g, err := mcpgov.New(mcpgov.Options{Store: st, Logger: slog.New(slog.NewTextHandler(log, nil))})
		require.NoError(t, err)
		assert.Equal(t, 1, sweptAfter(0))
		assert.Equal(t, 2, sweptAfter(time.Minute))

		st.down.Store(true)
		assert.Equal(t, 2, sweptAfter(time.Hour))
		assert.Regexp(t, "expired state could not be deleted.*"+errAiling.Error(), log.String())
		st.down.Store(false)
		assert.Equal(t, 3, sweptAfter(time.Minute))

		require.NoError(t, g.Close(t.Context()))
		assert.Equal(t, 3, sweptAfter(2*time.Hour))
	})
}

func TestARetentionWithoutItsUnitIsAnInvalidOption(t *testing.T) {
	t.Parallel()
	_, err := mcpgov.New(mcpgov.Options{Store: memory.New(), AuditRetention: 30})
	require.ErrorContains(t, err, "AuditRetention")
}

func TestAGatewayIsReadyWhileItIsOpenAndItsStoreAnswers(t *testing.T) {
	t.Parallel()
	st := &failingStore{Store: memory.New()}
	r := fixture.NewReplica(t, mcpgov.Options{Store: st, MaxStaleness: time.Hour})
	require.NoError(t, r.Ready(t.Context()))
	st.down.Store(true)
	require.ErrorIs(t, r.Ready(t.Context()), mcpgov.ErrUnavailable)
	st.down.Store(false)
	require.NoError(t, r.Ready(t.Context()))
	require.NoError(t, r.Close(t.Context()))
	require.ErrorIs(t, r.Ready(t.Context()), mcpgov.ErrUnavailable)
}

func TestAGatewayIsNotReadyWhileItCannotKeepAuditRecords(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		audit := &failingStore{Store: memory.New()}
		audit.down.Store(true)
		b := fixture.NewBare(t, mcpgov.Options{Audit: audit})
		for err := mcpgov.ErrUnknownTool; errors.Is(err, mcpgov.ErrUnknownTool); {
			_, err = b.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "none"})
		}
		require.ErrorIs(t, b.Ready(t.Context()), mcpgov.ErrUnavailable)
		audit.down.Store(false)
		time.Sleep(time.Minute)
		require.NoError(t, b.Ready(t.Context()))
	})
}
