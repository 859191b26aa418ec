// Package auditqueue commits audit records in groups. It keeps those that it cannot
// commit until it can, and admits no calls meanwhile.
package auditqueue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/recordsize"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/memory"
)

const (
	patience = 3 * time.Second // how long a call waits for a commit
	// maxPatience is how long it waits while the store says that it is busy.
	maxPatience = 5 * patience

	// A commit may wait for more records until gatherTime after the last one began, unless
	// it has gatherRecords, or the last one was too cheap to be worth sharing.
	gatherTime    = 2 * time.Millisecond
	gatherRecords = 16
	cheapCommit   = 25 * time.Microsecond

	minBackoff = 25 * time.Millisecond
	maxBackoff = 2 * time.Second

	// A commit is given up, to be tried again, after twice as long as the last one
	// took, within these bounds. So a connection that has gone silent is soon
	// left, and a store that is only slow gets the time that it needs.
	minTimeout = 5 * time.Second
	maxTimeout = 30 * time.Second

	// closeTimeout is how long Close waits for a store that is failing.
	closeTimeout = 5 * time.Second
)

var (
	// ErrFailing means that the last attempt to store records failed.
	ErrFailing = errors.New("audit records cannot be stored")
	// ErrClosed means that the writer has been closed.
	ErrClosed = errors.New("the audit writer is closed")
)

// A Writer writes audit records. It is safe for concurrent use.
type Writer struct {
	store   payloadlog.Store
	intents payloadlog.IntentStore // nil if the store is not one
	log     *slog.Logger
	seal    func(payloadlog.Record) string // nil without a ledger

	wake    chan struct{} // there may be a group to commit
	closing chan struct{} // Close was called
	stopped chan struct{} // run has returned
	abort   context.CancelFunc
	close   sync.Once

	mu    sync.Mutex
	queue queue
	// expected is the most calls that were lately waiting at once. As many are likely to
	// write again soon, whereas a caller who is alone has nobody to wait for.
	expected int
	// afterStored holds what is to be done when a record has been, by its execution ID.
	afterStored map[string]func()
	onStored    func(records, bytes int)
	// failure is why the store is thought to be down, or nil while it is up. Only a
	// commit clears it, and there is always one to try: the record that failed, or
	// that of the call whose intent did.
	failure error
	closed  bool  // no more calls are admitted
	ended   bool  // nothing more will be taken from the queue
	lost    error // what Close returns
}

// New starts a writer, which Close stops.
func New(store payloadlog.Store, log *slog.Logger) *Writer {
	ctx, abort := context.WithCancel(context.Background())
	w := &Writer{
		store:       store,
		afterStored: map[string]func(){},
		onStored:    func(int, int) {},
		log:         log,
		wake:        make(chan struct{}, 1),
		closing:     make(chan struct{}),
		stopped:     make(chan struct{}),
		abort:       abort,
	}
	if w.intents, _ = store.(payloadlog.IntentStore); w.intents == nil {
		log.Warn("mcpgov: the audit store is not a payloadlog.IntentStore, so a call is recorded there only when it ends; " +
			"each call that is not read-only is logged before it is sent")
	}
	go w.run(ctx)
	return w
}

// SealWith has each record stored with the seal that f gives it. It must come before the first write.
func (w *Writer) SealWith(f func(payloadlog.Record) string) { w.seal = f }

func (w *Writer) withSeal(r payloadlog.Record) payloadlog.Record {
	if w.seal != nil {
		r.Seal = w.seal(r)
	}
	return r
}

// Admit returns [ErrFailing] or [ErrClosed] if a new call must be refused.
func (w *Writer) Admit() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return ErrClosed
	case w.failure != nil:
		return ErrFailing
	}
	return nil
}

// WriteIntent returns nil once the record of a call that is about to be sent, whose outcome
// is unknown, is committed, or logged if the store keeps no intents. After an error the call
// must not be sent. Either way, [Writer.Write] must follow.
func (w *Writer) WriteIntent(r payloadlog.Record) error {
	if w.intents != nil {
		return w.enqueue(w.withSeal(r))
	}
	w.mu.Lock()
	err := w.failure
	w.mu.Unlock()
	if err == nil {
		w.logRecord(slog.LevelInfo, "mcpgov: sending a call that is not yet recorded", &r)
	}
	return err
}

// Write returns once r is committed or, if the store fails or takes too long, once r
// is logged and queued for a retry, which it reports. It keeps r's payloads, and never
// turns a record away: [Writer.Admit] is what bounds the queue.
func (w *Writer) Write(r payloadlog.Record) (queued bool) {
	r = w.withSeal(r)
	switch err := w.enqueue(r); {
	case err == nil:
	case errors.Is(err, errEnded):
		// The call outlasted Close, and gets one chance.
		if err := w.commit(context.Background(), patience, []payloadlog.Record{r}); err != nil {
			w.logRecord(slog.LevelError, notStored, &r)
		}
	case !errors.Is(err, errGivenUp):
		// Logged now, since the process may be killed before the store is back.
		w.logRecord(slog.LevelWarn, "mcpgov: an audit record is waiting for the store", &r)
		return true
	}
	return false
}

// AfterStored calls f, which must be quick, once a record is out of the queue.
func (w *Writer) AfterStored(executionID string, f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, g := range w.queue {
		if slices.ContainsFunc(g.records, func(r payloadlog.Record) bool { return r.ExecutionID == executionID && !isIntent(r) }) {
			w.afterStored[executionID] = f
			return
		}
	}
	f()
}

// OnStored has f, which must be quick, told of each group of records that is committed.
func (w *Writer) OnStored(f func(records, bytes int)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onStored = f
}

const notStored = "mcpgov: an audit record could not be stored before shutdown"

var (
	errEnded   = errors.New("the gateway has shut down")
	errGivenUp = errors.New("the gateway shut down before the store answered")
)

// enqueue returns nil once r is committed. While the store is failing it returns
// at once, having queued r unless that is an intent.
func (w *Writer) enqueue(r payloadlog.Record) error {
	w.mu.Lock()
	err := w.failure
	if w.ended {
		err = errEnded
	}
	if w.ended || err != nil && isIntent(r) {
		w.mu.Unlock()
		return err
	}
	if s, ok := w.store.(*memory.Store); ok { // It can neither fail nor hang, so it needs no queue.
		defer w.mu.Unlock()
		defer w.onStored(1, recordsize.Of(&r))
		return s.Append(context.Background(), []payloadlog.Record{r})
	}
	g := w.queue.add(&r, err == nil, w.expected)
	first := len(g.records) == 1
	if first && err == nil {
		g.released, g.patience = make(chan struct{}), time.AfterFunc(patience, func() { w.overdue(g) })
	}
	released, wake := g.released, first || len(g.records) == w.expected
	w.mu.Unlock()

	if wake {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
	if err != nil {
		return err
	}
	<-released
	return g.err
}

// logRecord logs all of a record but its payloads.
func (w *Writer) logRecord(level slog.Level, message string, r *payloadlog.Record) {
	log := w.log
	if r.Sent != nil {
		log = log.With("sent", *r.Sent)
	}
	log.Log(context.Background(), level, message,
		"tenant", r.Tenant, "executionId", r.ExecutionID, "correlationId", r.CorrelationID, "began", r.Time,
		"client", r.Client, "keyId", r.KeyID, "subject", r.Subject,
		"tool", r.Tool, "toolId", r.ToolID, "publisherId", r.PublisherID,
		"outcome", r.Outcome, "reason", r.Reason, "status", r.Status, "duration", r.Duration, "revision", r.Revision)
}

// Close stops admitting calls and commits what is queued. If ctx ends first, or
// the store is still failing after five seconds, it logs the records that are
// left, and the error says how many. Later calls return the same result.
func (w *Writer) Close(ctx context.Context) error {
	w.close.Do(func() {
		w.mu.Lock()
		w.closed = true
		w.mu.Unlock()
		close(w.closing)
		w.drain(ctx)

		w.mu.Lock()
		defer w.mu.Unlock()
		w.ended = true
		w.abort()
		w.queue.release(errGivenUp)
		left := 0
		for _, g := range w.queue {
			for i := range g.records {
				w.logRecord(slog.LevelError, notStored, &g.records[i])
				left++
			}
		}
		if w.queue = nil; left > 0 {
			w.lost = fmt.Errorf("audit records that are in the log and not in the store: %d: %w", left, errors.Join(ctx.Err(), w.failure))
		}
	})
	return w.lost
}

// drain waits for the queue to empty, for as long as that is likely.
func (w *Writer) drain(ctx context.Context) {
	for failing := false; !failing; {
		select {
		case <-w.stopped:
			return
		case <-ctx.Done():
			return
		case <-time.After(closeTimeout):
			w.mu.Lock()
			failing = w.failure != nil
			w.mu.Unlock()
		}
	}
}
