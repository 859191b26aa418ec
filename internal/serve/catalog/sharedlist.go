package catalog

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
)

const (
	// maxSharedBytes bounds the shared lists of all tenants together. Any further list is sent entry by entry.
	maxSharedBytes = 64 << 20
	// listOverhead is about what a [SharedList] takes besides its key and its text.
	listOverhead = 512
)

var errNotShared = errors.New("the list cannot be shared")

// A SharedList holds the text of a list for all whose own decisions select the same tools
// of one snapshot. So it caches no decision, and no change can leave it out of date.
type SharedList struct {
	selection Selection
	idle      atomic.Bool // Nobody has asked for it since the last sweep.
	text      lazy[[]byte]
}

// Shared returns the selection's list in a form, which must name all else that its text depends
// on. It returns nil the first time, since a list that is asked for only once is not worth joining.
func (s Selection) Shared(form string) *SharedList {
	lists := s.snapshot.lists
	if lists == nil {
		return nil
	}
	key := s.key(form)
	if known, ok := lists.Load(key); ok {
		l := known.(*SharedList)
		l.idle.Store(false)
		return l
	}
	if room, size := s.room(), listOverhead+len(key)+24*cap(s.spans); room.take(size) {
		l := &SharedList{selection: s}
		runtime.AddCleanup(l, room.give, size)
		lists.LoadOrStore(key, l)
	}
	return nil
}

// SweepLists drops the shared lists that nobody has asked for since it was last called, and counts them.
func (c *Catalog) SweepLists(context.Context) (dropped int, _ error) {
	c.mu.RLock()
	tenants := slices.Collect(maps.Values(c.tenants))
	c.mu.RUnlock()
	for _, t := range tenants {
		lists := t.lists.Load()
		for key, l := range lists.Range {
			if l.(*SharedList).idle.Swap(true) {
				lists.Delete(key)
				dropped++
			}
		}
	}
	return dropped, nil
}

func (s Selection) key(form string) string {
	key := binary.AppendUvarint(make([]byte, 0, 128), uint64(len(s.spans)))
	for _, in := range s.spans {
		for _, n := range [...]int{in.publisher, in.from, in.to} {
			key = binary.AppendVarint(key, int64(n))
		}
	}
	return string(append(key, form...))
}

func (s Selection) room() *listRoom { return s.snapshot.tenant.catalog.listRoom }

// Text returns the list's text, which must not be changed, or nil if it has none yet.
func (l *SharedList) Text() []byte {
	if l == nil || !l.text.made.Load() {
		return nil
	}
	return l.text.value
}

// Fill gives the list the text that write appends, which is size bytes, and returns it. It returns
// nil if there is no room, or if a tool's entry may differ from caller to caller.
func (l *SharedList) Fill(size int, write func([]byte) []byte) []byte {
	if l == nil {
		return nil
	}
	text, _ := l.text.try(func() ([]byte, error) {
		for _, c := range l.selection.Tools() {
			if c.hasPage() {
				return nil, errNotShared
			}
		}
		room, size := l.selection.room(), max(size, listOverhead) // A tiny allocation may never be cleaned up.
		if !room.take(size) {
			return nil, errNotShared
		}
		buffer := make([]byte, size)
		runtime.AddCleanup(&buffer[0], room.give, size)
		return write(buffer[:0]), nil
	})
	return text
}

// A listRoom counts the bytes of shared lists until they are collected, since a client
// that reads slowly keeps one in memory after it has been dropped.
type listRoom struct{ taken atomic.Int64 }

func (r *listRoom) take(size int) bool {
	fits := r.taken.Add(int64(size)) <= maxSharedBytes
	if !fits {
		r.give(size)
	}
	return fits
}

func (r *listRoom) give(size int) { r.taken.Add(-int64(size)) }
