package postgres_test

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/store"
)

func TestStateDoesNotWaitForAnUpdateOfItsTenant(t *testing.T) {
	t.Parallel()
	s := open(t, connect(t, pgtest.URL(t), func(c *pgxpool.Config) { c.MaxConns = 2 }), "gov")
	_, err := s.Update(t.Context(), "acme", func(tx store.Tx) error {
		for _, name := range []string{"Swap", "Scan", "Sweep"} {
			assert.NoError(t, calls(s)[name](t.Context()), name)
		}
		return putOne(tx)
	})
	assert.NoError(t, err)
}

// A deafConn hangs up when it is answered that a transaction has committed.
type deafConn struct {
	net.Conn
	armed *atomic.Bool
}

func (c deafConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if bytes.Contains(b[:n], []byte("COMMIT")) && c.armed.Swap(false) {
		return 0, cmp.Or(c.Close(), net.ErrClosed)
	}
	return n, err
}

func TestASwapWhoseAnswerIsLostIsNotReportedAsAConflict(t *testing.T) {
	t.Parallel()
	var armed atomic.Bool
	s := open(t, connect(t, pgtest.URL(t), func(c *pgxpool.Config) {
		dial := c.ConnConfig.DialFunc
		c.ConnConfig.TLSConfig, c.ConnConfig.Fallbacks = nil, nil
		c.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			return deafConn{conn, &armed}, err
		}
	}), "gov")
	armed.Store(true)
	_, err := s.Swap(t.Context(), "acme", "a", 0, nil, time.Time{})
	require.Error(t, err)
	assert.NotErrorIs(t, err, store.ErrConflict)
	_, err = s.Load(t.Context(), "acme", "a")
	assert.NoError(t, err, "it was made")
}

func TestASwapWaitsForTheDiskThoughSynchronousCommitIsOff(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t), func(c *pgxpool.Config) { c.ConnConfig.RuntimeParams["synchronous_commit"] = "off" })
	s := open(t, pool, "gov")
	execute(t, pool, `CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			RAISE 'synchronous_commit is %', current_setting('synchronous_commit'); END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON gov.mcpgov_state INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tell()`)
	assert.ErrorContains(t, calls(s)["Swap"](t.Context()), "synchronous_commit is on")
}

func TestASweepPassesOverAnEntryThatIsBeingRenewed(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	s := open(t, pool, "gov")
	execute(t, pool, `INSERT INTO gov.mcpgov_state SELECT 'acme', i::text::bytea, i, i, '' FROM generate_series(1, 2500) AS i`)
	renewal, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, renewal.Rollback(t.Context())) }()
	_, err = renewal.Exec(t.Context(), `UPDATE gov.mcpgov_state SET expires_ms = 9e15 WHERE key = '7'`)
	require.NoError(t, err)

	n, err := s.Sweep(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2499, n)
	assert.Equal(t, 1, count(t, pool, `gov.mcpgov_state`))
}

// In a bubble, this process's clock is at the year 2000.
func TestTheServersClockDecidesWhatHasExpired(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	synctest.Test(t, func(t *testing.T) {
		s := open(t, connect(t, url), "gov")
		_, err := s.Swap(t.Context(), "acme", "a", 0, nil, time.Now().AddDate(1, 0, 0))
		require.NoError(t, err)
		_, err = s.Load(t.Context(), "acme", "a")
		assert.ErrorIs(t, err, store.ErrNotFound)
	})
}
