package rollup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/store"
)

const headKey = "usage/head"

// A bucket is a table's rows for one hour, day or month, or for all time. It is stored
// in parts of bounded size, and each row stays in the part that first took it.
type bucket struct {
	table table
	span  span
	start time.Time
}

func (b bucket) prefix() string {
	return fmt.Sprintf("usage/%s/%s/%s/", b.table, b.span, b.start.Format("2006010215"))
}

// A head is the entry that says how far a tenant's writes are counted. It also holds their
// latest rows, so that counting is one compare-and-swap, and so happens exactly once.
type head struct {
	version store.Version
	// position is that of the last write that is counted.
	position int64
	// first and last bound the times of the counted calls, and lost is no earlier than any
	// call that was deleted uncounted. They are in Unix microseconds, or zero.
	first, last, lost int64
	// recent has rows, by hour, that are yet to be filed in their buckets.
	recent map[bucket]rows
	// closed reports that they are being filed, and must not change.
	closed bool
	// filings counts the times that this was done. A part notes the filing that last
	// changed it, so one that is repeated after a crash adds nothing twice.
	filings int64
}

func (h *head) add(b bucket, r row, t *tally) {
	if h.recent[b] == nil {
		h.recent[b] = rows{}
	}
	h.recent[b].add(r, t)
}

func (h *head) size() (n int) {
	for _, rs := range h.recent {
		n += len(rs)
	}
	return n
}

// recentIn returns the sum of the recent rows that belong in a bucket.
func (h *head) recentIn(b bucket) rows {
	sum := rows{}
	for hourly, rs := range h.recent {
		if hourly.table == b.table && b.span.floor(hourly.start).Equal(b.start) {
			for r, t := range rs {
				sum.add(r, t)
			}
		}
	}
	if b.span != ever {
		for _, t := range sum {
			t.name, t.keyName = "", "" // One copy will do.
		}
	}
	return sum
}

// A book is one tenant's rollups in the state.
type book struct {
	state  store.State
	tenant string
	// partRows is how many rows a part may have.
	partRows int
}

func (k book) unreadable(key string, err error) error {
	if err != nil {
		err = fmt.Errorf("reading the state's entry %s of tenant %q: %w", key, k.tenant, err)
	}
	return err
}

func (k book) head(ctx context.Context) (*head, error) {
	h := &head{recent: map[bucket]rows{}}
	entry, err := k.state.Load(ctx, k.tenant, headKey)
	if errors.Is(err, store.ErrNotFound) {
		return h, nil
	} else if err != nil {
		return nil, err
	}
	d := newDecoder(entry.Value)
	h.version, h.position, h.first, h.last, h.lost = entry.Version, d.number(), d.number(), d.number(), d.number()
	h.filings, h.closed = d.number(), d.number() != 0
	for len(d.data) > 0 {
		b := bucket{table(d.text()), hour, time.Unix(d.number(), 0).UTC()}
		d.rows(func(r row, t *tally) { h.add(b, r, t) })
	}
	return h, k.unreadable(headKey, d.err)
}

// save writes the head, or returns [store.ErrConflict] if another was written since it was read.
func (k book) save(ctx context.Context, h *head) (err error) {
	var closed int64
	if h.closed {
		closed = 1
	}
	e := newEncoder()
	e.numbers(h.position, h.first, h.last, h.lost, h.filings, closed)
	for b, rs := range h.recent {
		e.texts(string(b.table))
		e.numbers(b.start.Unix())
		e.rows(rs)
	}
	h.version, err = k.state.Swap(ctx, k.tenant, headKey, h.version, *e, time.Time{})
	return err
}

// file moves a closed head's rows to their buckets. Replicas may do so at once, and
// after an error any may start again.
func (k book) file(ctx context.Context, h *head) error {
	now, done := time.Now(), map[bucket]bool{}
	for hourly := range h.recent {
		for _, s := range []span{hour, day, month, ever} {
			b := bucket{hourly.table, s, s.floor(hourly.start)}
			if expiry := s.expiry(b.start); done[b] || !expiry.IsZero() && expiry.Before(now) {
				continue
			}
			if err := k.fileIn(ctx, b, h.recentIn(b), h.filings+1); err != nil {
				return err
			}
			done[b] = true
		}
	}
	h.recent, h.closed, h.filings = map[bucket]rows{}, false, h.filings+1
	return k.save(ctx, h)
}

// fileIn adds each row to the part that has it, or else to the first with room.
func (k book) fileIn(ctx context.Context, b bucket, unfiled rows, filing int64) error {
	for n := 0; len(unfiled) > 0; n++ {
		key := fmt.Sprintf("%s%04d", b.prefix(), n)
		entry, err := k.state.Load(ctx, k.tenant, key)
		if errors.Is(err, store.ErrNotFound) {
			entry.Value = encodePart(0, 0, nil)
		} else if err != nil {
			return err
		}
		part, err := k.merge(entry.Value, unfiled, filing)
		if err != nil {
			return k.unreadable(key, err)
		}
		if part == nil {
			continue
		}
		if _, err := k.state.Swap(ctx, k.tenant, key, entry.Version, part, b.span.expiry(b.start)); err != nil {
			return err
		}
	}
	return nil
}

// merge takes from unfiled the rows that belong in a part, and returns the part with them
// added. That is nil if there are none, or if this filing has added them already.
func (k book) merge(part []byte, unfiled rows, filing int64) ([]byte, error) {
	d, e := newDecoder(part), make(encoder, 0, len(part))
	filed, before, size := d.number() >= filing, len(unfiled), 0
	d.rows(func(r row, t *tally) {
		if more := unfiled[r]; more != nil {
			t.add(more)
			delete(unfiled, r)
		}
		e.row(r, t)
		size++
	})
	if filed || d.err != nil {
		return nil, d.err
	}
	for r, t := range unfiled {
		if size >= k.partRows {
			break
		}
		e.row(r, t)
		size++
		delete(unfiled, r)
	}
	if len(unfiled) == before {
		return nil, nil
	}
	return encodePart(filing, size, e), nil
}

func encodePart(filing int64, size int, rows encoder) []byte {
	e := newEncoder()
	e.numbers(filing, int64(size))
	return append(*e, rows...)
}

// read visits a bucket's rows, some of them twice with tallies that add up. They hold
// all that the head does, and perhaps calls that were counted since it was read.
func (k book) read(ctx context.Context, h *head, b bucket, visit func(row, *tally)) error {
	parts, err := k.state.Scan(ctx, k.tenant, b.prefix(), store.Page{})
	if err != nil {
		return err
	}
	unfiled := h.recentIn(b)
	for _, part := range parts {
		d := newDecoder(part.Value)
		filed := d.number() > h.filings
		d.rows(func(r row, t *tally) {
			if visit(r, t); filed {
				delete(unfiled, r)
			}
		})
		if d.err != nil {
			return k.unreadable(part.Key, d.err)
		}
	}
	for r, t := range unfiled {
		visit(r, t)
	}
	return nil
}

// readPeriod is read, for all of a table's buckets in a rounded period.
func (k book) readPeriod(ctx context.Context, h *head, from table, p period, visit func(row, *tally)) error {
	for s, start := range p.cover() {
		if start.UnixMicro() > h.last || s.next(start).UnixMicro() <= h.first {
			continue
		}
		if err := k.read(ctx, h, bucket{from, s, start}, visit); err != nil {
			return err
		}
	}
	return nil
}
