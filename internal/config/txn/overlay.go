package txn

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/store"
)

// An overlay holds a transaction's writes in memory, over a view of the store, and
// remembers what the transaction has read.
type overlay struct {
	base store.ReadTx
	// read and written hold nil for a document that does not exist.
	read    map[store.Key][]byte
	written map[Kind]map[string][]byte
	listed  map[Kind][]span
	// fresh are the IDs that the transaction has made up, so the store has none of them.
	fresh map[string]bool
}

// A span is the IDs that one List has covered. An empty last means to the end.
type span struct{ prefix, after, last string }

func (s span) holds(id string) bool {
	return strings.HasPrefix(id, s.prefix) && (s.after == "" || id > s.after) && (s.last == "" || id <= s.last)
}

func newOverlay(base store.ReadTx) overlay {
	return overlay{
		base: base, read: map[store.Key][]byte{}, written: map[Kind]map[string][]byte{},
		listed: map[Kind][]span{}, fresh: map[string]bool{},
	}
}

// known returns a document, and whether that could be told without the store.
func (o *overlay) known(key store.Key) ([]byte, bool) {
	if data, ok := o.written[Kind(key.Kind)][key.ID]; ok {
		return data, true
	}
	data, ok := o.read[key]
	return data, ok || o.fresh[key.ID]
}

// get returns nil for a document that does not exist.
func (o *overlay) get(key store.Key) ([]byte, error) {
	if data, ok := o.known(key); ok {
		return data, nil
	}
	return o.stored(key)
}

// stored is get for the document as the transaction found it.
func (o *overlay) stored(key store.Key) ([]byte, error) {
	if data, ok := o.read[key]; ok || o.fresh[key.ID] {
		return data, nil
	}
	data, err := o.base.Get(key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		data = nil
	case err != nil:
		return nil, err
	case data == nil:
		data = []byte{}
	}
	o.read[key] = data
	return data, nil
}

// prefetch spares a later get of each document a trip to the store, if that can be done.
func (o *overlay) prefetch(kind Kind, ids []string) error {
	batch, ok := o.base.(store.BatchReader)
	if !ok {
		return nil
	}
	var keys []store.Key
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if _, known := o.known(kind.key(id)); !known {
			keys = append(keys, kind.key(id))
		}
	}
	if len(keys) < 2 {
		return nil
	}
	docs, err := batch.GetAll(keys)
	if err != nil {
		return err
	}
	for _, key := range keys {
		o.read[key] = nil
	}
	for _, doc := range docs {
		o.read[doc.Key] = append([]byte{}, doc.Data...)
	}
	return nil
}

// list is [store.ReadTx.List].
func (o *overlay) list(kind Kind, prefix string, page store.Page) ([]store.Document, error) {
	covered, asked := span{prefix: prefix, after: page.After}, page
	var docs []store.Document
	for id, data := range o.written[kind] {
		switch {
		case !covered.holds(id):
		case data != nil:
			docs = append(docs, store.Document{Key: kind.key(id), Data: data})
		case page.Limit > 0:
			asked.Limit++
		}
	}
	stored, err := o.base.List(string(kind), prefix, asked)
	if err != nil {
		return nil, err
	}
	for _, doc := range stored {
		if _, replaced := o.written[kind][doc.ID]; !replaced {
			docs = append(docs, doc)
		}
	}
	slices.SortFunc(docs, func(a, b store.Document) int { return cmp.Compare(a.ID, b.ID) })
	if page.Limit > 0 && len(docs) >= page.Limit {
		docs = docs[:page.Limit]
		covered.last = docs[page.Limit-1].ID
	}
	o.listed[kind] = append(o.listed[kind], covered)
	return docs, nil
}

// set writes a document, or deletes it if data is nil.
func (o *overlay) set(key store.Key, data []byte) {
	kind := Kind(key.Kind)
	if o.written[kind] == nil {
		o.written[kind] = map[string][]byte{}
	}
	o.written[kind][key.ID] = data
}

func (o *overlay) wrote(key store.Key) bool {
	_, ok := o.written[Kind(key.Kind)][key.ID]
	return ok
}

// saw reports whether the transaction has read the document, or that there is none.
func (o *overlay) saw(key store.Key) bool {
	_, ok := o.read[key]
	return ok || slices.ContainsFunc(o.listed[Kind(key.Kind)], func(s span) bool { return s.holds(key.ID) })
}

// writeTo makes the writes, in the order of their keys.
func (o *overlay) writeTo(w store.Tx) (err error) {
	for _, kind := range slices.Sorted(maps.Keys(o.written)) {
		for _, id := range slices.Sorted(maps.Keys(o.written[kind])) {
			if data := o.written[kind][id]; data != nil {
				err = w.Put(kind.key(id), data)
			} else {
				err = w.Delete(kind.key(id))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
