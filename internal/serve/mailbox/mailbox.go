// Package mailbox passes values between requests that may be on different replicas,
// through the store's state. That holds only a digest of each key. A value is encrypted by the
// cipher, or else under its own key, which protects it if the key has a secret in it.
package mailbox

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/store"
)

// The errors of a [Mailbox], besides those of its state.
var (
	ErrFull   = errors.New("a value is already waiting under that key")
	ErrClosed = errors.New("the gateway is closing")
)

const (
	// The entries under mailPrefix are scanned, so a value of more than maxInline
	// bytes is kept under parcelPrefix, and its entry only names it.
	mailPrefix, parcelPrefix = "mail/", "parcel/"
	maxInline                = 1 << 10

	// A waiter looks in the state after firstPoll, and then less and less often.
	firstPoll, lastPoll = 10 * time.Millisecond, time.Second
)

// A Mailbox is one replica's. It is safe for concurrent use.
type Mailbox struct {
	state  store.State
	cipher store.Cipher
	closed chan struct{}
	close  func()

	mu      sync.Mutex
	tenants map[string]*waiters
}

// waiters are those of one tenant, on this replica.
type waiters struct {
	byKey map[string][]chan []byte
	index index
}

// New returns a mailbox on a state. The cipher may be nil.
func New(state store.State, cipher store.Cipher) *Mailbox {
	m := &Mailbox{state: state, cipher: cipher, closed: make(chan struct{}), tenants: map[string]*waiters{}}
	m.close = sync.OnceFunc(func() { close(m.closed) })
	return m
}

// Close makes [Mailbox.Await] return [ErrClosed]. The other methods go on working.
func (m *Mailbox) Close() { m.close() }

// Post leaves a value for one taker, until it expires. If one is waiting on this replica, the
// state is not used. Values keep no order, so give each of a series a key of its own.
func (m *Mailbox) Post(ctx context.Context, tenant, key string, value []byte, expires time.Time) error {
	if m.handOver(tenant, key, value) {
		return nil
	}
	at := placeOf(tenant, mailPrefix, key)
	stored, err := m.seal(ctx, at, value)
	if err != nil {
		return err
	}
	if len(stored) > maxInline {
		name := rand.Text()
		if _, err := m.state.Swap(ctx, tenant, parcelPrefix+name, 0, stored, expires); err != nil {
			return err
		}
		stored = append([]byte{inParcel}, name...)
	}
	if _, err = m.state.Swap(ctx, tenant, at.name, 0, stored, expires); errors.Is(err, store.ErrConflict) {
		_, _ = m.unpack(ctx, tenant, stored) // Or else the parcel expires.
		return ErrFull
	}
	return err
}

// Take removes the value under a key and returns it, or [store.ErrNotFound]. Of
// several that try at once, one gets it.
func (m *Mailbox) Take(ctx context.Context, tenant, key string) ([]byte, error) {
	at := placeOf(tenant, mailPrefix, key)
	entry, err := m.state.Load(ctx, tenant, at.name)
	if err != nil {
		return nil, err
	}
	if err := m.state.Delete(ctx, tenant, entry.Key, entry.Version); errors.Is(err, store.ErrConflict) {
		return nil, store.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	stored, err := m.unpack(ctx, tenant, entry.Value)
	if err != nil {
		return nil, &lostError{err}
	}
	value, err := m.open(ctx, at, stored)
	if err != nil {
		return nil, &lostError{err}
	}
	return value, nil
}

// A lostError is for a value that was taken and could not be read, so that waiting is of no use.
type lostError struct{ cause error }

func (e *lostError) Error() string { return "a message between replicas was lost: " + e.cause.Error() }

// unpack returns what an entry holds, and deletes any parcel that it was in.
func (m *Mailbox) unpack(ctx context.Context, tenant string, stored []byte) ([]byte, error) {
	if len(stored) == 0 || stored[0] != inParcel {
		return stored, nil
	}
	parcel, err := m.state.Load(ctx, tenant, parcelPrefix+string(stored[1:]))
	if err == nil {
		_ = m.state.Delete(ctx, tenant, parcel.Key, parcel.Version) // Or else it expires.
	}
	return parcel.Value, err
}

// Await is [Mailbox.Take] that waits for a value, until ctx ends. It waits out a failure of
// the state. A value that is posted on another replica takes up to about a second to arrive.
func (m *Mailbox) Await(ctx context.Context, tenant, key string) ([]byte, error) {
	return m.await(ctx, tenant, key, m.closed)
}

// AwaitPastClose is [Mailbox.Await] for a call that a closing gateway lets finish.
func (m *Mailbox) AwaitPastClose(ctx context.Context, tenant, key string) ([]byte, error) {
	return m.await(ctx, tenant, key, nil)
}

func (m *Mailbox) await(ctx context.Context, tenant, key string, closed <-chan struct{}) ([]byte, error) {
	direct := make(chan []byte, 1)
	w := m.enter(tenant, key, direct)
	value, err := m.poll(ctx, tenant, key, w, direct, closed)
	m.leave(tenant, key, direct)
	if len(direct) == 0 {
		return value, err
	}
	if err != nil {
		return <-direct, nil //nolint:nilerr // It was handed over at the last moment.
	}
	_ = m.Post(ctx, tenant, key, <-direct, time.Now().Add(time.Minute)) // A second value is for the next taker.
	return value, nil
}

func (m *Mailbox) poll(ctx context.Context, tenant, key string, w *waiters, direct <-chan []byte, closed <-chan struct{}) ([]byte, error) {
	name, timer := placeOf(tenant, mailPrefix, key).name, time.NewTimer(0)
	defer timer.Stop()
	for pause := firstPoll; ; pause = min(pause*3/2, lastPoll) {
		select {
		case value := <-direct:
			return value, nil
		case <-closed:
			return nil, ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timer.C:
		}
		if pause == firstPoll || !m.crowded(w) || w.index.mayHold(ctx, m.state, tenant, name) {
			value, err := m.Take(ctx, tenant, key)
			if _, lost := errors.AsType[*lostError](err); err == nil || lost {
				return value, err
			}
		}
		timer.Reset(pause)
	}
}

// crowded reports whether one scan for all the waiters costs less than a query for each.
func (m *Mailbox) crowded(w *waiters) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(w.byKey) > int(lastPoll/indexLifetime)
}

func (m *Mailbox) enter(tenant, key string, direct chan []byte) *waiters {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.tenants[tenant]
	if w == nil {
		w = &waiters{byKey: map[string][]chan []byte{}}
		m.tenants[tenant] = w
	}
	w.byKey[key] = append(w.byKey[key], direct)
	return w
}

func (m *Mailbox) leave(tenant, key string, direct chan []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(tenant, key, direct)
}

// handOver gives the value to whoever has waited for it longest on this replica, if anyone.
func (m *Mailbox) handOver(tenant, key string, value []byte) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.tenants[tenant]
	if w == nil || len(w.byKey[key]) == 0 {
		return false
	}
	first := w.byKey[key][0]
	first <- slices.Clone(value)
	m.remove(tenant, key, first)
	return true
}

// remove needs the lock.
func (m *Mailbox) remove(tenant, key string, direct chan []byte) {
	w := m.tenants[tenant]
	if w == nil {
		return
	}
	if w.byKey[key] = slices.DeleteFunc(w.byKey[key], func(c chan []byte) bool { return c == direct }); len(w.byKey[key]) == 0 {
		delete(w.byKey, key)
	}
	if len(w.byKey) == 0 {
		delete(m.tenants, tenant)
	}
}
