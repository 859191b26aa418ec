package storetest

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

const contenders = 6

// together starts the contenders at one moment, and returns their errors.
func together(fn func(contender int) error) []error {
	errs, start := make([]error, contenders), make(chan struct{})
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			<-start
			errs[i] = fn(i)
		})
	}
	close(start)
	wg.Wait()
	return errs
}

// winner returns the one contender whose write was no conflict.
func winner(t *testing.T, write func(contender int) error) int {
	t.Helper()
	var winners []int
	for i, err := range together(write) {
		if !errors.Is(err, store.ErrConflict) {
			require.NoError(t, err)
			winners = append(winners, i)
		}
	}
	require.Len(t, winners, 1)
	return winners[0]
}

func oneOfManyContendedWritesWins(t *testing.T, s testState) {
	for round := range 4 {
		if round%2 == 1 { // as when a lease is taken over
			s.swap("a", 0, "expired", fromNow(-time.Hour))
		}
		var version store.Version
		for range 2 { // to create it, and to replace it
			won := winner(t, func(i int) error {
				_, err := s.Swap(t.Context(), tenant, "a", version, []byte{byte(i)}, never())
				return err
			})
			e := s.load("a")
			assert.Equal(t, []byte{byte(won)}, e.Value)
			version = e.Version
		}
		winner(t, func(int) error { return s.Delete(t.Context(), tenant, "a", version) })
	}
}

func aContendedCounterLosesNothing(t *testing.T, s testState) {
	const each = 5
	require.NoError(t, errors.Join(together(func(int) error {
		for added, conflicts := 0, 0; added < each; {
			e, err := s.Load(t.Context(), tenant, "count")
			if err == nil || errors.Is(err, store.ErrNotFound) {
				_, err = s.Swap(t.Context(), tenant, "count", e.Version, append(e.Value, '|'), never())
			}
			switch {
			case err == nil:
				added++
			case !errors.Is(err, store.ErrConflict):
				return err
			case conflicts == each*(contenders-1):
				return fmt.Errorf("more conflicts than the others have writes, so Load was stale: %w", err)
			default:
				conflicts++
			}
		}
		return nil
	})...))
	assert.Len(t, s.load("count").Value, contenders*each)
}

func sweepSparesAnEntryThatIsCreatedAnew(t *testing.T, s testState) {
	for round := range 4 {
		key := func(contender int) string { return fmt.Sprint(round, "/", contender/2) }
		for i := 0; i < contenders; i += 2 {
			s.swap(key(i), 0, "expired", fromNow(-time.Hour))
		}
		require.NoError(t, errors.Join(together(func(i int) (err error) {
			if i%2 == 0 {
				_, err = s.Sweep(t.Context())
			} else {
				_, err = s.Swap(t.Context(), tenant, key(i), 0, nil, never())
			}
			return err
		})...))
		assert.Len(t, s.keys(fmt.Sprint(round), store.Page{}), contenders/2)
	}
}
