package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
)

// Intercepted is mcpgov.Call, which documents it.
type Intercepted struct {
	ExecutionID, CorrelationID string
	Caller                     access.Caller
	Tool                       access.Tool
	Arguments                  json.RawMessage
	Method, URI                string
}

// A chain is one run of the host's interceptors. They have a goroutine of their own,
// so that the pipeline can give up on them, and they share nothing with the call.
// The two alternate: the pipeline waits while the interceptors run, and the reverse.
type chain struct {
	// ctx is the interceptors'. It ends when they return, or are given up on.
	ctx  context.Context
	stop context.CancelCauseFunc
	// abandoned is closed once the pipeline waits no more.
	abandoned       chan struct{}
	proceeded, sent atomic.Bool
	// handoffs carries what the interceptors pass on, and what they return, in that order.
	handoffs chan handoff
	reply    chan Reply
}

// A handoff gives control from the interceptors back to the pipeline.
type handoff struct {
	// ctx is set if they have passed the call on, with these arguments.
	ctx       context.Context
	arguments json.RawMessage
	// Otherwise they have returned or failed. Stack is that of a panic.
	reply Reply
	err   error
	stack []byte
}

func (h handoff) passedOn() bool { return h.ctx != nil }

type chainKey struct{}

func startChain(ctx context.Context, intercept func(context.Context, Intercepted) (Reply, error), call Intercepted) *chain {
	ch := &chain{abandoned: make(chan struct{}), handoffs: make(chan handoff, 2), reply: make(chan Reply, 1)}
	ch.ctx, ch.stop = context.WithCancelCause(context.WithValue(ctx, chainKey{}, ch))
	go func() {
		last := handoff{err: errors.New("its goroutine exited")}
		defer func() {
			if r := recover(); r != nil {
				last = handoff{err: fmt.Errorf("panic: %v", r), stack: debug.Stack()}
			}
			ch.proceeded.Store(true) // It is too late for a goroutine that they have left behind.
			ch.handoffs <- last
			ch.stop(nil)
		}()
		reply, err := intercept(ch.ctx, call)
		last = handoff{reply: reply.clone(), err: err}
	}()
	return ch
}

// Proceed is the step after the last interceptor. It hands the call back to the pipeline.
func Proceed(ctx context.Context, arguments json.RawMessage) (Reply, error) {
	ch, ok := ctx.Value(chainKey{}).(*chain)
	if !ok {
		return Reply{}, errors.New("next needs a context that is derived from the interceptor's")
	}
	if ch.proceeded.Swap(true) {
		return Reply{}, errors.New("next can be called only once, and before the interceptor returns")
	}
	ch.handoffs <- handoff{ctx: ctx, arguments: bytes.Clone(arguments)}
	select {
	case reply := <-ch.reply:
		ch.sent.Store(reply.Sent)
		return reply, nil
	case <-ch.abandoned:
		return Reply{}, errors.New("the call has ended without the interceptor")
	}
}

// Sent reports whether [Proceed] has sent the call that ctx belongs to.
func Sent(ctx context.Context) bool {
	ch, ok := ctx.Value(chainKey{}).(*chain)
	return ok && ch.sent.Load()
}

// wait returns the interceptors' next handoff, which fails if it takes longer than the timeout.
func (ch *chain) wait(timeout time.Duration) handoff {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case t := <-ch.handoffs:
		return t
	case <-timer.C:
		err := fmt.Errorf("it took longer than %s: %w", timeout, context.DeadlineExceeded)
		ch.stop(err)
		return handoff{err: err}
	}
}

func (ch *chain) abandon() {
	ch.stop(nil)
	close(ch.abandoned)
}
