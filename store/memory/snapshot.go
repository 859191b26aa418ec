package memory

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/google/btree"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

// A snapshot is one tenant at one revision, and never changes once committed.
// Its trees share with their predecessors every node that a commit left alone.
type snapshot struct {
	revision  store.Revision
	documents *btree.BTreeG[store.Document]
	// Both hold the latest change to each key that was ever written.
	changesByKey, changesByRevision *btree.BTreeG[change]
}

type change struct {
	key      store.Key
	revision store.Revision
}

// degree is that of every B-tree.
const degree = 16

func newSnapshot() *snapshot {
	return &snapshot{
		documents:    btree.NewG(degree, func(a, b store.Document) bool { return less(a.Key, b.Key) }),
		changesByKey: btree.NewG(degree, func(a, b change) bool { return less(a.key, b.key) }),
		changesByRevision: btree.NewG(degree, func(a, b change) bool {
			return a.revision < b.revision || a.revision == b.revision && less(a.key, b.key)
		}),
	}
}

func less(a, b store.Key) bool {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.ID, b.ID)) < 0
}

func (s *snapshot) Revision() store.Revision { return s.revision }

func (s *snapshot) Get(key store.Key) ([]byte, error) {
	doc, ok := s.documents.Get(store.Document{Key: key})
	if !ok {
		return nil, store.ErrNotFound
	}
	return bytes.Clone(doc.Data), nil
}

func (s *snapshot) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	from, to := cursor.IDs(prefix, page)
	at := func(id string) store.Document { return store.Document{Key: store.Key{Kind: kind, ID: id}} }
	var docs []store.Document
	s.documents.AscendRange(at(from), at(to), func(doc store.Document) bool {
		docs = append(docs, store.Document{Key: doc.Key, Data: bytes.Clone(doc.Data)})
		return len(docs) != page.Limit
	})
	return docs, nil
}

func (s *snapshot) Changes(since store.Revision) ([]store.Key, error) {
	var keys []store.Key
	s.changesByRevision.Descend(func(c change) bool {
		if c.revision <= since {
			return false
		}
		keys = append(keys, c.key)
		return true
	})
	return keys, nil
}

// A tx builds the next snapshot. Until the commit only its documents
// differ from the last one.
type tx struct {
	snapshot
	written map[store.Key]struct{}
}

// begin needs the store's write lock: cloning a tree is safe beside readers,
// but not beside another clone.
func begin(last *snapshot) *tx {
	t := &tx{snapshot: *last, written: map[store.Key]struct{}{}}
	t.documents = last.documents.Clone()
	return t
}

func (t *tx) Put(key store.Key, data []byte) error {
	t.documents.ReplaceOrInsert(store.Document{Key: key, Data: bytes.Clone(data)})
	t.written[key] = struct{}{}
	return nil
}

func (t *tx) Delete(key store.Key) error {
	if _, ok := t.documents.Delete(store.Document{Key: key}); ok {
		t.written[key] = struct{}{}
	}
	return nil
}

func (t *tx) commit() *snapshot {
	next := &snapshot{
		revision:          t.revision + 1,
		documents:         t.documents.Clone(), // out of reach of a Tx that was wrongly kept
		changesByKey:      t.changesByKey.Clone(),
		changesByRevision: t.changesByRevision.Clone(),
	}
	for key := range t.written {
		c := change{key, next.revision}
		if previous, ok := next.changesByKey.ReplaceOrInsert(c); ok {
			next.changesByRevision.Delete(previous)
		}
		next.changesByRevision.ReplaceOrInsert(c)
	}
	return next
}
