package auditq_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov/internal/auditq"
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
	*auditq.Writer
	*memory.Store
	t   *testing.T
	log bytes.Buffer

	mu      sync.Mutex
	fault   fault
	batches []int // the size of each Append tried
}

func newRig(t *testing.T, capacity int, f fault) *rig {
	r := &rig{Store: memory.New(), t: t, fault: f}
	r.Writer = auditq.New(r, slog.New(slog.NewTextHandler(&r.log, nil)), capacity)
	t.Cleanup(func() { _ = r.Close(t.Context()) })
	return r
}

func (r *rig) Append(ctx context.Context, records []payloadlog.Record) error {
	r.mu.Lock()
	r.batches = append(r.batches, len(records))
	f := r.fault
	r.mu.Unlock()
	if f != nil {
		if err := f(ctx); err != nil {
			return err
		}
	}
	return r.Store.Append(ctx, records)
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

// write returns how long Write took.
func (r *rig) write(id any) time.Duration {
	start := time.Now()
	r.Write(payloadlog.Record{Tenant: "acme", ExecutionID: fmt.Sprint(id)})
	return time.Since(start)
}

func (r *rig) stored() int {
	records, _, err := r.Query(context.Background(), payloadlog.Query{Tenant: "acme"})
	assert.NoError(r.t, err)
	return len(records)
}

func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestALoneRecordIsCommittedWithNoDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, nil)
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
		r := newRig(t, 1, slow)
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
		r := newRig(t, 0, nil)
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

func TestAnOutageRefusesNewCallsAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 3, down)
		for i := range 3 {
			require.NoError(t, r.Admit())
			assert.Zero(t, r.write(i))
			synctest.Wait()
		}
		for i := 3; i < 1200; i++ { // calls that were admitted earlier
			require.ErrorIs(t, r.Admit(), auditq.ErrFull)
			r.write(i)
		}
		wait(time.Minute)
		r.set(nil)
		failures := len(r.tried())
		assert.InDelta(t, 36, failures, 2, "retries back off to one every two seconds")

		wait(2 * time.Second)
		assert.NoError(t, r.Admit())
		assert.Equal(t, 1200, r.stored())
		assert.Equal(t, []int{1, 500, 500, 199}, r.tried()[failures:])
		assert.Equal(t, 1, strings.Count(r.log.String(), errDown.Error()))
		assert.Contains(t, r.log.String(), "accepting records again")

		r.set(slow)
		assert.Equal(t, time.Second, r.write("later"), "writers wait for their commits again")
	})
}

func TestLargeRecordsFillTheQueueByBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1000, down)
		half := &payloadlog.Payload{Text: strings.Repeat("x", 512<<10)}
		for i := range auditq.MaxBytes >> 20 {
			require.NoError(t, r.Admit())
			r.Write(payloadlog.Record{Tenant: "acme", ExecutionID: fmt.Sprint(i), Request: half, Response: half})
		}
		assert.ErrorIs(t, r.Admit(), auditq.ErrFull)
		r.set(nil)
		wait(time.Second)
		assert.NoError(t, r.Admit())
		assert.Equal(t, auditq.MaxBytes>>20, r.stored())
	})
}

func TestAHungStoreDelaysAnswersOnceAndIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 2, hung)
		assert.Equal(t, 3*time.Second, r.write(1))
		assert.Zero(t, r.write(2))
		assert.ErrorIs(t, r.Admit(), auditq.ErrFull)
		r.set(nil)
		wait(3 * time.Second)
		assert.Equal(t, 2, r.stored())
	})
}

func TestASlowStoreIsGivenTheTimeThatItNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, func(ctx context.Context) error {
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
		r := newRig(t, 0, func(context.Context) error { panic("boom") })
		r.write(1)
		r.set(nil)
		require.NoError(t, r.Close(t.Context()))
		assert.Equal(t, 1, r.stored())
		assert.Contains(t, r.log.String(), "panicked: boom")
	})
}

func TestCloseDrainsWithoutWaitingOutTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0, down)
		r.write(1)
		r.write(2)
		wait(time.Minute)
		r.set(nil)
		start := time.Now()
		require.NoError(t, r.Close(t.Context()))
		assert.Zero(t, time.Since(start))
		assert.Equal(t, 2, r.stored())
		assert.ErrorIs(t, r.Admit(), auditq.ErrClosed)
	})
}

func TestCloseReportsHowManyRecordsWereLost(t *testing.T) {
	for _, f := range []fault{down, hung} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, 0, f)
			for i := range 3 {
				go r.write(i)
			}
			synctest.Wait()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			err := r.Close(ctx)
			assert.ErrorContains(t, err, "audit records lost at shutdown: 3")
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, err, r.Close(t.Context()))
		})
	}
}

func TestACallThatOutlastsCloseIsRecordedOrLogged(t *testing.T) {
	r := newRig(t, 0, nil)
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
		r := newRig(t, 0, func(context.Context) error {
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

func BenchmarkWriteAlone(b *testing.B) {
	w := auditq.New(memory.New(), nil, 0)
	for i := 0; b.Loop(); i++ {
		w.Write(payloadlog.Record{Tenant: "acme", ExecutionID: fmt.Sprint(i)})
	}
	require.NoError(b, w.Close(b.Context()))
}
