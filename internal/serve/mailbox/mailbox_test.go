package mailbox_test

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/store/memory"
)

const tenant = "acme"

// A watchedState counts its reads, and fails them while it is down.
type watchedState struct {
	store.State
	reads atomic.Int64
	down  atomic.Bool
}

func newState() *watchedState { return &watchedState{State: memory.New()} }

var errDown = errors.New("down")

func (s *watchedState) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	if s.reads.Add(1); s.down.Load() {
		return store.Entry{}, errDown
	}
	return s.State.Load(ctx, tenant, key)
}

func (s *watchedState) Scan(ctx context.Context, tenant, prefix string, page store.Page) ([]store.Entry, error) {
	if s.reads.Add(1); s.down.Load() {
		return nil, errDown
	}
	return s.State.Scan(ctx, tenant, prefix, page)
}

func (s *watchedState) entries(t *testing.T) []store.Entry {
	entries, err := s.State.Scan(t.Context(), tenant, "", store.Page{})
	require.NoError(t, err)
	return entries
}

func post(t *testing.T, m *mailbox.Mailbox, key, value string) {
	require.NoError(t, m.Post(t.Context(), tenant, key, []byte(value), time.Now().Add(time.Hour)))
}

// await yields the value, or the words of the error.
func await(ctx context.Context, m *mailbox.Mailbox, key string) <-chan string {
	got := make(chan string, 1)
	go func() {
		value, err := m.Await(ctx, tenant, key)
		if err != nil {
			value = []byte(err.Error())
		}
		got <- string(value)
	}()
	return got
}

func TestValueOfAnySizeIsEncryptedAndTakenOnce(t *testing.T) {
	cipher, err := masterkey.New(masterkey.Generate())
	require.NoError(t, err)
	for _, repeats := range []int{1, 100_000} {
		state, value := newState(), bytes.Repeat([]byte("a secret "), repeats)
		post(t, mailbox.New(state, cipher), "k", string(value))
		require.ErrorIs(t, mailbox.New(state, cipher).Post(t.Context(), tenant, "k", value, time.Now().Add(time.Hour)), mailbox.ErrFull)
		for _, entry := range state.entries(t) {
			assert.False(t, bytes.Contains(entry.Value, []byte("a secret")))
		}
		_, err = mailbox.New(state, cipher).Take(t.Context(), "other", "k")
		require.ErrorIs(t, err, store.ErrNotFound)

		var takers sync.WaitGroup
		var taken atomic.Int64
		for range 8 {
			takers.Go(func() {
				if got, err := mailbox.New(state, cipher).Take(t.Context(), tenant, "k"); !errors.Is(err, store.ErrNotFound) {
					taken.Add(1)
					assert.True(t, bytes.Equal(value, got), err)
				}
			})
		}
		takers.Wait()
		assert.EqualValues(t, 1, taken.Load())
		assert.Empty(t, state.entries(t))
	}
}

func TestValueThatCannotBeDecryptedEndsTheWait(t *testing.T) {
	cipher, err := masterkey.New(masterkey.Generate())
	require.NoError(t, err)
	state := newState()
	post(t, mailbox.New(state, cipher), "k", "v")
	assert.Contains(t, <-await(t.Context(), mailbox.New(state, nil), "k"), "no cipher")
}

func TestWaiterOnTheSameReplicaNeedsNoState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := newState()
		state.down.Store(true)
		m := mailbox.New(state, nil)
		got := await(t.Context(), m, "k")
		synctest.Wait()
		post(t, m, "k", "v")
		assert.Equal(t, "v", <-got)
		assert.Empty(t, state.entries(t))
	})
}

func TestWaitOutlastsAnOutageAndEndsWithItsContextOrTheMailbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := newState()
		state.down.Store(true)
		m := mailbox.New(state, nil)
		ctx, cancel := context.WithCancel(t.Context())
		answered, cancelled, closed := await(t.Context(), m, "a"), await(ctx, m, "b"), await(t.Context(), m, "c")
		post(t, mailbox.New(state, nil), "a", "v")
		time.Sleep(time.Minute)
		state.down.Store(false)
		assert.Equal(t, "v", <-answered)
		cancel()
		assert.Equal(t, context.Canceled.Error(), <-cancelled)
		m.Close()
		assert.Equal(t, mailbox.ErrClosed.Error(), <-closed)
	})
}

func TestManyWaitersCostTheStoreNoMoreThanAFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := newState()
		here, there := mailbox.New(state, nil), mailbox.New(state, nil)
		var waits []<-chan string
		for i := range 300 {
			waits = append(waits, await(t.Context(), here, strconv.Itoa(i)))
			time.Sleep(3 * time.Millisecond)
		}
		before := state.reads.Load()
		time.Sleep(10 * time.Second)
		assert.LessOrEqual(t, state.reads.Load()-before, int64(51))

		for i := range 2500 { // Mail that nobody takes hides nobody's own.
			post(t, there, "-"+strconv.Itoa(i), "")
		}
		for i := range waits {
			post(t, there, strconv.Itoa(i), strconv.Itoa(i))
		}
		time.Sleep(2 * time.Second)
		for i, got := range waits {
			require.Len(t, got, 1)
			assert.Equal(t, strconv.Itoa(i), <-got)
		}
	})
}

func TestReplicasThatUpdateANoteAtOnceLoseNothing(t *testing.T) {
	state := newState()
	var replicas sync.WaitGroup
	for range 20 {
		replicas.Go(func() {
			assert.NoError(t, mailbox.New(state, nil).Update(t.Context(), tenant, "k", time.Now().Add(time.Hour), func(old []byte) ([]byte, error) {
				return append(old, 'x'), nil
			}))
		})
	}
	replicas.Wait()
	note, err := mailbox.New(state, nil).Read(t.Context(), tenant, "k")
	require.NoError(t, err)
	assert.Len(t, note, 20)
}

func TestWithACipherTheKeyAloneDoesNotOpenAValue(t *testing.T) {
	cipher, err := masterkey.New(masterkey.Generate())
	require.NoError(t, err)
	state := newState()
	post(t, mailbox.New(state, cipher), "k", "a secret")
	value, err := mailbox.New(state, nil).Take(t.Context(), tenant, "k")
	require.Error(t, err)
	assert.Empty(t, value)
}
