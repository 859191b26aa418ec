package postgres_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
)

// A wire counts what a pool sends, and can lose it.
type wire struct {
	writes atomic.Int64
	cut    atomic.Bool
	lossy  sync.Map // the connections that lost something
}

type wireConn struct {
	net.Conn
	wire *wire
}

func (w *wire) attach(c *pgxpool.Config) {
	dial := c.ConnConfig.DialFunc
	c.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	c.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &wireConn{conn, w}, nil
	}
}

func (w *wire) mend() {
	w.cut.Store(false)
	for conn := range w.lossy.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (c *wireConn) Write(b []byte) (int, error) {
	c.wire.writes.Add(1)
	if c.wire.cut.Load() {
		c.wire.lossy.Store(c.Conn, true)
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func calls(s *postgres.Store) map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"Revision": func(ctx context.Context) error { _, err := s.Revision(ctx, "acme"); return err },
		"Tenants":  func(ctx context.Context) error { _, err := s.Tenants(ctx); return err },
		"Update":   func(ctx context.Context) error { _, err := s.Update(ctx, "acme", putOne); return err },
		"View":     func(ctx context.Context) error { return s.View(ctx, "acme", func(store.ReadTx) error { return nil }) },
		"Append":   func(ctx context.Context) error { return s.Append(ctx, []payloadlog.Record{{Tenant: "acme"}}) },
		"Query":    func(ctx context.Context) error { _, _, err := s.Query(ctx, payloadlog.Query{}); return err },
		"Prune":    func(ctx context.Context) error { _, err := s.Prune(ctx, time.Now()); return err },
		"Scan":     func(ctx context.Context) error { _, err := s.Scan(ctx, "acme", "", store.Page{}); return err },
		"Sweep":    func(ctx context.Context) error { _, err := s.Sweep(ctx); return err },
		"Swap": func(ctx context.Context) error {
			_, err := s.Swap(ctx, "acme", rand.Text(), 0, nil, time.Time{})
			return err
		},
	}
}

func TestASilentServerHoldsNoCallPastItsContext(t *testing.T) {
	t.Parallel()
	var w wire
	pool := connect(t, pgtest.URL(t), w.attach)
	defer w.mend()
	s := open(t, pool, "gov")
	all := calls(s)
	all["New"] = func(ctx context.Context) error { _, err := postgres.New(ctx, pool, "gov"); return err }
	all["Watch"] = func(ctx context.Context) error { return s.Watch(ctx, func(string) {}) }
	all["commit"] = func(ctx context.Context) error {
		w.mend()
		_, err := s.Update(ctx, "acme", func(tx store.Tx) error { w.cut.Store(true); return putOne(tx) })
		return err
	}
	for name, call := range all {
		before := put(t, s, "acme")
		w.cut.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		ended := make(chan error, 1)
		go func() { ended <- call(ctx) }()
		assert.ErrorIs(t, receive(t, ended), context.DeadlineExceeded, name)
		cancel()
		w.mend()
		assert.Equal(t, before+1, put(t, s, "acme"), name)
	}
}

const dropOthers = `SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
	WHERE datname = current_database() AND application_name = 'store'`

func named(c *pgxpool.Config) { c.ConnConfig.RuntimeParams["application_name"] = "store" }

func TestNoCallFailsForConnectionsThatTheServerDroppedEarlier(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin, pool := connect(t, url), connect(t, url, named, new(wire).attach, func(c *pgxpool.Config) { c.MaxConns = 2 })
	for name, call := range calls(open(t, pool, "gov")) {
		require.NoError(t, pool.AcquireFunc(t.Context(), func(*pgxpool.Conn) error { return pool.Ping(t.Context()) }))
		execute(t, admin, dropOthers)
		assert.NoError(t, call(t.Context()), name)
	}
}

func TestAStandbyIsRefusedUntilThePoolLeadsToThePrimary(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	// A connection that finds this function first passes for one to a standby.
	execute(t, connect(t, url), `CREATE FUNCTION public.pg_is_in_recovery() RETURNS boolean LANGUAGE sql AS 'SELECT true'`)
	var standby atomic.Bool
	pool := connect(t, url, func(c *pgxpool.Config) {
		c.BeforeConnect = func(_ context.Context, c *pgx.ConnConfig) error {
			if standby.Load() {
				c.RuntimeParams["search_path"] = "public, pg_catalog"
			}
			return nil
		}
	})
	s := open(t, pool, "gov")
	put(t, s, "acme")

	standby.Store(true)
	pool.Reset()
	_, err := postgres.New(t.Context(), pool, "gov")
	assert.ErrorContains(t, err, "standby")
	assert.ErrorContains(t, calls(s)["View"](t.Context()), "standby")
	assert.ErrorContains(t, calls(s)["Revision"](t.Context()), "standby")
	assert.ErrorContains(t, calls(s)["Scan"](t.Context()), "standby")

	standby.Store(false)
	assert.NoError(t, calls(s)["Revision"](t.Context()))
}

func TestAnUpdateThatLosesItsConnectionFailsAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin, s := connect(t, url), open(t, connect(t, url, named), "gov")
	runs := 0
	_, err := s.Update(t.Context(), "acme", func(tx store.Tx) error {
		runs++
		execute(t, admin, dropOthers)
		return putOne(tx)
	})
	require.Error(t, err)
	assert.Equal(t, 1, runs)
	assert.EqualValues(t, 1, put(t, s, "acme"))
}

func TestUpdatesThatWaitLeaveConnectionsForRequests(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin := connect(t, url)
	s := open(t, connect(t, url, func(c *pgxpool.Config) { c.MaxConns = 2 }), "gov")
	var wg sync.WaitGroup
	defer wg.Wait()
	_, err := open(t, admin, "gov").Update(t.Context(), "acme", func(store.Tx) error {
		for range 5 {
			wg.Go(func() { assert.NoError(t, calls(s)["Update"](t.Context())) })
		}
		await(t, func() bool {
			return count(t, admin, `pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
		})
		ctx, cancel := context.WithTimeout(t.Context(), patience/2)
		defer cancel()
		return calls(s)["Revision"](ctx)
	})
	assert.NoError(t, err)
}

func TestRoundTripsDoNotGrowWithTheWork(t *testing.T) {
	t.Parallel()
	var w wire
	s := open(t, connect(t, pgtest.URL(t), w.attach, func(c *pgxpool.Config) {
		c.ConnConfig.TLSConfig, c.ConnConfig.Fallbacks = nil, nil // TLS would split the writes
	}), "gov")
	put(t, s, "acme")
	trips := func(call func(context.Context) error) int64 {
		before := w.writes.Load()
		require.NoError(t, call(t.Context()))
		return w.writes.Load() - before
	}
	assert.EqualValues(t, 1, trips(calls(s)["Revision"]))
	assert.EqualValues(t, 1, trips(func(ctx context.Context) error { return s.Append(ctx, records(250)) }))
	assert.EqualValues(t, 1, trips(func(ctx context.Context) error { return s.AppendIntents(ctx, records(250)) }))
	assert.EqualValues(t, 1, trips(calls(s)["Scan"]))
	assert.EqualValues(t, 2, trips(calls(s)["Swap"]))
	assert.EqualValues(t, 5, trips(func(ctx context.Context) error {
		_, err := s.Update(ctx, "acme", func(tx store.Tx) (err error) {
			for i := range 1000 {
				err = errors.Join(err, tx.Put(store.Key{Kind: "tool", ID: fmt.Sprint(i)}, []byte(strings.Repeat("1", 500))))
			}
			return err
		})
		return err
	}))
	assert.EqualValues(t, 6, trips(func(ctx context.Context) error {
		_, err := s.Update(ctx, "acme", func(tx store.Tx) error {
			var keys []store.Key
			for i := range 1000 {
				keys = append(keys, store.Key{Kind: "tool", ID: fmt.Sprint(i)})
			}
			docs, err := tx.(store.BatchReader).GetAll(keys)
			for _, doc := range docs {
				err = errors.Join(err, tx.Delete(doc.Key))
			}
			return err
		})
		return err
	}))
}

func records(n int) []payloadlog.Record {
	batch := make([]payloadlog.Record, n)
	for i := range batch {
		batch[i] = payloadlog.Record{Tenant: "acme", ExecutionID: fmt.Sprint(i), Time: time.Unix(int64(i), 0).UTC()}
	}
	return batch
}

func TestAnIntentWaitsForTheDiskThoughSynchronousCommitIsOff(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t), func(c *pgxpool.Config) {
		c.MaxConns, c.ConnConfig.RuntimeParams["synchronous_commit"] = 1, "off"
	})
	s := open(t, pool, "gov")
	_, err := pool.Exec(t.Context(), `CREATE TABLE commits (id bytea, setting text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO commits VALUES (NEW.execution_id, current_setting('synchronous_commit')); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON gov.mcpgov_audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`)
	require.NoError(t, err)
	require.NoError(t, s.AppendIntents(t.Context(), records(2)[:1]))
	require.NoError(t, s.Append(t.Context(), records(2)[1:]))
	assert.Equal(t, 2, count(t, pool, `commits WHERE (id, setting) IN (('0', 'on'), ('1', 'off'))`))
}

func TestBatchesThatOverlapInOppositeOrdersAreBothKept(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	s := open(t, pool, "gov")
	forward, backward := records(4000), records(4000)
	slices.Reverse(backward)
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(t, s.Append(t.Context(), forward)) })
	wg.Go(func() { assert.NoError(t, s.Append(t.Context(), backward)) })
	wg.Wait()
	assert.Equal(t, 4000, count(t, pool, "gov.mcpgov_audit"))
}

func TestBytesThatAreNotTextAreKeptAndCanBeAskedFor(t *testing.T) {
	t.Parallel()
	const odd = "a\x00\xffz"
	s := open(t, connect(t, pgtest.URL(t)), "gov")
	batch := records(1)
	batch[0].Tool, batch[0].Request = odd, &payloadlog.Payload{Text: odd}
	require.NoError(t, s.Append(t.Context(), batch))
	got, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme", Tool: odd})
	require.NoError(t, err)
	assert.Equal(t, batch, got)
	assert.ErrorIs(t, s.View(t.Context(), odd, func(tx store.ReadTx) error {
		_, err := tx.Get(store.Key{Kind: "tool", ID: odd})
		return err
	}), store.ErrNotFound)
}

func TestATransactionIsUselessOnceItHasEnded(t *testing.T) {
	t.Parallel()
	var kept store.Tx
	_, err := open(t, connect(t, pgtest.URL(t)), "gov").Update(t.Context(), "acme", func(tx store.Tx) error { kept = tx; return nil })
	require.NoError(t, err)
	assert.ErrorContains(t, putOne(kept), "has ended")
	assert.ErrorContains(t, kept.Delete(store.Key{}), "has ended")
}
