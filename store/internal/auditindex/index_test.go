package auditindex_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

type query = payloadlog.Query

// A database can be opened as a store any number of times, and written to past the store.
type database struct {
	t        *testing.T
	sql      *sql.DB
	open     func(context.Context) (payloadlog.IntentStore, error)
	textType string
	// forget drops the triggers.
	forget string
	pool   *pgxpool.Pool // the store's, on PostgreSQL
}

func newSQLite(t *testing.T) database {
	path := filepath.Join(t.TempDir(), "mcpgov.db")
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return database{t, db, func(ctx context.Context) (payloadlog.IntentStore, error) {
		s, err := sqlite.Open(ctx, path)
		if err == nil {
			t.Cleanup(func() { assert.NoError(t, s.Close()) })
		}
		return s, err
	}, "text", `DROP TRIGGER mcpgov_audit_inserted; DROP TRIGGER mcpgov_audit_updated;
		DROP TRIGGER mcpgov_audit_queue_inserted; DROP TRIGGER mcpgov_audit_queue_replaced`, nil}
}

func newPostgres(t *testing.T, adjust ...func(*pgxpool.Config)) database {
	config, err := pgxpool.ParseConfig(pgtest.URL(t))
	require.NoError(t, err)
	for _, fn := range adjust {
		fn(config)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	open := func(ctx context.Context) (payloadlog.IntentStore, error) { return postgres.New(ctx, pool, "public") }
	return database{t, db, open, "bytea", `DROP FUNCTION mcpgov_audit_note CASCADE`, pool}
}

func onBoth(t *testing.T, test func(*testing.T, database)) {
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, newSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, newPostgres(t)) })
}

func (d database) store() payloadlog.IntentStore {
	s, err := d.open(d.t.Context())
	require.NoError(d.t, err)
	return s
}

func (d database) exec(statement string) {
	d.t.Helper()
	_, err := d.sql.Exec(statement)
	require.NoError(d.t, err)
}

func (d database) count(from string) (n int) {
	d.t.Helper()
	require.NoError(d.t, d.sql.QueryRow(`SELECT count(*) FROM `+from).Scan(&n))
	return n
}

// insert appends as the first release does, for each i from first to last. The values
// are expressions, and i is the time in seconds.
func (d database) insert(first, last int, client, tool, publisher, outcome, correlation string) string {
	return strings.NewReplacer("<", "CAST(", ">", " AS "+d.textType+")").Replace(fmt.Sprintf(`
		WITH RECURSIVE series (i) AS (SELECT CAST(%d AS bigint) UNION ALL SELECT i + 1 FROM series WHERE i != %d)
		INSERT INTO mcpgov_audit (tenant, execution_id, time_ns, client, tool, publisher_id, outcome, correlation_id,
			key_id, subject, tool_id, reason, status, duration_ns, revision)
		SELECT 'acme', <%[3]s || '/' || i>, i * 1000000000, <%[3]s>, <%s>, <%s>, <%s>, <%s>, '', '', '', '', 0, 0, 0 FROM series`,
		first, last, client, tool, publisher, outcome, correlation))
}

func (d database) insertCalls(first, last int, client string) string {
	return d.insert(first, last, `'`+client+`'`, `'tool'`, `'publisher'`, `'ok'`, `''`)
}

func (d database) unsummarized() int {
	return d.count(`mcpgov_audit`) - d.count(`mcpgov_audit_summaries AS s JOIN mcpgov_audit AS a
		ON a.tenant = s.tenant AND time_ns BETWEEN first_ns AND last_ns WHERE level = 0`)
}

func find(t *testing.T, s payloadlog.Store, q query) (ids []string, next string) {
	t.Helper()
	q.Tenant = "acme"
	records, next, err := s.Query(t.Context(), q)
	require.NoError(t, err)
	for _, r := range records {
		ids = append(ids, r.ExecutionID)
	}
	return ids, next
}

func TestQueriesFindWhatAScanWouldWhateverTheOrderOfWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		random := rand.New(rand.NewPCG(1, 2))
		// Some values are common, and some are rare.
		pick := func(prefix string) string { return fmt.Sprint(prefix, random.IntN(1<<random.IntN(10))) }
		outcome := func() payloadlog.Outcome {
			return payloadlog.Outcomes()[random.IntN(1+random.IntN(len(payloadlog.Outcomes())))]
		}
		s, model, appended := d.store(), memory.New(), 0
		add := func(n int, second func(i int) int) (batch []payloadlog.Record) {
			for i := range n {
				appended++
				batch = append(batch, payloadlog.Record{
					Tenant: []string{"globex", "acme"}[min(1, appended%20)], ExecutionID: fmt.Sprint(appended), Time: time.Unix(int64(second(i)), 0),
					Client: pick("c"), Tool: pick("t"), ToolID: pick("id"), PublisherID: pick("p"), Outcome: outcome(), CorrelationID: pick("r"), ApprovalID: pick("a"),
					Subject: pick("s"), KeyID: pick("k"),
				})
			}
			require.NoError(t, s.Append(t.Context(), batch))
			require.NoError(t, model.Append(t.Context(), batch))
			return batch
		}
		agree := func(more ...query) {
			t.Helper()
			for range 35 {
				var q query
				for range 1 + random.IntN(3) {
					[]func(){
						func() { q.Client = pick("c") },
						func() { q.Tool = pick("t") },
						func() { q.Tool = pick("id") },
						func() { q.Outcome = outcome() },
						func() { q.CorrelationID = pick("r") },
						func() { q.ApprovalID = pick("a") },
						func() { q.Subject = pick("s") },
						func() { q.KeyID = pick("k") },
						func() { q.Clients = []string{pick("c"), pick("c"), pick("c")} },
						func() { q.Outcomes = []payloadlog.Outcome{outcome(), outcome()} },
						func() { q.PublisherIDs = []string{pick("p"), pick("p"), pick("p")} },
						func() { q.Since = time.Unix(random.Int64N(8000), 0) },
						func() { q.Until = time.Unix(random.Int64N(8000), 0) },
					}[random.IntN(13)]()
				}
				q.Limit = 1 + random.IntN(60)
				more = append(more, q)
			}
			for _, q := range more {
				for range 3 {
					want, wantNext := find(t, model, q)
					got, next := find(t, s, q)
					require.Equal(t, want, got, "%+v", q)
					require.Equal(t, wantNext, next, "%+v", q)
					if q.After = next; next == "" {
						break
					}
				}
			}
		}

		first := add(500, func(i int) int { return i / 3 })
		for batch := 1; batch < 44; batch++ {
			add(500, func(i int) int { return (batch*500 + i) / 3 })
		}
		require.Positive(t, d.count(`mcpgov_audit_summaries WHERE level = 1`))
		agree()

		for i := range first { // Those that were intents are replaced.
			first[i].Outcome, first[i].Client = payloadlog.OutcomeOK, "replaced"
		}
		require.NoError(t, s.Append(t.Context(), first))
		require.NoError(t, model.Append(t.Context(), first))
		add(5, func(int) int { return random.IntN(7000) })
		agree(query{Client: "replaced"})

		add(3000, func(i int) int { return -i })
		add(3000, func(int) int { return 4000 })
		agree(query{Client: "replaced"})

		for _, s := range []payloadlog.Store{s, model} {
			_, err := s.Prune(t.Context(), time.Unix(2000, 0))
			require.NoError(t, err)
		}
		agree()
	})
}

func TestAppendingKeepsUpAndPruningLeavesNoTrace(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.store()
		for i := 0; i < 20_000; i += 100 {
			batch := make([]payloadlog.Record, 100)
			for j := range batch {
				batch[j] = payloadlog.Record{Tenant: "acme", ExecutionID: fmt.Sprint(i + j), Time: time.Unix(int64(i+j), 0)}
			}
			batch[0].Time = batch[0].Time.Add(-min(3000, time.Duration(i)) * time.Second) // a slow call
			require.NoError(t, s.Append(t.Context(), batch))
		}
		assert.Less(t, d.unsummarized(), 6000)

		_, err := s.Prune(t.Context(), time.Unix(5000, 0))
		require.NoError(t, err)
		for _, table := range []string{"summaries", "pages", "written"} {
			assert.Zero(t, d.count(`mcpgov_audit_`+table+` WHERE first_ns < 5000000000000`), table)
		}
		assert.Positive(t, d.count(`mcpgov_audit_summaries`))
	})
}

func TestWhatAnEarlierReleaseAppendsIsFound(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.store()
		d.exec(d.insertCalls(1, 20_000, "web"))
		found, _ := find(t, s, query{Client: "cli"})
		assert.Empty(t, found)
		assert.Less(t, d.unsummarized(), 2048, "a query catches up")

		d.exec(d.insertCalls(5, 5, "cli"))
		d.exec(d.insertCalls(30_000, 30_000, "cli"))
		found, _ = find(t, s, query{Client: "cli"})
		assert.Equal(t, []string{"cli/30000", "cli/5"}, found)
	})
}

func TestARecordThatCommitsAfterItsTimeWasSummarizedIsFound(t *testing.T) {
	d := newPostgres(t)
	d.store()
	d.exec(d.insertCalls(1, 10_000, "web"))
	tx, err := d.sql.Begin()
	require.NoError(t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.Exec(d.insertCalls(5, 5, "cli"))
	require.NoError(t, err)
	s := d.store()
	require.Less(t, d.unsummarized(), 2048)
	require.NoError(t, tx.Commit())

	found, _ := find(t, s, query{Client: "cli"})
	assert.Equal(t, []string{"cli/5"}, found)
}

// An interrupted context ends once the database has a summary.
type interrupted struct {
	context.Context
	d      database
	cancel func()
}

func (c interrupted) Err() error {
	var n int
	if c.d.sql.QueryRow(`SELECT count(*) FROM mcpgov_audit_summaries`).Scan(&n) == nil && n > 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func (c interrupted) Done() <-chan struct{} {
	_ = c.Err()
	return c.Context.Done()
}

func TestAnUpgradeSurvivesAnInterruptionAndReplicasThatStartTogether(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		d.store()
		d.exec(d.forget + `; DROP TABLE mcpgov_audit_summaries; DROP TABLE mcpgov_audit_pages; DROP TABLE mcpgov_audit_written;
			DROP TABLE mcpgov_positions; DROP TABLE mcpgov_audit_queue; DROP TABLE mcpgov_audit_segments;
			ALTER TABLE mcpgov_audit DROP COLUMN detail; ALTER TABLE mcpgov_audit DROP COLUMN seal;
			ALTER TABLE mcpgov_audit DROP COLUMN approval_id; DELETE FROM mcpgov_migrations WHERE version_id >= 4`)
		d.exec(d.insertCalls(1, 40_000, "web"))

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := d.open(interrupted{ctx, d, cancel})
		require.ErrorIs(t, err, context.Canceled)
		require.Greater(t, d.unsummarized(), 20_000)
		require.Less(t, d.unsummarized(), 40_000, "what was done is kept")

		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				_, err := d.open(t.Context())
				assert.NoError(t, err)
			})
		}
		for i := range 10 { // A replica of the first release goes on.
			d.exec(d.insertCalls(i*4000, i*4000, "cli"))
		}
		wg.Wait()
		assert.Less(t, d.unsummarized(), 20_000)
		found, _ := find(t, d.store(), query{Client: "cli"})
		assert.Len(t, found, 10)
	})
}
