package auditqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov/internal/serve/auditqueue"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errDown = errors.New("database is down")

// A fault runs before each Append, which it can delay or fail.
type fault func(context.Context) error

func down(context.Context) error { return errDown }

func hung(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }

func slow(context.Context) error { time.Sleep(time.Second); return nil }

// A rig is a writer over a memory store that can be made to misbehave.
type rig struct {
	*auditqueue.Writer
	*memory.Store
	t   *testing.T
	log bytes.Buffer

	mu      sync.Mutex
	fault   fault
	refuses func(payloadlog.Record) bool
	batches []int        // the size of each commit tried
	durable atomic.Int64 // how many of those were to survive a power cut
}

func newRig(t *testing.T, f fault) *rig {
	r := &rig{Store: memory.New(), t: t, fault: f}
	r.Writer = auditqueue.New(r, slog.New(slog.NewTextHandler(&r.log, nil)))
	t.Cleanup(func() { _ = r.Close(t.Context()) })
	return r
}

func (r *rig) Append(ctx context.Context, records []payloadlog.Record) error {
	return r.try(ctx, records, r.Store.Append)
}

func (r *rig) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	r.durable.Add(1)
	return r.try(ctx, records, r.Store.AppendIntents)
}

func (r *rig) try(ctx context.Context, records []payloadlog.Record, commit func(context.Context, []payloadlog.Record) error) error {
	r.mu.Lock()
	r.batches = append(r.batches, len(records))
	f := r.fault
	r.mu.Unlock()
	if f != nil {
		if err := f(ctx); err != nil {
			return err
		}
	}
	if r.refuses != nil && slices.ContainsFunc(records, r.refuses) {
		return errors.New("value too long")
	}
	return commit(context.WithoutCancel(ctx), records) // As a server does, once a statement is on its way.
}

func (r *rig) set(f fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = f
}

func (r *rig) tried() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.batches
}

func record(id any, outcome payloadlog.Outcome) payloadlog.Record {
	return payloadlog.Record{
		Tenant: "acme", ExecutionID: fmt.Sprint(id), Tool: "refund", Outcome: outcome, Sent: new(true),
		Request: &payloadlog.Payload{Text: "the payload"},
	}
}

// write returns how long Write took.
func (r *rig) write(id any) time.Duration {
	start := time.Now()
	r.Write(record(id, payloadlog.OutcomeOK))
	return time.Since(start)
}

func (r *rig) intend(id any) error { return r.WriteIntent(record(id, payloadlog.OutcomeUnknown)) }

func (r *rig) find(q payloadlog.Query) []payloadlog.Record {
	q.Tenant = "acme"
	records, _, err := r.Query(context.Background(), q)
	assert.NoError(r.t, err)
	return records
}

// stored counts the records that have their outcome and their payload.
func (r *rig) stored() int {
	return len(slices.DeleteFunc(r.find(payloadlog.Query{Outcome: payloadlog.OutcomeOK}), func(r payloadlog.Record) bool { return r.Request == nil }))
}

func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestALoneRecordIsCommittedWithNoDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		for i := range 3 {
			require.NoError(t, r.Admit())
			assert.Zero(t, r.write(i))
			assert.Equal(t, i+1, r.stored())
		}
		require.NoError(t, r.Close(t.Context()))
		assert.Empty(t, r.log.String())
	})
}

func TestRecordsWrittenDuringACommitShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, slow)
		var wg sync.WaitGroup
		wg.Go(func() { assert.Equal(t, time.Second, r.write("first")) })
		synctest.Wait()
		for i := range 20 {
			wg.Go(func() {
				assert.Equal(t, 2*time.Second, r.write(i))
				assert.Equal(t, 21, r.stored())
			})
		}
		synctest.Wait()
		assert.NoError(t, r.Admit(), "a busy store is not a failed one")
		wg.Wait()
		assert.Equal(t, []int{1, 20}, r.tried())
	})
}

func TestCallsThatAreReadyTogetherShareACommit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that none can write during a commit
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		synctest.Wait()
		var wg sync.WaitGroup
		for i := range 32 {
			wg.Go(func() { assert.Zero(t, r.write(i)) })
		}
		wg.Wait()
		assert.Equal(t, 32, r.stored())
		assert.Less(t, len(r.tried()), 8)
	})
}

func TestAHostsStoreGetsIntentsAndOutcomesInACommitEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(context.Context) error { time.Sleep(time.Millisecond); return nil })
		var wg sync.WaitGroup
		for i := range 21 {
			wg.Go(func() { r.write(i) })
			synctest.Wait()
			wg.Go(func() {
				assert.NoError(t, r.intend(-1-i))
				assert.Len(t, r.find(payloadlog.Query{Outcome: payloadlog.OutcomeUnknown}), 21)
			})
			synctest.Wait()
		}
		wg.Wait()
		assert.Equal(t, []int{1, 21, 20}, r.tried())
		assert.Equal(t, 21, r.stored())
		assert.EqualValues(t, 1, r.durable.Load())
	})
}

func TestASharedCommitThatFailsKeepsItsOutcomesAndDropsItsIntents(t *testing.T) {
	for _, f := range []fault{down, hung} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, slow)
			go r.write("first")
			synctest.Wait()
			r.set(f)
			var wg sync.WaitGroup
			for i := range 3 {
				wg.Go(func() { r.write(i) })
				wg.Go(func() { assert.Error(t, r.intend(-1-i)) })
			}
			wg.Wait()
			r.set(nil)
			wait(time.Minute)
			assert.Equal(t, []int{1, 3}, r.tried()[:2])
			assert.Equal(t, 4, r.stored())
			assert.Empty(t, r.find(payloadlog.Query{Outcome: payloadlog.OutcomeUnknown}))
			assert.NoError(t, r.Admit())
		})
	}
}

func TestBusyCallersShareCommitsAndWaitOnlyForEachOther(t *testing.T) {
	const commit = 100 * time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(context.Context) error { time.Sleep(commit); return nil })
		var wg sync.WaitGroup
		for caller := range 8 {
			wg.Go(func() {
				for i := range 20 {
					time.Sleep(time.Duration(1+caller) * 71 * time.Microsecond)
					assert.LessOrEqual(t, r.write(fmt.Sprint(caller, i)), 2*time.Millisecond+commit)
				}
			})
		}
		wg.Wait()
		assert.Equal(t, []int{8, 8, 8, 8, 8}, r.tried()[15:20])

		wait(2 * time.Millisecond)
		assert.Equal(t, commit, r.write("after a pause"))
	})
}

func TestACallerWhoIsLeftAloneWaitsForOthersOnlyOnce(t *testing.T) {
	const commit = 100 * time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(context.Context) error { time.Sleep(commit); return nil })
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() { r.write(i) })
			synctest.Wait()
		}
		wg.Wait()
		assert.Equal(t, 2*time.Millisecond, r.write("just after the others"))
		assert.Equal(t, commit, r.write("alone"))
	})
}

func TestAnOutageRefusesNewCallsAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, down)
		require.NoError(t, r.Admit())
		for i := range 1200 { // calls that were admitted earlier
			assert.Zero(t, r.write(i))
			require.ErrorIs(t, r.Admit(), auditqueue.ErrFailing)
		}
		require.ErrorIs(t, r.intend("not sent"), errDown)
		wait(time.Minute)
		require.ErrorIs(t, r.Admit(), auditqueue.ErrFailing)
		r.set(nil)
		assert.InDelta(t, 36, len(r.tried()), 2, "retries back off to one every two seconds")
		assert.Equal(t, 500, slices.Max(r.tried()))

		wait(2 * time.Second)
		assert.NoError(t, r.Admit())
		assert.Equal(t, 1200, r.stored())
		assert.Empty(t, r.find(payloadlog.Query{Outcome: payloadlog.OutcomeUnknown}))
		assert.Equal(t, 1, strings.Count(r.log.String(), errDown.Error()))
		assert.Equal(t, 1200, strings.Count(r.log.String(), "waiting for the store"), "a kill would have lost none")
		assert.Contains(t, r.log.String(), "accepting records again")

		r.set(slow)
		assert.Equal(t, time.Second, r.write("later"), "writers wait for their commits again")
	})
}

func TestAHungStoreDelaysAnswersOnceAndIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hung)
		assert.Equal(t, 3*time.Second, r.write(1))
		assert.ErrorIs(t, r.Admit(), auditqueue.ErrFailing)
		assert.Zero(t, r.write(2))
		wait(time.Hour)
		r.set(nil)
		wait(time.Minute)
		assert.Equal(t, 2, r.stored())
		assert.NoError(t, r.Admit())
	})
}

func TestAnIntentThatFailsOrLandsLateLeavesOneRecordWithTheOutcome(t *testing.T) {
	late := func(context.Context) error { time.Sleep(10 * time.Second); return nil }
	for _, f := range []fault{down, hung, late} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, f)
			var wg sync.WaitGroup
			for i := range 3 {
				wg.Go(func() {
					assert.Error(t, r.intend(i))
					assert.ErrorIs(t, r.Admit(), auditqueue.ErrFailing)
					r.write(i)
				})
				synctest.Wait()
			}
			wg.Wait()
			r.set(nil)
			wait(time.Minute)
			assert.NoError(t, r.Admit())
			assert.Equal(t, 3, r.stored())
			assert.Len(t, r.find(payloadlog.Query{}), 3)
		})
	}
}

func TestARecordThatIsRejectedForItsContentHoldsUpNothingForLong(t *testing.T) {
	for name, test := range map[string]struct {
		refuses  func(payloadlog.Record) bool
		wantTool string
	}{
		"its payload": {func(r payloadlog.Record) bool { return r.ExecutionID == "7" && r.Request != nil }, "refund"},
		"its text":    {func(r payloadlog.Record) bool { return r.ExecutionID == "7" && r.Tool != "" }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, nil)
				r.refuses = test.refuses
				for i := range 100 {
					go r.write(i)
				}
				wait(5 * time.Second)
				assert.NoError(t, r.Admit())
				assert.Equal(t, 99, r.stored())
				assert.Equal(t, test.wantTool, r.find(payloadlog.Query{ExecutionID: "7", Outcome: payloadlog.OutcomeOK})[0].Tool)
				assert.Regexp(t, "only part of a record.*executionId=7 .*tool=refund", r.log.String())
			})
		})
	}
}

func TestARecordThatWasOnlyUnluckyKeepsItsPayloads(t *testing.T) {
	for failures := range 11 {
		synctest.Test(t, func(t *testing.T) {
			var attempts atomic.Int64
			r := newRig(t, func(context.Context) error {
				if attempts.Add(1) <= int64(failures) {
					return errDown
				}
				return nil
			})
			r.write(1)
			wait(time.Minute)
			assert.Equal(t, 1, r.stored(), "after %d failures", failures)
		})
	}
}

func TestASlowStoreIsGivenTheTimeThatItNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(ctx context.Context) error {
			select {
			case <-time.After(25 * time.Second):
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		r.write(1)
		wait(time.Minute)
		assert.Equal(t, 1, r.stored())

		attempts := len(r.tried())
		r.write(2)
		wait(time.Minute)
		assert.Equal(t, 2, r.stored())
		assert.Len(t, r.tried(), attempts+1, "the next needs one attempt")
	})
}

func TestAPanicInTheStoreIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(context.Context) error { panic("boom") })
		r.write(1)
		r.set(nil)
		require.NoError(t, r.Close(t.Context()))
		assert.Equal(t, 1, r.stored())
		assert.Contains(t, r.log.String(), "panicked: boom")
	})
}

func TestCloseDrainsWithoutWaitingOutTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, down)
		r.write(1)
		r.write(2)
		wait(time.Minute)
		r.set(nil)
		start := time.Now()
		require.NoError(t, r.Close(t.Context()))
		assert.Zero(t, time.Since(start))
		assert.Equal(t, 2, r.stored())
		assert.ErrorIs(t, r.Admit(), auditqueue.ErrClosed)
	})
}

func TestCloseLogsWhatItCannotStoreWithoutPayloads(t *testing.T) {
	for _, f := range []fault{down, hung} {
		for timeout, want := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: 5 * time.Second} {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, f)
				for i := range 3 {
					go r.write(i)
				}
				synctest.Wait()
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				start := time.Now()
				err := r.Close(ctx)
				assert.Equal(t, want, time.Since(start))
				assert.ErrorContains(t, err, "in the log and not in the store: 3")
				if timeout == want {
					assert.ErrorIs(t, err, context.DeadlineExceeded)
				}
				assert.Equal(t, err, r.Close(t.Context()))
				synctest.Wait()
				for i := range 3 {
					assert.Regexp(t, fmt.Sprintf("before shutdown.* sent=true tenant=acme executionId=%d .*tool=refund .*outcome=ok", i), r.log.String())
				}
				assert.NotContains(t, r.log.String(), "the payload")
			})
		}
	}
}

func TestACallThatOutlastsCloseIsRecordedOrLogged(t *testing.T) {
	r := newRig(t, nil)
	require.NoError(t, r.Close(t.Context()))
	r.write("late")
	assert.Equal(t, 1, r.stored())
	r.set(down)
	r.write("too-late")
	assert.Contains(t, r.log.String(), "executionId=too-late")
}

func TestConcurrentWritersLoseNothingToAFlakyStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var appends atomic.Int64
		r := newRig(t, func(context.Context) error {
			time.Sleep(time.Millisecond)
			if appends.Add(1)%3 == 0 {
				return errDown
			}
			return nil
		})
		var wg sync.WaitGroup
		for w := range 16 {
			wg.Go(func() {
				for i := range 100 {
					r.write(w*100 + i)
					time.Sleep(time.Duration(w) * time.Millisecond)
				}
			})
		}
		wg.Wait()
		require.NoError(t, r.Close(t.Context()))
		assert.Equal(t, 1600, r.stored())
	})
}

func TestAFollowerIsToldOfARecordOnceItIsStored(t *testing.T) {
	s := memory.New()
	for i, s := range []payloadlog.Store{s, struct{ payloadlog.IntentStore }{s}} {
		w := auditqueue.New(s, slog.New(slog.DiscardHandler))
		var told []int
		w.OnStored(func(records, bytes int) {
			held, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme"})
			assert.NoError(t, err)
			told = append(told, records, bytes, len(held))
		})
		w.Write(record(i, payloadlog.OutcomeOK))
		require.NoError(t, w.Close(t.Context()))
		assert.Equal(t, []int{1, len("refund" + "the payload"), i + 1}, told)
		assert.Error(t, w.WriteIntent(record("late", payloadlog.OutcomeUnknown)))
	}
}

func BenchmarkWriteAlone(b *testing.B) {
	w := auditqueue.New(memory.New(), slog.New(slog.DiscardHandler))
	for i := 0; b.Loop(); i++ {
		w.Write(payloadlog.Record{Tenant: "acme", ExecutionID: fmt.Sprint(i)})
	}
	require.NoError(b, w.Close(b.Context()))
}
