package mailbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/store"
)

const (
	indexLifetime = 200 * time.Millisecond
	maxIndexed    = 2000
)

// An index is the keys that a tenant had mail under a moment ago. Its waiters share
// it, so that thousands of them cost the store no more than a few.
type index struct {
	mu   sync.Mutex
	last *scan
}

// A scan's keys are in order, and may be read once it is done.
type scan struct {
	done    chan struct{}
	keys    []string
	expires time.Time // Zero until it is done. The index's lock guards it.
}

// mayHold reports whether the key is worth a query. While the state fails, none is.
func (x *index) mayHold(ctx context.Context, state store.State, tenant, key string) bool {
	s, isNew := x.current()
	if isNew {
		entries, _ := state.Scan(ctx, tenant, mailPrefix, store.Page{Limit: maxIndexed})
		for _, entry := range entries {
			s.keys = append(s.keys, entry.Key)
		}
		x.mu.Lock()
		s.expires = time.Now().Add(indexLifetime)
		x.mu.Unlock()
		close(s.done)
	}
	select {
	case <-s.done:
		at, found := slices.BinarySearch(s.keys, key)
		return found || at == maxIndexed
	case <-ctx.Done():
		return false
	}
}

// current returns the scan to go by. If it is new, the caller must do it.
func (x *index) current() (s *scan, isNew bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if isNew = x.last == nil || !x.last.expires.IsZero() && time.Now().After(x.last.expires); isNew {
		x.last = &scan{done: make(chan struct{})}
	}
	return x.last, isNew
}
