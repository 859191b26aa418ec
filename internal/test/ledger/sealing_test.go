package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

// pass moves a bubble's clock on, and lets all that is then due happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s *site) head() store.Entry {
	e, err := s.store.(store.State).Load(s.t.Context(), tenant, "ledger/head")
	require.NoError(s.t, err)
	return e
}

func (s *site) pages() []store.Entry {
	pages, err := s.store.(store.State).Scan(s.t.Context(), tenant, "ledger/records/", store.Page{})
	require.NoError(s.t, err)
	return pages
}

func TestRecordsAndChangesAreSealedWithinTenSecondsAndAnIdleLogStaysAsItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, mcpgov.Options{AuditRetention: 24 * time.Hour})
		s.write(records("r", 5000)...)
		pass(10 * time.Second)
		assert.Contains(t, s.log.String(), "entries=5001 ")
		s.change("billing")
		changed := time.Now()
		pass(10 * time.Second)
		assert.Contains(t, s.log.String(), "entries=5002 ")
		sealed, err := s.Sealed(t.Context(), fixture.Security, tenant)
		require.NoError(t, err)
		assert.WithinRange(t, sealed, changed, time.Now())

		head := s.head()
		pass(time.Hour)
		assert.Equal(t, head, s.head())
	})
}

func TestAReplicaThatStallsIsReplacedAndCannotForkTheLog(t *testing.T) {
	for _, at := range []string{"ledger/head", "ledger/records/"} {
		synctest.Test(t, func(t *testing.T) {
			st, resume := memory.New(), make(chan struct{})
			var armed, stalled atomic.Bool
			slow := start(t, mcpgov.Options{Store: &replicaStore{Store: st, beforeSwap: func(key string) error {
				if armed.Load() && strings.HasPrefix(key, at) || stalled.Load() {
					stalled.Store(true)
					<-resume
				}
				return nil
			}}})
			slow.write(records("a", 300)...)
			pass(3 * time.Second)
			armed.Store(true)
			slow.write(records("b", 300)...)
			pass(2 * time.Second)
			assert.True(t, stalled.Load())

			other := start(t, mcpgov.Options{Store: st})
			other.write(records("c", 300)...)
			pass(7 * time.Second)
			assert.Contains(t, other.log.String(), "entries=901 ")
			close(resume)
			pass(10 * time.Second)
			assert.Equal(t, 900, other.intact(append(slow.checkpoints(), other.checkpoints()...)...).Records)
		})
	}
}

func TestSealingGoesOnAfterAFailureAndAtClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		s := start(t, mcpgov.Options{Store: &replicaStore{Store: memory.New(), beforeSwap: func(key string) error {
			if down.Load() && key == "ledger/head" {
				return errors.New("the disk is full")
			}
			return nil
		}}})
		s.write(records("a", 300)...)
		pass(3 * time.Second)
		down.Store(true)
		s.write(records("b", 2)...)
		pass(time.Minute)
		assert.Equal(t, 1, strings.Count(s.log.String(), "could not be sealed"))
		assert.Equal(t, 2, s.intact().Unsealed)
		down.Store(false)
		s.stop()
		assert.Contains(t, s.log.String(), "entries=303 ")
	})
}

func TestRetentionIsOnTheRecordAndLeavesTheRestVerifiable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, mcpgov.Options{AuditRetention: 15 * time.Minute})
		for _, prefix := range []string{"a", "b", "c"} {
			s.write(records(prefix, 300)...)
			pass(3 * time.Second)
		}
		require.Len(t, s.pages(), 2)
		oldest := s.checkpoints()[0]
		for i := range 5 {
			pass(11 * time.Minute)
			s.write(record(fmt.Sprint("new-", i), payloadlog.OutcomeOK))
			s.intact(s.checkpoints()...)
		}
		report := s.intact()
		assert.Equal(t, []int{2, 1}, []int{report.Records, report.Changes})
		assert.Contains(t, report.String(), "Retention: records from before ")
		assert.Empty(t, s.pages())
		_, err := s.verify(s.export(), oldest)
		assert.ErrorContains(t, err, "give a later one")

		_, err = s.audit.Prune(t.Context(), time.Now())
		require.NoError(t, err)
		assert.Equal(t, []string{"removed new-3"}, s.faults(s.export()), "no other deletion is covered")
	})
}

func TestRetentionAtAStartDoesNotWaitForSealing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := start(t, mcpgov.Options{})
		first.stop()
		first.write(records("r", 3)...)
		pass(2 * time.Hour)
		s := start(t, mcpgov.Options{Store: first.store, AuditRetention: time.Hour})
		synctest.Wait()
		assert.Zero(t, s.intact().Records)
	})
}

func TestRetentionSoonFollowsTheSealingOfABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := start(t, mcpgov.Options{})
		first.stop()
		first.write(records("r", 8200)...) // It takes more than a step of each replica.
		pass(2 * time.Hour)
		opts := mcpgov.Options{Store: first.store, AuditRetention: time.Hour}
		s, _ := start(t, opts), start(t, opts)
		pass(10 * time.Second)
		assert.Zero(t, s.intact().Records)
	})
}

func TestRetentionDuringAnExportRaisesNoAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, mcpgov.Options{AuditRetention: time.Minute})
		s.write(records("r", 1000)...)
		var export strings.Builder
		slowly := writerFunc(func([]byte) error { pass(3 * time.Minute); return nil })
		require.NoError(t, s.ExportAudit(t.Context(), fixture.Security, payloadlog.Query{Tenant: tenant}, io.MultiWriter(slowly, &export)))
		report, err := s.verify(export.String())
		require.NoError(t, err)
		assert.Less(t, report.Records, 1000)
	})
}

func TestRecordsThatTheMemoryStoreDropsCountAsRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, mcpgov.Options{})
		s.write(records("r", 3)...)
		pass(3 * time.Second)
		large := record("large", payloadlog.OutcomeOK)
		large.Reason = strings.Repeat("x", 65<<20) // It leaves room for nothing, itself included.
		require.NoError(t, s.audit.Append(t.Context(), []payloadlog.Record{large}))
		pass(time.Second / 2)
		s.write(record("kept", payloadlog.OutcomeOK))
		assert.Equal(t, 1, s.intact().Records)
	})
}

func TestRecordsWithNoSealAreAdoptedOnlyWhileADatabaseIsUpgraded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := withoutLedger(t)
		require.NoError(t, st.AppendIntents(t.Context(), []payloadlog.Record{record("old-0", payloadlog.OutcomeUnknown)}))
		require.NoError(t, st.Append(t.Context(), records("old", 200)))
		backdated := record("backdated", payloadlog.OutcomeOK)

		s := start(t, mcpgov.Options{Store: st})
		pass(time.Hour)
		require.NoError(t, st.Append(t.Context(), records("rolling", 1)))
		report := s.intact()
		assert.Equal(t, []int{201, 201}, []int{report.Records, report.Adopted})

		s.stop()
		pass(24 * time.Hour)
		s = start(t, mcpgov.Options{Store: st})
		pass(3 * time.Second)
		require.NoError(t, st.Append(t.Context(), []payloadlog.Record{backdated}))
		assert.Equal(t, []string{"inserted backdated"}, s.faults(s.export()))
	})
}

func TestTheLogOutlastsARotationOfItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // Closing seals only if that is quick.
		st := memory.New()
		var last *site
		for i, names := range [][]string{{"a"}, {"b", "a"}, {"b"}} {
			last = start(t, mcpgov.Options{Store: st, Ledger: keysOf(t, names...)})
			if i != 1 { // The tenant is idle in between.
				last.write(records(fmt.Sprint(i), 1)...)
				assert.Equal(t, 1+i/2, last.intact().Records)
			}
			last.stop()
		}
		stranger := start(t, mcpgov.Options{Store: st, Ledger: keysOf(t, "c")})
		_, err := stranger.Sealed(t.Context(), fixture.Security, tenant)
		assert.ErrorIs(t, err, ledger.ErrDamaged)
	})
}

func TestALogThatWasAlteredIsNeitherExtendedNorVouchedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, mcpgov.Options{AuditRetention: time.Minute})
		replace := func(e store.Entry, from, to string) {
			require.Contains(t, string(e.Value), from)
			_, err := s.store.(store.State).Swap(t.Context(), tenant, e.Key, e.Version, bytes.Replace(e.Value, []byte(from), []byte(to), 1), time.Time{})
			require.NoError(t, err)
		}
		for _, prefix := range []string{"a", "b"} {
			s.write(records(prefix, 300)...)
			pass(3 * time.Second)
		}
		replace(s.pages()[0], "a-299", "x-299")
		assert.Equal(t, []string{"removed x-299", "rewritten"}, s.faults(s.export()))

		replace(s.head(), `"size":600`, `"size":599`)
		head := s.head()
		s.write(records("c", 1)...)
		pass(3 * time.Minute)
		assert.Equal(t, head, s.head())
		assert.Contains(t, s.log.String(), ledger.ErrDamaged.Error())
		export := s.export()
		assert.Len(t, idsIn(t, export), 601, "retention waits")
		_, err := s.verify(export)
		assert.ErrorContains(t, err, ledger.ErrDamaged.Error())
	})
}
