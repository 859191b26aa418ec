package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// answerTimeout is how long a client may take to answer a question.
const answerTimeout = 10 * time.Minute

// A dialog is what passes between a source and the client while a call runs. The source
// uses it from any goroutine, so it works on a copy of the call.
type dialog struct {
	// call is as it was when the dialog began. It is only read, or copied.
	call  call
	clock downstream.Clock

	mu sync.Mutex
	// asked counts the questions, and open those that wait for an answer.
	asked, open int
	// lacking is what a question needed that could not be put.
	lacking source.Capabilities
	// stopped is why the call may not go on, or nil.
	stopped *failure
}

func (c *call) newDialog() *dialog { return &dialog{call: c.copied()} }

// copied returns a call that another goroutine can use.
func (c *call) copied() call {
	other := *c
	other.secrets = secrets{sourceArguments: c.sourceArguments}
	if c.item != nil {
		other.item = new(*c.item)
	}
	return other
}

// openDialog returns the call's, and begins one if the source was not given the call by [call.converse].
func (c *call) openDialog() *dialog {
	if c.dialog == nil {
		c.dialog = c.newDialog()
	}
	return c.dialog
}

func (c *call) Notify(event source.Event) { c.openDialog().Notify(event) }

func (c *call) Ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	return c.openDialog().Ask(ctx, q)
}

func (c *call) Client() source.Client {
	client := c.request.Client
	client.Can &= c.compiled.Route.Relayed
	return client
}

// dispatch gives the source its request, in the way that suits it and the client.
func (c *call) dispatch(ctx context.Context) (*source.Reply, error) {
	switch {
	case !c.compiled.Route.Source.Converses():
		return c.built.Send(ctx, c)
	case c.round != nil && c.round.Waiting != "":
		return c.resumeWaiting(ctx)
	case c.request.Ask == nil && c.request.TakesRounds && c.Client().Can&source.Answering != 0:
		return c.sendInBackground(ctx)
	}
	return c.converse(ctx)
}

// converse sends the request, with a dialog.
func (c *call) converse(ctx context.Context) (*source.Reply, error) {
	d := c.newDialog()
	c.dialog = d
	reply, err := c.built.Send(ctx, c)
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.stopped != nil: // Whatever the source has made of that.
		return nil, c.unsure(new(*d.stopped))
	case err != nil && d.lacking != 0:
		failed := c.failureOf(err)
		c.noteLack(failed, d.lacking)
		return nil, failed
	}
	return reply, err
}

// Ask implements [source.Dialog].
func (d *dialog) Ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	c, needs := d.call.copied(), q.Needs()
	if err := d.begin(needs, c.request.Ask != nil && c.Client().Can&^c.unshowable()&needs == needs); err != nil {
		return nil, err
	}
	defer d.end(ctx)
	answer, err := d.put(ctx, c.shownQuestion(q), answerTimeout)
	if stopped, ok := errors.AsType[*failure](err); ok && ctx.Err() == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.stopped = new(*stopped)
	}
	return answer, err
}

// begin refuses a question, or else stops the clock and gives up the call's turn.
func (d *dialog) begin(needs source.Capabilities, possible bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.stopped != nil:
		return new(*d.stopped)
	case needs == 0:
		return &source.RPCError{Code: codeNoMethod, Message: "the request is malformed, or of a kind that is not relayed"}
	case !possible:
		d.lacking |= needs
		return &source.RPCError{Code: codeNoMethod, Message: "the client cannot be asked for " + nameOfCapabilities(needs)}
	case d.asked == maxRounds:
		return &source.RPCError{Code: codeNoMethod, Message: fmt.Sprintf("a call may ask its client %d times at most", maxRounds)}
	}
	d.asked, d.open = d.asked+1, d.open+1
	d.clock.Pause()
	d.call.turn.Release()
	return nil
}

// end undoes begin. The service has the call already, so that goes on even if it gets no turn.
func (d *dialog) end(ctx context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open--; d.open == 0 && d.call.turn != nil && d.stopped == nil {
		_ = d.call.turn.Grow(ctx, 1)
	}
	d.clock.Resume()
}

// put asks the client, and returns the answer if the caller may still make the call. The
// wait ends as soon as it may not. The error is the client's refusal, or a [*failure].
func (d *dialog) put(ctx context.Context, q source.Question, timeout time.Duration) (json.RawMessage, error) {
	waiting, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() { stop(d.watch(waiting, timeout)) })

	answer, err := d.call.request.Ask(waiting, q)
	if ended, ok := errors.AsType[*failure](context.Cause(waiting)); ok {
		return nil, ended
	}
	if refused, ok := errors.AsType[*source.RPCError](err); ok {
		return nil, refused
	}
	if err == nil && !isObject(answer) {
		err = errors.New("its answer is no JSON object")
	}
	if err != nil {
		return nil, unanswered("asking the client failed (" + err.Error() + ")")
	}
	if _, failed := d.decideAgain(ctx); failed != nil {
		return nil, failed
	}
	return answer, nil
}

// watch returns why a wait for an answer must end, once it must.
func (d *dialog) watch(ctx context.Context, timeout time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for view := d.call.view; ; {
		switch err := view.Wait(limited); {
		case ctx.Err() != nil:
			return ctx.Err()
		case limited.Err() != nil:
			return unanswered(fmt.Sprintf("the client did not answer within %s", timeout))
		case err != nil:
			return unanswered("the gateway closed before the client answered")
		}
		var failed *failure
		if view, failed = d.decideAgain(ctx); failed != nil {
			return failed
		}
	}
}

// decideAgain returns the caller's current view, if that still allows the call.
func (d *dialog) decideAgain(ctx context.Context) (*catalog.View, *failure) {
	c := d.call.copied()
	view, err := c.view.Current(ctx)
	if err != nil {
		return nil, unanswered("the decision could not be confirmed (" + err.Error() + ")")
	}
	gone := &failure{outcome: payloadlog.OutcomeDenied, reason: "access was withdrawn while the call waited for input", Message: "Access was withdrawn while the call waited for input."}
	if view == nil {
		return nil, gone
	}
	if view.SameAs(c.view) {
		return view, nil
	}
	c.view = view
	switch failed := c.decideOnceMore(ctx); {
	case failed != nil && !failed.hidden():
		return nil, failed
	case failed != nil, c.tool.ID() != d.call.tool.ID():
		return nil, gone
	}
	return view, nil
}

// decideOnceMore is the part of [call.prepare] that the configuration alone can change.
func (c *call) decideOnceMore(ctx context.Context) *failure {
	if failed := c.decide(); failed != nil || !c.hasAllArguments() {
		return failed
	}
	if err := c.view.Admit(ctx, c.tool, c.validated); err != nil {
		return inadmissible(err)
	}
	if !c.approvalStands(ctx) {
		return approvalChanged()
	}
	return nil
}

func unanswered(reason string) *failure {
	return &failure{outcome: payloadlog.OutcomeFailed, reason: reason, Message: "The call needed input from the client, and ended without it.", Retryable: true}
}
