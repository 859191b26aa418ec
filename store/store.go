// Package store is the contract between mcpgov and whatever keeps its
// configuration: JSON documents by tenant, kind and ID, under one revision
// counter per tenant.
//
// Ready-made back ends are in the subpackages. To write another, implement
// [Store] and prove it with package storetest. Audit records have a contract of
// their own, in package payloadlog.
//
// These interfaces will gain no method. A new ability is an optional interface,
// as [Watcher], [Peeker], [BatchReader] and [State] are.
package store

import (
	"context"
	"errors"
)

// ErrNotFound is returned by [ReadTx.Get] and [State.Load] for what does not exist.
// It is between a store and the library; services answer with problem.ErrNotFound.
var ErrNotFound = errors.New("store: not found")

// A Revision counts the committed changes to one tenant. It is zero for a
// tenant that was never written to. A restored store counts on from its backup.
type Revision int64

// A Store keeps documents. It is safe for concurrent use.
type Store interface {
	// Update runs fn once, in a transaction. Updates of one tenant are serial,
	// across every process that shares the store. If fn returns an error or
	// panics, nothing is written and the error or panic is passed on unchanged.
	// Otherwise all of its writes are committed together, and the tenant's
	// revision grows by one, unless fn wrote nothing. Update returns the
	// revision that then holds.
	//
	// If ctx is done before fn has returned, nothing is written either, and the
	// error wraps that of ctx.
	Update(ctx context.Context, tenant string, fn func(Tx) error) (Revision, error)

	// View runs fn once, against one revision throughout: the latest one
	// committed when View was called, or a later one.
	View(ctx context.Context, tenant string, fn func(ReadTx) error) error

	// Revision returns the tenant's latest committed revision, and never one
	// older than an Update has already returned. Every request to a gateway
	// waits for it, so it must be cheap, and it must not remember the tenants
	// that it was asked about.
	Revision(ctx context.Context, tenant string) (Revision, error)

	// Tenants returns, in order, the tenants whose revision is above zero.
	Tenants(ctx context.Context) ([]string, error)
}

// A ReadTx reads one tenant's documents. It is for one goroutine, and valid
// until the function that it was passed to returns. The bytes it returns are
// the caller's to keep.
type ReadTx interface {
	// Revision returns the revision at which the transaction began.
	Revision() Revision

	// Get returns a document's bytes exactly as they were put, or [ErrNotFound].
	Get(key Key) ([]byte, error)

	// List returns the documents of a kind whose IDs start with prefix, in
	// the byte order of their IDs.
	List(kind, prefix string, page Page) ([]Document, error)

	// Changes returns the key of each document put or deleted by a committed
	// revision after since, once, in any order. A store therefore remembers the
	// keys that were deleted, each with its revision.
	Changes(since Revision) ([]Key, error)
}

// A BatchReader is a [ReadTx] or [Tx] that reads many documents for less than a Get
// of each, as one that talks to a server can.
type BatchReader interface {
	// GetAll returns the documents that Get would find for keys, each once, in any order.
	GetAll(keys []Key) ([]Document, error)
}

// A Tx also writes. Get and List see the transaction's own writes.
type Tx interface {
	ReadTx

	// Put creates or replaces a document. It does not keep data.
	Put(key Key, data []byte) error

	// Delete removes a document. If there is none, it writes nothing.
	Delete(key Key) error
}

// A Key identifies a document within a tenant. Both parts are UTF-8 text
// without NUL, compared byte for byte. An ID may be empty.
type Key struct {
	Kind, ID string
}

// A Document is a key with its JSON.
type Document struct {
	Key
	Data []byte
}

// A Page selects part of an ordered list. The zero Page is the whole list.
// A query with filters has the same two fields, with the same meaning.
type Page struct {
	// After is where the previous page ended: an ID or key for a store, and
	// the cursor returned with that page for a service. Empty means from the start,
	// which includes the empty ID.
	After string
	// Limit is the most items to return. Zero means no limit.
	Limit int
}

// A Watcher is a [Store] that can push changes. A push is only ever a hint: it
// makes list_changed notifications prompt, and no decision depends on it.
type Watcher interface {
	// Watch calls changed, which must not block, with the tenant of commits as
	// they happen. Hints may be lost, merged or repeated. Watch returns when
	// ctx is done or it can watch no longer.
	Watch(ctx context.Context, changed func(tenant string)) error
}

// PeekSize is how much of a document a [Peeker] returns.
const PeekSize = 128

// A Peeker is a [Store] that can read the start of one document about as cheaply as a revision. It
// only makes requests faster.
//
// A store that was restored from a backup uses revision numbers again. So besides the revision, each
// request checks a document that differs between the two histories. With a store that is no Peeker,
// that takes a whole View.
type Peeker interface {
	// Peek returns what [Store.Revision] would, and under the same duties. With it
	// come the first PeekSize bytes that the document has at that revision, which
	// are none if it does not exist.
	Peek(ctx context.Context, tenant string, key Key) (Revision, []byte, error)
}
