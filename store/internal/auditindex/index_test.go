package auditindex_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/audittest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/memory"
)

type (
	query    = payloadlog.Query
	database = audittest.Database
)

func unsummarized(d database) int {
	return d.Count(`mcpgov_audit`) - d.Count(`mcpgov_audit_summaries AS s JOIN mcpgov_audit AS a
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
	audittest.OnBoth(t, func(t *testing.T, d database) {
		random := rand.New(rand.NewPCG(1, 2))
		// Some values are common, and some are rare.
		pick := func(prefix string) string { return fmt.Sprint(prefix, random.IntN(1<<random.IntN(10))) }
		outcome := func() payloadlog.Outcome {
			return payloadlog.Outcomes()[random.IntN(1+random.IntN(len(payloadlog.Outcomes())))]
		}
		s, model, appended := d.Store(), memory.New(), 0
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
		require.Positive(t, d.Count(`mcpgov_audit_summaries WHERE level = 1`))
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

func TestATenantsSummariesAreItsOwn(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d database) {
		const leaf = 1024 // records
		s := d.Store()
		add := func(tenant, client string, n int, first time.Time, step time.Duration) {
			batch := make([]payloadlog.Record, n)
			for i := range batch {
				batch[i] = payloadlog.Record{
					Tenant: tenant, Client: client, Tool: fmt.Sprint(i % 50), ExecutionID: fmt.Sprint(client, i), Time: first.Add(time.Duration(i) * step),
				}
			}
			require.NoError(t, s.Append(t.Context(), batch))
		}
		summariesOf := func(tenant string) int { return d.Count(`mcpgov_audit_summaries WHERE tenant = '` + tenant + `'`) }
		finds := func(tenant, client string, n int) {
			t.Helper()
			records, _, err := s.Query(t.Context(), query{Tenant: tenant, Client: client, Limit: 2 * leaf})
			require.NoError(t, err)
			assert.Len(t, records, n, "%s of %s", client, tenant)
		}

		add("acme", "web", 2*leaf, time.Unix(1, 0), time.Second)
		alone := summariesOf("acme")
		require.Positive(t, alone)
		add("globex", "cli", 2*leaf, time.Unix(1, 0), time.Second)
		assert.Equal(t, alone, summariesOf("globex"))
		finds("acme", "web", 2*leaf)
		finds("globex", "cli", 2*leaf)

		// These summaries begin after all of acme's, and end before its late record.
		add("initech", "bot", 2*leaf, time.Unix(10, 0), time.Microsecond)
		add("acme", "late", 1, time.Unix(20, 0), 0)
		finds("acme", "late", 1)
		d.Exec(`UPDATE mcpgov_audit SET client = 'edited' WHERE execution_id = 'cli20'`)
		finds("globex", "edited", 1)
		finds("initech", "bot", 2*leaf)

		add("globex", "again", leaf, time.Unix(1, 0), time.Second)
		assert.Equal(t, alone, summariesOf("acme"))
		finds("acme", "late", 1)
	})
}

func TestAppendingKeepsUpAndPruningLeavesNoTrace(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d database) {
		s := d.Store()
		for i := 0; i < 20_000; i += 100 {
			batch := make([]payloadlog.Record, 100)
			for j := range batch {
				batch[j] = payloadlog.Record{Tenant: "acme", ExecutionID: fmt.Sprint(i + j), Time: time.Unix(int64(i+j), 0)}
			}
			batch[0].Time = batch[0].Time.Add(-min(3000, time.Duration(i)) * time.Second) // a slow call
			require.NoError(t, s.Append(t.Context(), batch))
		}
		assert.Less(t, unsummarized(d), 6000)

		_, err := s.Prune(t.Context(), time.Unix(5000, 0))
		require.NoError(t, err)
		for _, table := range []string{"summaries", "pages", "written"} {
			assert.Zero(t, d.Count(`mcpgov_audit_`+table+` WHERE first_ns < 5000000000000`), table)
		}
		assert.Positive(t, d.Count(`mcpgov_audit_summaries`))
	})
}

func TestWhatAnEarlierReleaseAppendsIsFound(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d database) {
		s := d.Store()
		d.Exec(d.InsertCalls(1, 20_000, "web"))
		found, _ := find(t, s, query{Client: "cli"})
		assert.Empty(t, found)
		assert.Less(t, unsummarized(d), 2048, "a query catches up")

		d.Exec(d.InsertCalls(5, 5, "cli"))
		d.Exec(d.InsertCalls(30_000, 30_000, "cli"))
		found, _ = find(t, s, query{Client: "cli"})
		assert.Equal(t, []string{"cli/30000", "cli/5"}, found)
	})
}

func TestARecordThatCommitsAfterItsTimeWasSummarizedIsFound(t *testing.T) {
	d := audittest.Postgres(t)
	d.Store()
	d.Exec(d.InsertCalls(1, 10_000, "web"))
	tx, err := d.SQL.Begin()
	require.NoError(t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.Exec(d.InsertCalls(5, 5, "cli"))
	require.NoError(t, err)
	s := d.Store()
	require.Less(t, unsummarized(d), 2048)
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
	if c.d.SQL.QueryRow(`SELECT count(*) FROM mcpgov_audit_summaries`).Scan(&n) == nil && n > 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func (c interrupted) Done() <-chan struct{} {
	_ = c.Err()
	return c.Context.Done()
}

func TestAnUpgradeSurvivesAnInterruptionAndReplicasThatStartTogether(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d database) {
		d.MakeFirstRelease()
		d.Exec(d.InsertCalls(1, 40_000, "web"))

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := d.Open(interrupted{ctx, d, cancel})
		require.ErrorIs(t, err, context.Canceled)
		require.Greater(t, unsummarized(d), 20_000)
		require.Less(t, unsummarized(d), 40_000, "what was done is kept")

		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				_, err := d.Open(t.Context())
				assert.NoError(t, err)
			})
		}
		for i := range 10 { // A replica of the first release goes on.
			d.Exec(d.InsertCalls(i*4000, i*4000, "cli"))
		}
		wg.Wait()
		assert.Less(t, unsummarized(d), 20_000)
		found, _ := find(t, d.Store(), query{Client: "cli"})
		assert.Len(t, found, 10)
	})
}
