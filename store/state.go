package store

import (
	"context"
	"errors"
	"time"
)

// ErrConflict is returned by [State.Swap] and [State.Delete] when the entry does not
// have the version that the caller expects. Nothing was written: load it again.
var ErrConflict = errors.New("store: the entry is not at the expected version")

// A [State] keeps keys and values up to these sizes, in bytes. It may refuse larger
// ones, as the ready-made back ends do, but never cuts them.
const (
	MaxKeySize   = 1024
	MaxValueSize = 32 << 20
)

// A Version identifies one write of an entry. Zero stands for no entry.
//
// Versions have no order. A key never gets the same one twice, even after a delete,
// an expiry or a restore from a backup. A random number will do.
type Version int64

// An Entry is a value that a [State] keeps.
type Entry struct {
	// Key is UTF-8 text without NUL, not empty, and compared byte for byte.
	Key string
	// Value is any bytes. Nil and empty are the same value.
	Value   []byte
	Version Version
	// Expires is when the entry ends, kept to the millisecond. Zero means never.
	Expires time.Time
}

// A State keeps what replicas share at run time, such as counters, leases and
// tokens, by tenant and key. It is an optional ability of a [Store], and safe for
// concurrent use. Package storetest proves an implementation.
//
// Each write is atomic across every process that shares the store, and is seen by
// any call that begins after it has returned. No slice is shared with the caller.
//
// Entries are not configuration: they take no tenant's lock, move no revision, and
// do not make [Store.Tenants] list a tenant. In a database with a single write lock
// they may still wait for an update, so an update's function must not use them.
//
// An entry is absent from the moment that it expires, whether or not it has been
// swept. The store's clock decides, so that all replicas agree.
type State interface {
	// Load returns an entry, or the zero Entry and [ErrNotFound].
	Load(ctx context.Context, tenant, key string) (Entry, error)

	// Swap sets an entry's value and expiry if its version is old, or creates it if
	// it is absent and old is zero. Otherwise it returns [ErrConflict]. It returns the
	// new version, once the write would survive a power cut.
	//
	// After any other error, as when a connection is lost, the write may have been
	// made. A store must not make it twice, nor report it as a conflict.
	Swap(ctx context.Context, tenant, key string, old Version, value []byte, expires time.Time) (Version, error)

	// Delete removes an entry if its version is old. Otherwise, and if it is absent,
	// it returns [ErrConflict]. Its other duties are those of Swap.
	Delete(ctx context.Context, tenant, key string, old Version) error

	// Scan returns the entries whose keys start with prefix, in the byte order of
	// their keys. A page is shorter than its limit only at the end. It includes the
	// values, so keep large ones under a prefix that is not scanned.
	Scan(ctx context.Context, tenant, prefix string, page Page) ([]Entry, error)

	// Sweep frees the expired entries of every tenant, in steps small enough not to
	// hold up other calls, and returns how many it freed. Each open gateway calls it
	// once a minute. A store that frees them by itself may do nothing.
	Sweep(ctx context.Context) (int, error)
}
