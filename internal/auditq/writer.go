// Package auditq commits audit records in groups, and keeps those that it cannot
// commit until it can.
package auditq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// DefaultCapacity is how many records may wait for a retry, unless New is told otherwise.
	DefaultCapacity = 10_000
	// MaxBytes is how much text the records that wait for a retry may hold.
	MaxBytes = 64 << 20

	patience   = 3 * time.Second // how long an answer waits for its record
	minBackoff = 25 * time.Millisecond
	maxBackoff = 2 * time.Second

	// An Append is given up, to be tried again, after twice as long as the last one
	// took, within these bounds. So a connection that has gone silent is soon
	// left, and a store that is only slow gets the time that it needs.
	minTimeout = 5 * time.Second
	maxTimeout = 30 * time.Second
)

var (
	// ErrFull means that too many records are waiting for the store.
	ErrFull = errors.New("the audit store is not accepting records, and too many are waiting for it")
	// ErrClosed means that the writer has been closed.
	ErrClosed = errors.New("the audit writer is closed")

	errSlow = fmt.Errorf("no answer within %v", patience)
)

// A Writer writes audit records. It is safe for concurrent use.
type Writer struct {
	store    payloadlog.Store
	log      *slog.Logger
	capacity int

	wake    chan struct{} // there may be a group to commit
	closing chan struct{} // Close was called
	stopped chan struct{} // run has returned
	abort   context.CancelFunc
	close   sync.Once

	mu      sync.Mutex
	queue   queue
	failure error // why the store is thought to be down; nil while it is up
	closed  bool  // no more calls are admitted
	ended   bool  // nothing more will be taken from the queue
	lost    error // what Close returns
}

// New starts a writer, which Close stops. It admits calls while fewer than
// capacity records wait for a retry; zero or less means [DefaultCapacity]. A nil
// log is silent.
func New(store payloadlog.Store, log *slog.Logger, capacity int) *Writer {
	ctx, abort := context.WithCancel(context.Background())
	w := &Writer{
		store:    store,
		log:      cmp.Or(log, slog.New(slog.DiscardHandler)),
		capacity: cmp.Or(max(capacity, 0), DefaultCapacity),
		wake:     make(chan struct{}, 1),
		closing:  make(chan struct{}),
		stopped:  make(chan struct{}),
		abort:    abort,
	}
	go w.run(ctx)
	return w
}

// Admit returns [ErrFull] or [ErrClosed] if a new call must be refused. It
// reserves nothing, so the calls in progress can take the queue past its bounds.
func (w *Writer) Admit() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return ErrClosed
	case w.queue.overdueRecords >= w.capacity, w.queue.overdueBytes >= MaxBytes:
		return ErrFull
	}
	return nil
}

// Write returns once r is committed or, if the store fails or takes more than
// three seconds, once r is queued for a retry. Until the store recovers, further
// records are queued at once. Write keeps r's payloads, and never turns a record
// away: only [Writer.Admit] bounds the queue.
func (w *Writer) Write(r payloadlog.Record) {
	w.mu.Lock()
	if w.ended {
		w.mu.Unlock()
		w.writeLate(r)
		return
	}
	g := w.queue.add(r, w.failure != nil)
	first := len(g.records) == 1
	if first && !g.overdue {
		g.patience = time.AfterFunc(patience, func() { w.fail(errSlow) })
	}
	w.mu.Unlock()

	if first {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
	<-g.released
}

// writeLate gives the record of a call that outlasted Close its one chance.
func (w *Writer) writeLate(r payloadlog.Record) {
	if err := w.append(context.Background(), patience, []payloadlog.Record{r}); err != nil {
		w.log.Error("lost the audit record of a call that ended after shutdown",
			"tenant", r.Tenant, "executionId", r.ExecutionID, "error", err)
	}
}

// Close stops admitting calls and commits what is queued. If ctx ends first, the
// error says how many records were lost. Later calls return the same result.
func (w *Writer) Close(ctx context.Context) error {
	w.close.Do(func() {
		w.mu.Lock()
		w.closed = true
		w.mu.Unlock()
		close(w.closing)

		select {
		case <-w.stopped:
		case <-ctx.Done():
		}

		w.mu.Lock()
		defer w.mu.Unlock()
		w.ended = true
		w.abort()
		if n := w.queue.discard(); n > 0 {
			w.lost = fmt.Errorf("audit records lost at shutdown: %d: %w", n, errors.Join(ctx.Err(), w.failure))
		}
	})
	return w.lost
}

// run commits the oldest group again and again. Whatever is written during one
// Append forms the next group, so groups grow with the load and need no delay.
func (w *Writer) run(ctx context.Context) {
	defer close(w.stopped)
	closing := w.closing
	for backoff, timeout := minBackoff, minTimeout; ; {
		records, ended := w.next()
		if ended {
			return
		}
		if records == nil {
			select {
			case <-w.wake:
				// A goroutine that is woken runs next, ahead of the calls that are
				// about to write. Let them join the group; if there are none, this
				// takes no time.
				runtime.Gosched()
			case <-w.closing:
			}
			continue
		}

		began := time.Now()
		err := w.append(ctx, timeout, records)
		timeout = min(max(2*time.Since(began), minTimeout), maxTimeout)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			w.succeed()
			backoff = minBackoff
			continue
		}
		w.fail(err)
		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, maxBackoff)
		case <-closing: // time is short now
			closing, backoff = nil, minBackoff
		case <-ctx.Done():
		}
	}
}

func (w *Writer) next() (records []payloadlog.Record, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	records = w.queue.seal()
	if records == nil && w.closed {
		w.ended = true
	}
	return records, w.ended
}

func (w *Writer) append(ctx context.Context, timeout time.Duration, records []payloadlog.Record) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		// The store may be the host's, and the host cannot recover on our goroutine.
		if p := recover(); p != nil {
			err = fmt.Errorf("the audit store panicked: %v", p)
		}
	}()
	return w.store.Append(ctx, records)
}

func (w *Writer) succeed() {
	w.mu.Lock()
	recovered := w.failure != nil
	w.failure = nil
	w.queue.pop()
	w.mu.Unlock()
	if recovered {
		w.log.Info("the audit store is accepting records again")
	}
}

func (w *Writer) fail(err error) {
	w.mu.Lock()
	if len(w.queue.groups) == 0 { // a commit beat the timer
		w.mu.Unlock()
		return
	}
	first := w.failure == nil
	w.failure = err
	w.queue.releaseAll()
	w.mu.Unlock()
	if first {
		w.log.Error("cannot write audit records; keeping them in memory and retrying", "error", err)
	}
}
