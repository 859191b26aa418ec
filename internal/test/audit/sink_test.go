package audit_test

import (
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

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

// A siem keeps the batches that it accepts.
type siem struct {
	// refuse, if set, says why it does not accept one.
	refuse func(context.Context, []payloadlog.Record) error
	down   atomic.Bool
	tries  atomic.Int64

	mu      sync.Mutex
	batches [][]payloadlog.Record
}

func (s *siem) Send(ctx context.Context, records []payloadlog.Record) error {
	if s.tries.Add(1); s.down.Load() {
		return errors.New("it is down, whatever the " + shapedSecret)
	}
	if s.refuse != nil {
		if err := s.refuse(ctx, records); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = append(s.batches, records)
	return nil
}

func (s *siem) accepted() [][]payloadlog.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.batches)
}

func (s *siem) ids() (ids []string) {
	for _, r := range slices.Concat(s.accepted()...) {
		ids = append(ids, r.ExecutionID)
	}
	return ids
}

func (s *siem) alone() map[string]payloadlog.Sink { return map[string]payloadlog.Sink{"siem": s} }

// feed starts a gateway that feeds the sink, and is closed with the test.
func feed(t *testing.T, sink *siem, opts mcpgov.Options) (*mcpgov.Gateway, *fixture.LogBuffer) {
	log := &fixture.LogBuffer{}
	opts.AuditSinks, opts.Logger = sink.alone(), slog.New(slog.NewTextHandler(log, nil))
	g, err := mcpgov.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, g.Close(context.Background())) })
	return g, log
}

// write stores n records of a tenant, and returns their execution IDs.
func write(t *testing.T, st payloadlog.Store, tenant, prefix string, n int, edit ...func(*payloadlog.Record)) (ids []string) {
	records := make([]payloadlog.Record, n)
	for i := range records {
		ids = append(ids, fmt.Sprint(prefix, i))
		records[i] = payloadlog.Record{Tenant: tenant, ExecutionID: ids[i], Time: time.Now(), Outcome: payloadlog.OutcomeOK}
		for _, edit := range edit {
			edit(&records[i])
		}
	}
	require.NoError(t, st.Append(t.Context(), records))
	return ids
}

func withPayload(size int) func(*payloadlog.Record) {
	return func(r *payloadlog.Record) {
		r.Request = &payloadlog.Payload{Text: strings.Repeat("x", size), Size: size}
	}
}

// pass lets time go by, and ends between two of a gateway's timers.
func pass(d time.Duration) {
	time.Sleep(d + 7*time.Millisecond)
	synctest.Wait()
}

func onClock(t *testing.T, test func(t *testing.T, st *memory.Store, sink *siem)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, memory.New(), &siem{}) })
}

func TestASinkGetsEveryCallOnEachStoreAndAnotherReplicaGoesOnFromThere(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		sink := &siem{}
		has := func(id string) func() bool { return func() bool { return slices.Contains(sink.ids(), id) } }
		f := fixture.NewWith(t, mcpgov.Options{Store: open(), AuditSinks: sink.alone()})
		first := f.Succeeds("support-list", `{}`).Provenance["executionId"]
		require.Eventually(t, has(first), time.Minute, 10*time.Millisecond)
		assert.JSONEq(t, fixture.Encoded(t, f.LastRecord()), fixture.Encoded(t, sink.accepted()[0][0]))
		require.NoError(t, f.Close(t.Context()))

		st := open()
		later := write(t, st.(payloadlog.Store), fixture.Tenant, "later", 1)[0]
		feed(t, sink, mcpgov.Options{Store: st})
		require.Eventually(t, has(later), time.Minute, 10*time.Millisecond)
	})
}

func TestReplicasSendABacklogOnceInOrderAndInBoundedBatches(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		want := slices.Concat(write(t, st, "acme", "small", 1100), write(t, st, "acme", "large", 8, withPayload(300<<10)))
		for range 3 {
			feed(t, sink, mcpgov.Options{Store: st})
		}
		for i := range 5 {
			pass(time.Duration(i) * 5 * time.Second) // The lease lasts through some pauses, and not others.
			want = append(want, write(t, st, "acme", fmt.Sprint("live", i), 2)...)
		}
		pass(time.Minute)
		assert.Equal(t, want, sink.ids())
		for _, batch := range sink.accepted() {
			assert.LessOrEqual(t, len(batch), 500)
			assert.Less(t, len(fixture.Encoded(t, batch[1:])), 1<<20+300<<10)
		}
	})
}

func TestAnOutageOfASinkLosesNothingToRetentionOrARestart(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		kept := func() int {
			records, _, err := st.Query(t.Context(), payloadlog.Query{Tenant: "acme"})
			require.NoError(t, err)
			return len(records)
		}
		opts := mcpgov.Options{Store: st, AuditRetention: time.Minute}
		g, log := feed(t, sink, opts)
		want := write(t, st, "acme", "before", 3)
		pass(2 * time.Second)
		sink.down.Store(true)
		want = append(want, write(t, st, "acme", "during", 4)...)
		pass(10 * time.Minute)
		assert.Equal(t, 4, kept())
		assert.Less(t, sink.tries.Load(), int64(30), "it backs off")
		assert.Equal(t, 1, strings.Count(log.String(), "cannot send audit records to a sink"))
		assert.Contains(t, log.String(), "kept past their retention")
		assert.NotContains(t, log.String(), "abcdef")

		require.NoError(t, g.Close(t.Context()))
		feed(t, sink, opts)
		pass(time.Minute)
		sink.down.Store(false)
		pass(3 * time.Minute)
		assert.Equal(t, want, sink.ids())
		assert.Zero(t, kept())
	})
}

func TestRetentionSoonFollowsASinkThatWasBehindAtAStart(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		want := write(t, st, "acme", "old", 3)
		pass(2 * time.Hour)
		sink.down.Store(true)
		feed(t, sink, mcpgov.Options{Store: st, AuditRetention: time.Hour})
		pass(2 * time.Second)
		sink.down.Store(false)
		pass(30 * time.Second)
		assert.Equal(t, want, sink.ids())
		left, _, err := st.Query(t.Context(), payloadlog.Query{Tenant: "acme"})
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

// A forgetfulState fails to store how far a sink has come, as when a replica is killed just then.
type forgetfulState struct {
	*memory.Store
	down atomic.Bool
}

func (s *forgetfulState) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	if strings.HasPrefix(key, "sink/") && s.down.Swap(false) {
		return 0, errAiling
	}
	return s.Store.Swap(ctx, tenant, key, old, value, expires)
}

func TestABatchThatWasSentButNotNotedIsSentAgain(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		state := &forgetfulState{Store: st}
		state.down.Store(true)
		ids := write(t, st, "acme", "r", 2)
		feed(t, sink, mcpgov.Options{Store: state})
		pass(time.Minute)
		assert.Equal(t, slices.Concat(ids, ids), sink.ids())
	})
}

func TestASinkThatFailsForOneTenantInAnyWayStarvesNoOther(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(context.Context) error{
		"error":    func(context.Context) error { return errAiling },
		"rejected": func(context.Context) error { return payloadlog.ErrRejected },
		"panic":    func(context.Context) error { panic("boom") },
		"exit":     func(context.Context) error { runtime.Goexit(); return nil },
		"hang":     func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
				var mended atomic.Bool
				sink.refuse = func(ctx context.Context, batch []payloadlog.Record) error {
					if batch[0].Tenant == "acme" && !mended.Load() {
						return fail(ctx)
					}
					return nil
				}
				stuck, others := write(t, st, "acme", "a", 3), write(t, st, "globex", "g", 3)
				feed(t, sink, mcpgov.Options{Store: st})
				pass(2 * time.Minute)
				assert.Equal(t, others, sink.ids())
				mended.Store(true)
				pass(2 * time.Minute)
				assert.Equal(t, slices.Concat(others, stuck), sink.ids())
			})
		})
	}
}

func TestASinkThatNeverReturnsHoldsUpNoCallNoOtherReplicaAndNotClosing(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		stuck := &siem{refuse: func(context.Context, []payloadlog.Record) error { <-t.Context().Done(); return errAiling }}
		g := fixture.NewBare(t, mcpgov.Options{Store: st, AuditSinks: stuck.alone()})
		ids := []string{g.CallAs("helpdesk", "support-get").ExecutionID}
		pass(5 * time.Minute)
		began := time.Now()
		ids = append(ids, g.CallAs("helpdesk", "support-get").ExecutionID)
		assert.Zero(t, time.Since(began))

		feed(t, sink, mcpgov.Options{Store: st})
		pass(time.Minute)
		assert.Equal(t, ids, sink.ids())
		assert.EqualValues(t, 1, stuck.tries.Load())
		require.NoError(t, g.Close(t.Context()))
	})
}

func TestARecordThatASinkRejectsGoesInPartAndHoldsUpNoOther(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		sink.refuse = func(_ context.Context, batch []payloadlog.Record) error {
			if text := fixture.Encoded(t, batch); len(text) > 2000 || strings.Contains(text, "poison") {
				return fmt.Errorf("no: %w", payloadlog.ErrRejected)
			}
			return nil
		}
		want := slices.Concat(
			write(t, st, "acme", "large", 1, withPayload(5000), func(r *payloadlog.Record) { r.Tool = "upload" }),
			write(t, st, "acme", "odd", 1, func(r *payloadlog.Record) { r.Tool, r.Client = "poison", "helpdesk" }),
			write(t, st, "acme", "plain", 20, withPayload(100)))
		_, log := feed(t, sink, mcpgov.Options{Store: st})
		pass(0)
		require.Equal(t, want, sink.ids())
		got := slices.Concat(sink.accepted()...)
		assert.Equal(t, &payloadlog.Payload{Size: 5000, Truncated: true}, got[0].Request)
		assert.Equal(t, []string{"upload", "", "helpdesk"}, []string{got[0].Tool, got[1].Tool, got[1].Client})
		assert.Len(t, got[2].Request.Text, 100)
		assert.Equal(t, 2, strings.Count(log.String(), "accepted only part"))
	})
}

func TestASinkGetsAnIntentOnlyWhileItStandsAndTheLastRecordsAtClosing(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		g, _ := feed(t, sink, mcpgov.Options{Store: st})
		pass(0)
		for _, id := range []string{"quick0", "slow0", "killed0"} {
			require.NoError(t, st.AppendIntents(t.Context(), []payloadlog.Record{{Tenant: "acme", ExecutionID: id, Time: time.Now(), Outcome: payloadlog.OutcomeUnknown}}))
		}
		write(t, st, "acme", "quick", 1)
		pass(2 * time.Second)
		write(t, st, "acme", "slow", 1)
		require.NoError(t, g.Close(t.Context()))
		var got []string
		for _, r := range slices.Concat(sink.accepted()...) {
			got = append(got, r.ExecutionID+" "+string(r.Outcome))
		}
		assert.Equal(t, []string{"slow0 unknown", "killed0 unknown", "quick0 ok", "slow0 ok"}, got)
	})
}

func TestASinkStartsAgainWhenTheAuditStoreIsAnother(t *testing.T) {
	onClock(t, func(t *testing.T, st *memory.Store, sink *siem) {
		var want []string
		for i, n := range []int{5, 2, 9} { // One has fewer records than the last, and one has more.
			audit := memory.New()
			want = append(want, write(t, audit, "acme", fmt.Sprint("store", i, "-"), n)...)
			g, _ := feed(t, sink, mcpgov.Options{Store: st, Audit: audit})
			pass(time.Minute)
			require.NoError(t, g.Close(t.Context()))
		}
		assert.Equal(t, want, sink.ids())
	})
}

func TestASinkNeedsANameAndStoresThatCanFeedIt(t *testing.T) {
	t.Parallel()
	st := memory.New()
	for want, opts := range map[string]mcpgov.Options{
		"payloadlog.OrderedStore": {Store: st, Audit: earlierStore{st}, AuditSinks: new(siem).alone()},
		"store.State":             {Store: struct{ store.Store }{st}, Audit: st, AuditSinks: new(siem).alone()},
		"a name is required":      {Store: st, AuditSinks: map[string]payloadlog.Sink{"": new(siem)}},
		"is nil":                  {Store: st, AuditSinks: map[string]payloadlog.Sink{"siem": nil}},
	} {
		_, err := mcpgov.New(opts)
		assert.ErrorContains(t, err, want)
	}
}
