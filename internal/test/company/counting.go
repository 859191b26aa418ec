package company

import (
	"context"
	"sync"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

// Counts are what was asked of a store's documents.
type Counts struct {
	// Updates counts those begun, each of which takes the write lock.
	Updates int
	// Reads counts calls, each of which is a query in a database.
	Reads int
	// Documents and Bytes are what the reads returned.
	Documents, Bytes int
	// Writes counts the documents put or deleted.
	Writes int
}

// A CountingStore is a store in memory that counts.
type CountingStore struct {
	*memory.Store
	mu     sync.Mutex
	counts Counts
}

// NewCountingStore returns an empty store.
func NewCountingStore() *CountingStore { return &CountingStore{Store: memory.New()} }

// Count returns what any goroutine asked of the store while work ran.
func (s *CountingStore) Count(work func()) (counts Counts) {
	s.add(func(c *Counts) { *c = Counts{} })
	work()
	s.add(func(c *Counts) { counts = *c })
	return counts
}

func (s *CountingStore) add(change func(*Counts)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.counts)
}

// View counts what fn reads.
func (s *CountingStore) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	return s.Store.View(ctx, tenant, func(tx store.ReadTx) error { return fn(countingReader{tx, s}) })
}

// Update counts itself, and what fn reads and writes.
func (s *CountingStore) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	s.add(func(c *Counts) { c.Updates++ })
	return s.Store.Update(ctx, tenant, func(tx store.Tx) error { return fn(countingWriter{countingReader{tx, s}, tx}) })
}

type countingReader struct {
	store.ReadTx
	store *CountingStore
}

func (r countingReader) read(docs ...store.Document) {
	r.store.add(func(c *Counts) {
		c.Reads++
		c.Documents += len(docs)
		for _, doc := range docs {
			c.Bytes += len(doc.Data)
		}
	})
}

func (r countingReader) Get(key store.Key) ([]byte, error) {
	data, err := r.ReadTx.Get(key)
	if err != nil {
		r.read()
		return nil, err
	}
	r.read(store.Document{Data: data})
	return data, nil
}

// GetAll implements [store.BatchReader], as PostgreSQL's transactions do.
func (r countingReader) GetAll(keys []store.Key) (docs []store.Document, _ error) {
	seen := map[store.Key]bool{}
	for _, key := range keys {
		if data, err := r.ReadTx.Get(key); err == nil && !seen[key] { // In memory, the only error is that there is none.
			docs, seen[key] = append(docs, store.Document{Key: key, Data: data}), true
		}
	}
	r.read(docs...)
	return docs, nil
}

func (r countingReader) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	docs, err := r.ReadTx.List(kind, prefix, page)
	r.read(docs...)
	return docs, err
}

func (r countingReader) Changes(since store.Revision) ([]store.Key, error) {
	r.read()
	return r.ReadTx.Changes(since)
}

type countingWriter struct {
	countingReader
	writer store.Tx
}

func (w countingWriter) Put(key store.Key, data []byte) error {
	w.store.add(func(c *Counts) { c.Writes++ })
	return w.writer.Put(key, data)
}

func (w countingWriter) Delete(key store.Key) error {
	w.store.add(func(c *Counts) { c.Writes++ })
	return w.writer.Delete(key)
}
