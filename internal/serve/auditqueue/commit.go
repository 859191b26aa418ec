package auditqueue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"reflect"
	"runtime"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

// A record is suspected of being at fault itself once it has failed this often
// alone, which takes three seconds, and the store says no this promptly. It then gets
// lastChances in a row, since a store that fails now and then may have hit it each time.
const (
	suspectFailures = 7
	promptRefusal   = 250 * time.Millisecond
	lastChances     = 3
)

// run commits the first group again and again. Whatever is written during one
// commit forms the next groups, so they grow with the load.
func (w *Writer) run(ctx context.Context) {
	defer close(w.stopped)
	closing := w.closing
	for backoff, timeout := minBackoff, minTimeout; ; {
		g, records, ended := w.next()
		if ended {
			return
		}
		if g == nil {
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
		err := w.commit(ctx, timeout, records)
		took := time.Since(began)
		if err != nil && g.failures >= suspectFailures && took < promptRefusal && w.commitSuspect(ctx, records[0]) {
			err = nil
		}
		timeout = min(max(2*took, minTimeout), maxTimeout)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, context.DeadlineExceeded) && took > promptRefusal && w.busy() {
			continue // If that lasts, the group becomes overdue.
		}
		w.finish(g, err)
		if err == nil {
			backoff = minBackoff
			if took > cheapCommit {
				w.gather(began.Add(gatherTime))
			}
			continue
		}
		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, maxBackoff)
		case <-closing: // time is short now
			closing, backoff = nil, minBackoff
		case <-ctx.Done():
		}
	}
}

// gather waits until the next group is as large as expected, or until a deadline. Much of
// what a commit costs is the same for one record as for many.
func (w *Writer) gather(deadline time.Time) {
	var timeout <-chan time.Time
	for w.expectsMore() && time.Now().Before(deadline) {
		if timeout == nil {
			timeout = time.After(time.Until(deadline))
		}
		select {
		case <-w.wake:
		case <-timeout:
		case <-w.closing:
			return
		}
	}
}

// expectedAfter returns how many records to gather next, given how many calls were waiting as a commit ended.
func expectedAfter(waiting, expected int) int {
	if waiting <= 1 {
		return waiting
	}
	return min(max(waiting, expected-1), gatherRecords)
}

func (w *Writer) expectsMore() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.expected > 1 && (len(w.queue) == 0 || w.queue[0].hasRoom() && len(w.queue[0].records) < w.expected)
}

func (w *Writer) next() (g *group, records []payloadlog.Record, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) > 0 {
		g = w.queue[0]
		g.sealed, records = true, g.records
	} else if w.closed {
		w.ended = true
	}
	return g, records, w.ended
}

func (w *Writer) commit(ctx context.Context, timeout time.Duration, records []payloadlog.Record) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		// The store may be the host's, and the host cannot recover on our goroutine.
		if p := recover(); p != nil {
			err = fmt.Errorf("the audit store panicked: %v", p)
		}
	}()
	if w.intents == nil || !slices.ContainsFunc(records, isIntent) {
		return w.store.Append(ctx, records)
	}
	if isReadyMade(w.store) {
		return w.intents.AppendIntents(ctx, records)
	}
	var intents, outcomes []payloadlog.Record
	for _, r := range records {
		if isIntent(r) {
			intents = append(intents, r)
		} else {
			outcomes = append(outcomes, r)
		}
	}
	if err := w.intents.AppendIntents(ctx, intents); err != nil || outcomes == nil {
		return err
	}
	return w.store.Append(ctx, outcomes)
}

// isReadyMade reports whether s is one of our back ends itself. A host's type may embed one
// and override only Append, which must then see every outcome. It has all the same methods.
func isReadyMade(s payloadlog.Store) bool {
	t := reflect.TypeOf(s)
	return t.Kind() == reflect.Pointer && path.Dir(t.Elem().PkgPath()) == reflect.TypeFor[store.Key]().PkgPath()
}

// commitSuspect tries r whole, then without its payloads, and then without any text that
// a person chose, and reports whether one was stored. A store that rejects a record for its
// content would otherwise have all calls refused for ever.
func (w *Writer) commitSuspect(ctx context.Context, r payloadlog.Record) bool {
	for range lastChances {
		if w.commit(ctx, patience, []payloadlog.Record{r}) == nil {
			return true
		}
	}
	withoutPayloads, bare := r, r
	withoutPayloads.Request, withoutPayloads.Response = nil, nil
	bare.Request, bare.Response, bare.CorrelationID, bare.Client, bare.Subject, bare.Tool = nil, nil, "", "", "", ""
	bare.KeyName, bare.Endpoint, bare.Claims, bare.Provenance = "", "", nil, payloadlog.Provenance{}
	bare.Reason = "the store refused the rest; see the log"
	for _, less := range [...]payloadlog.Record{withoutPayloads, bare} {
		if less != r && w.commit(ctx, patience, []payloadlog.Record{w.withSeal(less)}) == nil {
			w.logRecord(slog.LevelError, "mcpgov: the audit store accepted only part of a record", &r)
			return true
		}
	}
	return false
}

// finish notes how an attempt to commit g ended.
func (w *Writer) finish(g *group, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.ended:
	case err == nil:
		if w.failure != nil {
			w.log.Info("mcpgov: the audit store is accepting records again")
		}
		w.failure = nil
		w.expected = expectedAfter(w.queue.waiting(), w.expected)
		w.queue.remove(g)
		g.release(nil)
		w.onStored(len(g.records), g.bytes)
		for i := range g.records {
			if id := g.records[i].ExecutionID; w.afterStored[id] != nil && !isIntent(g.records[i]) {
				w.afterStored[id]()
				delete(w.afterStored, id)
			}
		}
	case len(g.records) > 0: // Otherwise it had only intents, whose calls have given up.
		if w.fail(err); len(g.records) > 0 {
			w.queue.retryLater(g)
		}
	}
}

// overdue fails the store if the writers of g are still waiting, unless it is busy
// with something that may soon end.
func (w *Writer) overdue(g *group) {
	busy := w.busy()
	w.mu.Lock()
	defer w.mu.Unlock()
	switch g.waited += patience; {
	case g.released == nil:
	case busy && g.waited < maxPatience:
		g.patience.Reset(patience)
	default:
		w.fail(fmt.Errorf("no answer within %v", g.waited))
	}
}

func (w *Writer) busy() bool {
	s, ok := w.store.(payloadlog.BusyStore)
	return ok && s.Busy()
}

// fail needs the lock.
func (w *Writer) fail(err error) {
	if w.failure == nil {
		w.log.Error("mcpgov: cannot write audit records; refusing calls and retrying", "error", err)
	}
	w.failure = err
	w.queue.release(err)
}
