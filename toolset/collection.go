package toolset

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// A Collection is a tenant's named objects of one kind.
//
// Objects refer to each other by name, but the references are kept by ID. So a
// rename breaks nothing, and an object that reuses a name inherits nothing.
//
// An invalid value is refused with a problem.List of all that is wrong with it,
// and one whose Version is set but not current with problem.ErrStale. Saving
// what is already stored changes nothing, not even the version.
type Collection[T any] struct {
	scope txn.Scope
	specHandle[T]
}

// specHandle keeps the name of the embedded field unexported.
type specHandle[T any] = txn.Handle[txn.Spec[T]]

func newCollection[T any](a *Admin, spec txn.Spec[T]) Collection[T] {
	return Collection[T]{a.scope(), txn.NewHandle(spec)}
}

func (c Collection[T]) spec() txn.Spec[T] { return txn.Of(c) }

// Get returns the named object, or problem.ErrNotFound.
func (c Collection[T]) Get(ctx context.Context, name string) (T, error) {
	v, err := txn.Read(ctx, c.scope, access.Viewer, func(tx *txn.Tx) (T, error) { return c.spec().Read(tx, name) })
	return c.inspected(ctx, v)[0], err
}

// inspected completes the warnings of values that have been read.
func (c Collection[T]) inspected(ctx context.Context, values ...T) []T {
	if inspect := c.spec().Inspect; inspect != nil {
		pointers := make([]*T, len(values))
		for i := range values {
			pointers[i] = &values[i]
		}
		inspect(ctx, c.scope, pointers...)
	}
	return values
}

// List returns a page of objects in name order, and the cursor of the next page,
// which is empty on the last.
func (c Collection[T]) List(ctx context.Context, page store.Page) (items []T, next string, err error) {
	return c.Find(ctx, Query{After: page.After, Limit: page.Limit})
}

// Put creates the object or replaces the one of its name, and returns it as stored.
func (c Collection[T]) Put(ctx context.Context, v T) (T, error) {
	return c.save(ctx, c.spec().NameOf(v), v, txn.Upsert)
}

// Create is Put, except that a name in use is problem.ErrExists.
func (c Collection[T]) Create(ctx context.Context, v T) (T, error) {
	return c.save(ctx, c.spec().NameOf(v), v, txn.MustCreate)
}

// Update replaces the named object, which must exist. If v has another name, the
// object is renamed, and keeps its identity.
func (c Collection[T]) Update(ctx context.Context, name string, v T) (T, error) {
	return c.save(ctx, name, v, txn.MustExist)
}

// Delete deletes the named object, if version is its current one or zero. While
// something refers to it, the error is problem.ErrInUse and names the referrer.
func (c Collection[T]) Delete(ctx context.Context, name string, version int64) error {
	return c.scope.Apply(ctx, c.spec().Role(), func(tx *txn.Tx) error { return c.spec().Remove(tx, name, version) })
}

// Verify returns the problems for which [Admin.Atomically] would refuse the save of
// the named object if its transaction ended now. Outside one, every save has been
// verified already.
func (c Collection[T]) Verify(ctx context.Context, name string) error {
	return c.scope.View(ctx, access.Viewer, func(tx *txn.Tx) error {
		id, err := tx.ID(c.spec().Kind, name)
		if err != nil {
			return err
		}
		return tx.Verify(id)
	})
}

func (c Collection[T]) save(ctx context.Context, name string, v T, mode txn.Mode) (T, error) {
	saved, err := txn.Write(ctx, c.scope, c.spec().Role(), func(tx *txn.Tx) (T, error) { return c.spec().Save(tx, name, v, mode) })
	return c.inspected(ctx, saved)[0], err
}
