package downstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Clock times a call whose service can report progress and ask for input. It is safe
// for concurrent use, and does nothing until [Sender.Converse] starts it.
type Clock struct {
	mu      sync.Mutex
	timer   *time.Timer
	timeout time.Duration
	// end is as far as renewals can go.
	end time.Time
	// pauses counts those under way, of which the first began at pausedAt.
	pauses   int
	pausedAt time.Time
}

// overdue is the cause of a call's end when its time is up. It holds a clause for the caller.
type overdue string

func (overdue) Error() string        { return context.DeadlineExceeded.Error() }
func (overdue) Is(target error) bool { return target == context.DeadlineExceeded }

// Converse is [Sender.Connect] with a timeout that the clock can renew and pause.
func (s *Sender) Converse(ctx context.Context, clock *Clock, r *source.Route, credential Credential, ids correlation.IDs, use func(context.Context, source.Doer) error) error {
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer clock.start(r, cancel).Stop()
	server := &mcpServer{s, r, credential, ids}
	err := use(limited, server.send)
	if late, ok := errors.AsType[overdue](context.Cause(limited)); ok && err != nil && !errors.Is(err, late) {
		err = fmt.Errorf("%w (%w)", late, err)
	}
	return explained(ctx, r, err)
}

func (k *Clock) start(r *source.Route, cancel context.CancelCauseFunc) *time.Timer {
	k.mu.Lock()
	defer k.mu.Unlock()
	timeout := r.Timeout()
	longest := max(timeout, cmp.Or(time.Duration(r.Target.MaxTimeout), mapping.DefaultMaxTimeout))
	k.timeout, k.end = timeout, time.Now().Add(longest)
	k.timer = time.AfterFunc(timeout, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if longest > timeout && !time.Now().Before(k.end) {
			cancel(overdue(fmt.Sprintf("the service did not finish within %s, which is as long as progress keeps a call alive", longest)))
		} else {
			cancel(overdue(tooSlow(timeout)))
		}
	})
	return k.timer
}

func tooSlow(timeout time.Duration) string {
	return fmt.Sprintf("the service did not finish answering within %s", timeout)
}

// Renew starts the timeout again, as far as the target's maximum allows.
func (k *Clock) Renew() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renew()
}

func (k *Clock) renew() {
	if k.timer != nil && k.pauses == 0 {
		k.timer.Reset(min(k.timeout, time.Until(k.end)))
	}
}

// Pause stops the clock until each Pause has had its Resume.
func (k *Clock) Pause() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pauses++; k.pauses == 1 && k.timer != nil {
		k.timer.Stop()
		k.pausedAt = time.Now()
	}
}

// Resume ends a pause, and renews the timeout.
func (k *Clock) Resume() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pauses--; k.pauses == 0 && !k.pausedAt.IsZero() {
		k.end = k.end.Add(time.Since(k.pausedAt))
	}
	k.renew()
}
