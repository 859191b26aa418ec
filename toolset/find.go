package toolset

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A Query selects a page of a list by name.
type Query struct {
	// Search keeps what has every one of its words in its name, in any letter case.
	Search string
	// After is the cursor returned with the previous page.
	After string
	// Limit is the most items to return. Zero means no limit.
	Limit int
}

// Names returns a page of the collection's names, in order, and the cursor of the
// next page, which is empty on the last. It reads no object.
func (c Collection[T]) Names(ctx context.Context, q Query) (names []string, next string, err error) {
	err = c.scope.View(ctx, access.Viewer, func(tx *txn.Tx) error {
		names, next, err = tx.Names(c.spec().Kind, txn.WordsOf(q.Search), store.Page{After: q.After, Limit: q.Limit})
		return err
	})
	return names, next, err
}

// Find is [Collection.List] with a search: it returns a page of the objects whose names match the
// query.
func (c Collection[T]) Find(ctx context.Context, q Query) (items []T, next string, err error) {
	err = c.scope.View(ctx, access.Viewer, func(tx *txn.Tx) error {
		items, next, err = c.spec().List(tx, txn.WordsOf(q.Search), store.Page{After: q.After, Limit: q.Limit})
		return err
	})
	return c.inspected(ctx, items...), next, err
}

// Find is [Keys.List] for the keys that have every word of the search in their name,
// or in their ID if it has eight characters or more. A search reads the names of all the
// client's keys, unless its page fills sooner.
func (k Keys) Find(ctx context.Context, q Query) (items []clientapp.Key, next string, err error) {
	listed := txn.Pager[string]{Limit: q.Limit}
	err = k.scope.View(ctx, access.Admin, func(tx *txn.Tx) error {
		clientID, err := tx.ID(txn.Client, k.client)
		if err != nil {
			return err
		}
		all, err := keysOf(tx, clientID, txn.WordsOf(q.Search), q.After, &listed)
		for _, o := range all {
			items = append(items, presentKey(o))
		}
		return err
	})
	return items, listed.Next, err
}
