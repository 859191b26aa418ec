// Package pending holds back an update's writes until a read or the commit needs
// them, so that a SQL back end can make many in one statement, in the order of its indexes.
package pending

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/store"
)

// maxBytes is how much may be held back.
const maxBytes = 4 << 20

// A Table writes a tenant's documents within a transaction. Its arguments are in key
// order, with no key twice, and not empty.
type Table interface {
	PutAll(docs []store.Document) error
	// DeleteAll returns the keys that had a document.
	DeleteAll(keys []store.Key) ([]store.Key, error)
}

// Writes are those of one update.
type Writes struct {
	table   Table
	held    []store.Document  // with nil Data for a deletion
	index   map[store.Key]int // into held
	bytes   int
	changed []store.Key
}

// New returns the writes of an update that has made none yet.
func New(table Table) *Writes {
	return &Writes{table: table, index: map[store.Key]int{}}
}

// Put implements [store.Tx].
func (w *Writes) Put(key store.Key, data []byte) error {
	w.changed = append(w.changed, key)
	return w.hold(store.Document{Key: key, Data: append([]byte{}, data...)})
}

// Delete implements [store.Tx].
func (w *Writes) Delete(key store.Key) error { return w.hold(store.Document{Key: key}) }

func (w *Writes) hold(doc store.Document) error {
	if i, ok := w.index[doc.Key]; ok {
		w.held[i] = doc
	} else {
		w.index[doc.Key], w.held = len(w.held), append(w.held, doc)
	}
	if w.bytes += len(doc.Kind) + len(doc.ID) + len(doc.Data); w.bytes < maxBytes {
		return nil
	}
	return w.Flush()
}

// Get answers from the writes that are held back, or else with stored.
func (w *Writes) Get(key store.Key, stored func(store.Key) ([]byte, error)) ([]byte, error) {
	switch i, ok := w.index[key]; {
	case !ok:
		return stored(key)
	case w.held[i].Data == nil:
		return nil, store.ErrNotFound
	default:
		return bytes.Clone(w.held[i].Data), nil
	}
}

// Flush makes the writes that are held back. After an error they are still held.
func (w *Writes) Flush() error {
	var puts []store.Document
	var deletes []store.Key
	for _, doc := range w.held {
		if doc.Data == nil {
			deletes = append(deletes, doc.Key)
		} else {
			puts = append(puts, doc)
		}
	}
	if len(deletes) > 0 {
		slices.SortFunc(deletes, compare)
		deleted, err := w.table.DeleteAll(deletes)
		if err != nil {
			return err
		}
		w.changed = append(w.changed, deleted...)
	}
	if len(puts) > 0 {
		slices.SortFunc(puts, func(a, b store.Document) int { return compare(a.Key, b.Key) })
		if err := w.table.PutAll(puts); err != nil {
			return err
		}
	}
	clear(w.index)
	w.held, w.bytes = nil, 0
	return nil
}

// Finish flushes, and returns in order the keys that the update has changed.
func (w *Writes) Finish() ([]store.Key, error) {
	if err := w.Flush(); err != nil {
		return nil, err
	}
	slices.SortFunc(w.changed, compare)
	return slices.Compact(w.changed), nil
}

func compare(a, b store.Key) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.ID, b.ID))
}

// Keys returns the keys of docs.
func Keys(docs []store.Document) []store.Key {
	keys := make([]store.Key, len(docs))
	for i, doc := range docs {
		keys[i] = doc.Key
	}
	return keys
}
