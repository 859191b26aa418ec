package sqlite

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/turn"
)

// behindAWrite starts each function in turn while the store is writing, and waits for them all.
func behindAWrite(t *testing.T, s *Store, fns ...func()) {
	var wg sync.WaitGroup
	require.NoError(t, s.queueWrite(t.Context(), func() error {
		for _, fn := range fns {
			wg.Go(fn)
			synctest.Wait()
		}
		return nil
	}))
	wg.Wait()
}

func TestAnUpdateWaitsForOneOfManyWritesOfState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openTemp(t)
		var fns []func()
		for i := range 20 {
			fns = append(fns, func() {
				_, err := s.Swap(t.Context(), "acme", fmt.Sprint(i), 0, nil, time.Time{})
				assert.NoError(t, err)
			})
		}
		behindAWrite(t, s, append(fns, func() {
			_, err := s.Update(t.Context(), "acme", func(store.Tx) error {
				assert.True(t, s.Busy())
				written, err := s.Scan(t.Context(), "acme", "", store.Page{})
				assert.Len(t, written, 1)
				return err
			})
			assert.NoError(t, err)
		})...)
		time.Sleep(busyAfter)
		assert.False(t, s.Busy())
	})
}

func TestAuditRecordsWaitForOneOfManyUpdates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openTemp(t)
		var found []int
		update := func() {
			_, err := s.Update(t.Context(), "acme", func(store.Tx) error {
				records, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "globex"})
				found = append(found, len(records))
				return err
			})
			assert.NoError(t, err)
		}
		behindAWrite(t, s, update, update, update, func() {
			assert.NoError(t, s.Append(t.Context(), []payloadlog.Record{{Tenant: "globex"}}))
		})
		assert.Equal(t, []int{0, 1, 1}, found)
	})
}

func TestAStreamOfWritesLeavesBreaksForOtherProcesses(t *testing.T) {
	pauses := func(between time.Duration) (n int) {
		synctest.Test(t, func(t *testing.T) {
			w := writer{queue: turn.NewQueue(1)}
			for range 100 {
				asked := time.Now()
				require.NoError(t, w.take(t.Context()))
				if time.Since(asked) > pollInterval {
					n++
				}
				time.Sleep(maxStreak / 10)
				w.end()
				time.Sleep(between)
			}
		})
		return n
	}
	assert.Equal(t, 9, pauses(0))
	assert.Zero(t, pauses(maxStreak/20), "writes that leave gaps of their own are not held up")
}

func TestOpenViewsLeaveConnectionsForEverythingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openTemp(t)
		done := make(chan struct{})
		var wg sync.WaitGroup
		defer wg.Wait()
		defer close(done)
		for range 2 * maxReaders {
			wg.Go(func() {
				assert.NoError(t, s.View(t.Context(), "acme", func(store.ReadTx) error { <-done; return nil }))
			})
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := s.Revision(ctx, "acme")
		assert.NoError(t, err)
		_, err = s.Load(ctx, "acme", "key")
		assert.ErrorIs(t, err, store.ErrNotFound)
	})
}
