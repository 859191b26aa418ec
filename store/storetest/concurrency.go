package storetest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

// count reads a document that holds a number. A missing one holds zero.
func count(tx store.ReadTx, id string) (int, error) {
	data, err := tx.Get(key(id))
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(data))
}

// increment adds one to the documents "a" and "b", which thus equal the revision.
func increment(tx store.Tx) error {
	n, err := count(tx, "a")
	if err != nil {
		return err
	}
	runtime.Gosched() // invite another update in, should the store allow it
	data := []byte(strconv.Itoa(n + 1))
	return errors.Join(tx.Put(key("a"), data), tx.Put(key("b"), data))
}

// The tenants start unwritten, since a first update has no row to lock.
func contendedUpdatesAreSerial(t *testing.T, s testStore) {
	const writers, rounds = 6, 8
	tenants := []string{tenant, "globex"}
	var wg sync.WaitGroup
	var calls atomic.Int64
	var returned sync.Map
	for _, name := range tenants {
		for range writers {
			wg.Go(func() {
				for range rounds {
					revision, err := s.Update(t.Context(), name, func(tx store.Tx) error {
						calls.Add(1)
						return increment(tx)
					})
					if !assert.NoError(t, err) {
						return
					}
					_, repeated := returned.LoadOrStore(fmt.Sprint(name, revision), true)
					assert.False(t, repeated, "two updates returned revision %d", revision)
				}
			})
		}
	}
	wg.Wait()

	assert.EqualValues(t, len(tenants)*writers*rounds, calls.Load(), "Update runs its function once")
	for _, name := range tenants {
		assert.EqualValues(t, writers*rounds, s.revision(name))
		s.view(name, func(tx store.ReadTx) { assert.Equal(t, strconv.Itoa(writers*rounds), s.get(tx, "a")) })
	}
}

func readsAreConsistentAndFreshUnderLoad(t *testing.T, s testStore) {
	var acknowledged atomic.Int64
	read := func() bool {
		floor := store.Revision(acknowledged.Load())
		revision, err := s.Revision(t.Context(), tenant)
		if !assert.NoError(t, err) || !assert.GreaterOrEqual(t, revision, floor, "Revision is stale") {
			return false
		}
		return assert.NoError(t, s.View(t.Context(), tenant, func(tx store.ReadTx) error {
			a, errA := count(tx, "a")
			runtime.Gosched()
			b, errB := count(tx, "b")
			if at := tx.Revision(); at < revision || a != int(at) || b != int(at) {
				return errors.Join(errA, errB, fmt.Errorf("after revision %d, a view at %d saw the writes of %d and %d", revision, at, a, b))
			}
			return errors.Join(errA, errB)
		}))
	}

	var wg sync.WaitGroup
	var done atomic.Bool
	defer wg.Wait()
	defer done.Store(true)
	for range 3 {
		wg.Go(func() {
			for !done.Load() && read() {
				runtime.Gosched()
			}
		})
	}
	for range 30 {
		revision, err := s.Update(t.Context(), tenant, increment)
		require.NoError(t, err)
		acknowledged.Store(int64(revision))
		require.True(t, read())
	}
}

func watchHintsAtCommits(t *testing.T, s testStore) {
	watcher, ok := s.Store.(store.Watcher)
	if !ok {
		t.Skip("the store is not a Watcher")
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var heard [2]atomic.Value
	returned := make(chan error, len(heard))
	for i := range heard {
		go func() { returned <- watcher.Watch(ctx, func(name string) { heard[i].Store(name) }) }()
	}

	// Hints may be lost, above all before a watch has begun, so keep committing.
	for _, name := range []string{tenant, "globex"} {
		deadline := time.Now().Add(longWait)
		for heard[0].Load() != name || heard[1].Load() != name {
			require.Empty(t, returned, "Watch returned early")
			require.True(t, time.Now().Before(deadline), "a watcher heard nothing of %s", name)
			s.put(name, `1`, "a")
			time.Sleep(time.Millisecond)
		}
	}

	cancel()
	for range heard {
		select {
		case <-returned:
		case <-time.After(longWait):
			require.Fail(t, "Watch outlived its context")
		}
	}
}
