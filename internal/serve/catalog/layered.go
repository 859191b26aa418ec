package catalog

import "maps"

// maxRecent is how many changes a layered map keeps apart, and so copies with each further one.
const maxRecent = 256

// A layered map never changes. A changed copy shares nearly all of its memory, so
// the time to make one hardly depends on the size. The zero value is empty.
type layered[V any] struct {
	base map[string]*V
	// recent overrides base, and holds nil for what is deleted.
	recent map[string]*V
}

// get returns the key's value, or nil.
func (m layered[V]) get(key string) *V {
	if v, changed := m.recent[key]; changed {
		return v
	}
	return m.base[key]
}

// with returns a copy with the changes, in which nil deletes.
func (m layered[V]) with(changes map[string]*V) layered[V] {
	if len(changes) == 0 {
		return m
	}
	recent := make(map[string]*V, len(m.recent)+len(changes))
	maps.Copy(recent, m.recent)
	maps.Copy(recent, changes)
	if len(recent) > maxRecent {
		return layered[V]{base: updated(m.base, recent)}
	}
	return layered[V]{m.base, recent}
}

// updated returns a copy of a map with the changes, in which nil deletes.
func updated[V any](m, changes map[string]*V) map[string]*V {
	next := maps.Clone(m)
	if next == nil {
		next = make(map[string]*V, len(changes))
	}
	for key, v := range changes {
		if v == nil {
			delete(next, key)
		} else {
			next[key] = v
		}
	}
	return next
}
