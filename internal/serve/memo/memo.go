// Package memo remembers what request after request would work out again.
package memo

import "sync"

// maxEntries bounds a Table. A full one starts afresh, so that keys which are no longer used make way.
const maxEntries = 4096

// A Table holds the results of one pure function. The zero Table is empty, and safe for concurrent use.
type Table[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]V
}

// Get returns f(key), which others may share.
func (t *Table[K, V]) Get(key K, f func(K) V) V {
	t.mu.RLock()
	value, ok := t.values[key]
	t.mu.RUnlock()
	if ok {
		return value
	}
	value = f(key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil || len(t.values) == maxEntries {
		t.values = map[K]V{}
	}
	t.values[key] = value
	return value
}
