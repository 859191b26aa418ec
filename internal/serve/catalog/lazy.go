package catalog

import (
	"sync"
	"sync/atomic"
)

// A lazy is a value that is made on first use. Unlike [sync.OnceValue] it has no
// allocations of its own, which counts when each tool has several. Only success
// is kept, so a panic never leaves the zero value to be taken for the answer.
type lazy[T any] struct {
	made  atomic.Bool
	mu    sync.Mutex
	value T
}

func (l *lazy[T]) try(build func() (T, error)) (T, error) {
	if l.made.Load() {
		return l.value, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made.Load() {
		value, err := build()
		if err != nil {
			return value, err
		}
		l.value = value
		l.made.Store(true)
	}
	return l.value, nil
}

func (l *lazy[T]) get(build func() T) T {
	value, _ := l.try(func() (T, error) { return build(), nil })
	return value
}
