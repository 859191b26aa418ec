package front

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/front/session"
)

// A call with a session begins to look for a cancellation from other replicas once it has run
// for one or two watchTicks. Most have ended by then, and cost no query, goroutine or timer.
const watchTick = 500 * time.Millisecond

// errCancelled is the cause with which a call ends at its client's request.
var errCancelled = errors.New("the client has cancelled the request")

// A runningCall is a call that a client can cancel.
type runningCall struct {
	id      []byte
	owner   session.Owner
	session session.Session
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

// runningCalls are those of one handler.
type runningCalls struct {
	mu sync.Mutex
	// ticks has how many watchTicks each call has seen.
	ticks   map[*runningCall]int
	ticking bool
}

// begin makes c a call whose ctx ends when it is cancelled. It must be ended, and can then begin again.
func (all *runningCalls) begin(ctx context.Context, c *runningCall, id []byte, owner session.Owner, s session.Session) {
	*c = runningCall{id: id, owner: owner, session: s}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.ticks[c] = 0
	if s.ID != "" && !all.ticking {
		all.ticking = true
		time.AfterFunc(watchTick, all.tick)
	}
}

func (all *runningCalls) end(c *runningCall) {
	c.cancel(nil)
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.ticks, c)
}

// tick goes on for as long as a call with a session is not yet watched.
func (all *runningCalls) tick() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.ticking = false
	for c, seen := range all.ticks {
		all.ticks[c]++
		switch {
		case c.session.ID == "":
		case seen == 0:
			all.ticking = true
		case seen == 1:
			go watchForCancel(*c)
		}
	}
	if all.ticking {
		time.AfterFunc(watchTick, all.tick)
	}
}

func watchForCancel(c runningCall) {
	if c.session.AwaitCancel(c.ctx, c.id) {
		c.cancel(errCancelled)
	}
}

func (c *runningCall) cancelled() bool { return errors.Is(context.Cause(c.ctx), errCancelled) }

// cancel cancels the owner's request of an ID, on whichever replica its session runs it. With
// no session, the request must be here, and the only one of the owner's that has the ID.
func (all *runningCalls) cancel(ctx context.Context, id []byte, owner session.Owner, s session.Session) error {
	fingerprint := owner.Fingerprint()
	found := all.find(func(c *runningCall) bool {
		return c.session.ID == s.ID && bytes.Equal(c.id, id) && c.owner.Fingerprint() == fingerprint
	})
	switch {
	case len(found) == 1:
		found[0](errCancelled)
	case len(found) == 0 && s.ID != "":
		return s.Cancel(ctx, id)
	}
	return nil
}

// cancelSession cancels a session's calls on this replica.
func (all *runningCalls) cancelSession(s session.Session) {
	for _, cancel := range all.find(func(c *runningCall) bool { return c.session.ID == s.ID }) {
		cancel(errCancelled)
	}
}

// find returns the way to cancel each call that matches.
func (all *runningCalls) find(matches func(*runningCall) bool) (found []context.CancelCauseFunc) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for c := range all.ticks {
		if matches(c) {
			found = append(found, c.cancel)
		}
	}
	return found
}
