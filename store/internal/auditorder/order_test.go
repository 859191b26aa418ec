package auditorder_test

import (
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/audittest"
	"github.com/mcpgov/mcpgov/payloadlog"
)

func call(id string, second int) []payloadlog.Record {
	return []payloadlog.Record{{Tenant: "acme", ExecutionID: id, Time: time.Unix(int64(second), 0), Outcome: payloadlog.OutcomeOK}}
}

func catchUp(t testing.TB, s payloadlog.OrderedStore) (positions map[string]int64) {
	for more := true; more; {
		var err error
		positions, more, err = s.Latest(t.Context())
		assert.NoError(t, err)
	}
	return positions
}

// stories follows acme from its start, and tells what was written of each record.
func stories(t *testing.T, s payloadlog.OrderedStore) map[string]string {
	t.Helper()
	latest := catchUp(t, s)["acme"]
	writes, err := s.Writes(t.Context(), "acme", 0, math.MaxInt)
	require.NoError(t, err)
	require.EqualValues(t, latest, len(writes))
	told := map[string]string{}
	for i, w := range writes {
		require.EqualValues(t, i+1, w.Position)
		switch {
		case w.Intent:
			told[w.ExecutionID] += "intent, "
		case w.Replaces:
			told[w.ExecutionID] += "replaced"
		default:
			told[w.ExecutionID] += "stored"
		}
	}
	return told
}

// unusual returns the stories but those of a record that was simply stored.
func unusual(told map[string]string) map[string]string {
	rest := map[string]string{}
	for id, story := range told {
		if story != "stored" {
			rest[id] = story
		}
	}
	return rest
}

func TestABacklogIsNumberedOnceOldestFirstWhileItIsWrittenTo(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d audittest.Database) {
		const old = 4500
		ctx := t.Context()
		d.MakeFirstRelease()
		d.Exec(d.Insert(1, old, `'web'`, `''`, `''`, `CASE WHEN i IN (1, 2, 4400, 4401) THEN 'unknown' ELSE 'ok' END`, `''`))
		d.Exec(d.InsertCalls(4096, 4096, "tie"))
		s := d.Store()
		require.Zero(t, d.Count(`mcpgov_audit_segments`), "the migration numbers nothing")

		require.NoError(t, s.Append(ctx, call("web/1", 1)))
		d.Exec(d.InsertCalls(4095, 4097, "before"))
		positions, more, err := s.Latest(ctx)
		require.NoError(t, err)
		require.True(t, more)
		first, err := s.Writes(ctx, "acme", 0, math.MaxInt)
		require.NoError(t, err)
		require.EqualValues(t, positions["acme"], len(first))
		assert.Equal(t, "web/1", first[0].ExecutionID)
		assert.EqualValues(t, 4095, first[len(first)-1].Time.Unix())

		// Behind what is numbered, ahead of it, and beyond the backlog.
		require.NoError(t, s.Append(ctx, call("web/2", 2)))
		require.NoError(t, s.Append(ctx, call("web/4400", 4400)))
		d.Exec(d.InsertCalls(4095, 4097, "between"))
		d.Exec(d.InsertCalls(old, old+1, "between"))

		told := stories(t, d.Store())
		assert.Len(t, told, d.Count(`mcpgov_audit`))
		assert.Equal(t, map[string]string{"web/2": "intent, replaced", "web/4401": "intent, "}, unusual(told))
	})
}

func TestReplicasShareABacklogAndAQueueThatEachTakeSeveralSteps(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d audittest.Database) {
		d.MakeFirstRelease()
		d.Exec(d.InsertCalls(1, 4200, "old"))
		d.Exec(d.InsertCalls(1, 10, "other") + `; UPDATE mcpgov_audit SET tenant = 'globex' WHERE client = 'other'`)
		d.Exec(d.InsertCalls(1, 10, "first") + `; UPDATE mcpgov_audit SET tenant = 'abc' WHERE client = 'first'`) // Its backlog ends before acme's.
		replicas := []payloadlog.OrderedStore{d.Store(), d.Store()}
		d.Exec(d.InsertCalls(1, 4200, "late"))

		var wg sync.WaitGroup
		for _, s := range replicas {
			wg.Go(func() { assert.GreaterOrEqual(t, catchUp(t, s)["acme"], int64(8400)) })
		}
		for i := range 10 {
			assert.NoError(t, replicas[0].Append(t.Context(), call(fmt.Sprint("meanwhile", i), 450*i)))
		}
		wg.Wait()
		told := stories(t, replicas[0])
		assert.Len(t, told, 8410)
		assert.Empty(t, unusual(told))
		assert.EqualValues(t, 10, catchUp(t, replicas[1])["globex"])
	})
}

func TestOnlyAnInsertOrAChangeToAnIntentIsAWrite(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d audittest.Database) {
		s := d.Store()
		d.Exec(d.Insert(1, 200, `'web'`, `''`, `''`, `CASE WHEN i = 7 THEN 'unknown' ELSE 'ok' END`, `''`))
		d.Exec(`UPDATE mcpgov_audit SET outcome = 'failed'; DELETE FROM mcpgov_audit WHERE execution_id = 'web/9'`)
		told := stories(t, s)
		assert.Len(t, told, 200)
		assert.Equal(t, map[string]string{"web/7": "intent, replaced"}, unusual(told))

		d.Exec(d.Insert(1, 1, `'twin'`, `''`, `''`, `'unknown'`, `''`) + `; UPDATE mcpgov_audit SET tenant = 'globex' WHERE client = 'twin'`)
		d.Exec(d.InsertCalls(1, 1, "twin"))
		before := catchUp(t, s)["acme"]
		d.Exec(`UPDATE mcpgov_audit SET outcome = 'failed' WHERE client = 'twin'`)
		assert.Equal(t, before, catchUp(t, s)["acme"], "the intent of that ID is another tenant's")
	})
}

func TestAWriteThatCommitsLateOrNeverLeavesNoGap(t *testing.T) {
	t.Parallel()
	d := audittest.Postgres(t)
	s := d.Store()
	slow, err := d.SQL.Begin()
	require.NoError(t, err)
	defer func() { _ = slow.Rollback() }()
	_, err = slow.Exec(d.InsertCalls(1, 1, "slow"))
	require.NoError(t, err)
	d.Exec(`BEGIN; ` + d.InsertCalls(2, 2, "undone") + `; ROLLBACK`)
	d.Exec(d.InsertCalls(3, 3, "quick"))
	assert.Equal(t, map[string]string{"quick/3": "stored"}, stories(t, s))

	require.NoError(t, slow.Commit())
	assert.Equal(t, map[string]string{"quick/3": "stored", "slow/1": "stored"}, stories(t, s))
}

func TestAStepThatFailsNumbersNothingAndPruningGoesOn(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d audittest.Database) {
		s := d.Store()
		d.Exec(d.InsertCalls(1, 3, "web") + `; ALTER TABLE mcpgov_audit_segments RENAME TO elsewhere`)
		_, _, err := s.Latest(t.Context())
		require.Error(t, err)
		pruned, err := s.Prune(t.Context(), time.Unix(2, 0))
		require.Error(t, err)
		assert.Equal(t, 1, pruned)

		d.Exec(`ALTER TABLE elsewhere RENAME TO mcpgov_audit_segments`)
		assert.Len(t, stories(t, s), 3)
	})
}

func TestPruningLeavesNoQueueAndNoOldSegmentsThoughNobodyFollows(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d audittest.Database) {
		s := d.Store()
		d.Exec(d.InsertCalls(1, 600, "web"))
		require.NoError(t, s.Append(t.Context(), call("kept", 1000)))
		_, err := s.Prune(t.Context(), time.Unix(1000, 0))
		require.NoError(t, err)
		assert.Zero(t, d.Count(`mcpgov_audit_queue`))
		assert.Equal(t, 1, d.Count(`mcpgov_audit_segments`))

		_, err = s.Prune(t.Context(), time.Unix(1001, 0))
		require.NoError(t, err)
		assert.Zero(t, d.Count(`mcpgov_audit_segments`))
	})
}

func TestLatestWritesNothingWhileNothingIsWritten(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d audittest.Database) {
		s := d.Store()
		d.Exec(d.InsertCalls(1, 1, "web"))
		catchUp(t, s)

		conn, err := d.SQL.Conn(t.Context())
		require.NoError(t, err)
		defer conn.Close()
		lock := `BEGIN IMMEDIATE`
		if d.Pool != nil {
			lock = `BEGIN; LOCK mcpgov_positions, mcpgov_audit_queue IN EXCLUSIVE MODE`
		}
		_, err = conn.ExecContext(t.Context(), lock)
		require.NoError(t, err)
		assert.Equal(t, map[string]int64{"acme": 1}, catchUp(t, s))
		_, err = conn.ExecContext(t.Context(), `ROLLBACK`)
		require.NoError(t, err)
	})
}

func TestDamageToADetailHidesNoRecordAndToASegmentIsAnError(t *testing.T) {
	audittest.OnBoth(t, func(t *testing.T, d audittest.Database) {
		s, records := d.Store(), call("a", 1)
		records[0].KeyName, records[0].Claims = "laptop", &payloadlog.Claims{Roles: []string{"reader", "writer"}}
		require.NoError(t, s.Append(t.Context(), records))
		catchUp(t, s)
		d.Exec(`UPDATE mcpgov_audit SET detail = substr(detail, 1, length(detail) - 1);
			UPDATE mcpgov_audit_segments SET writes = substr(writes, 1, length(writes) - 1)`)

		got, err := s.Records(t.Context(), payloadlog.Query{Tenant: "acme"}, []string{"a"})
		require.NoError(t, err)
		assert.Equal(t, []payloadlog.Record{{Tenant: "acme", ExecutionID: "a", Time: time.Unix(1, 0).UTC(), Outcome: payloadlog.OutcomeOK}}, got)
		_, err = s.Writes(t.Context(), "acme", 0, 1)
		assert.ErrorContains(t, err, "position 1: its writes are damaged")
	})
}

func TestPostgresReadsOnlyTheRecordsAskedForWithOrWithoutStatistics(t *testing.T) {
	t.Parallel()
	// Another connection might report its reads at any time.
	d := audittest.Postgres(t, func(c *pgxpool.Config) { c.MaxConns = 1 })
	s := d.Store()
	d.Exec(`ALTER TABLE mcpgov_audit SET (autovacuum_enabled = off); ` + d.InsertCalls(1, 5000, "web"))
	read := func() (n int) {
		_, err := d.Pool.Exec(t.Context(), `SELECT pg_stat_force_next_flush()`)
		require.NoError(t, err)
		require.NoError(t, d.Pool.QueryRow(t.Context(), `SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'mcpgov_audit'`).Scan(&n))
		return n
	}
	var ids []string
	for i := range 500 {
		ids = append(ids, fmt.Sprint("web/", 1+i))
	}
	for range 2 {
		before := read()
		assert.Len(t, stories(t, s), 5000)
		byID, err := s.Records(t.Context(), payloadlog.Query{Tenant: "acme"}, ids)
		require.NoError(t, err)
		byTime, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme", Limit: 500})
		require.NoError(t, err)
		assert.Equal(t, 1000, len(byID)+len(byTime))
		assert.Less(t, read()-before, 1100)
		d.Exec(`ANALYZE`)
	}
}
