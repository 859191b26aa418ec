package serve

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// maxAttempts is how often a call is prepared, if its tool keeps changing while it waits.
const maxAttempts = 3

// Call runs one call for the caller of a view, and records it.
func (p *Pipeline) Call(ctx context.Context, view *catalog.View, request Request) (*Result, error) {
	if err := p.admit(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer p.inFlight.Done()

	c := p.newCall(view, request)
	answer, failed := c.run(ctx)
	if failed != nil && failed.outcome == payloadlog.OutcomeFailed && ctx.Err() != nil {
		failed.outcome = payloadlog.OutcomeCanceled
	}
	if failed = c.charge(failed); failed != nil && failed.pastAllowance {
		return c.endPastAllowance(ctx, failed), nil
	}
	result := c.result(answer, failed)
	record := c.record(result, failed)
	if failed == nil {
		record.ResultSize, record.Provenance = result.size(), c.recordedProvenance(answer.provenance)
	}
	p.Telemetry.Called(ctx, &record)
	c.write(record)
	c.unwrapForApp(result)
	c.keepOnly(result)

	switch {
	case failed == nil || !failed.hidden():
		return result, nil
	case c.relayed: // The protocol's error would say that call_tool itself does not exist.
		return c.errorResult(&failure{outcome: payloadlog.OutcomeUnknownTool, Message: unknownMessage + " Find one with " + discovery.SearchTools + "."}), nil
	}
	return nil, ErrUnknownTool
}

// run answers the call. A panic, as in a host's function, fails this call alone.
func (c *call) run(ctx context.Context) (a *answer, failed *failure) {
	defer func() {
		if r := recover(); r != nil {
			a, failed = nil, c.panicked(r)
		}
	}()
	if failed := c.checkAllowance(); failed != nil {
		return nil, failed
	}
	if failed := c.admitToMemory(ctx); failed != nil {
		return nil, failed
	}
	if failed := c.findLink(ctx); failed != nil {
		return nil, failed
	}
	if c.isMeta() {
		a, failed = c.runMeta(ctx)
	} else {
		a, failed = c.runTool(ctx)
	}
	if failed != nil {
		return nil, failed
	}
	return a, c.reserveForAnswer(ctx, a, 0)
}

// panicked logs what has been recovered, and returns the call's failure.
func (c *call) panicked(recovered any) *failure {
	failed := internalFailure(fmt.Errorf("panic: %v", recovered))
	if c.validated != nil {
		failed = c.unsure(failed)
	}
	c.Logger.Error("mcpgov: a call panicked", "executionId", c.ids.Execution, "panic", c.Redact(failed.reason), "stack", string(debug.Stack()))
	return failed
}

// runRound is all of a call that needs no input. If the tool changes while the call
// waits, the call is prepared again, and keeps its turn.
func (c *call) runRound(ctx context.Context) (a *answer, failed *failure) {
	defer c.release()
	for range maxAttempts {
		if a, failed = c.attempt(ctx); failed == nil || !failed.outdated {
			break
		}
	}
	return a, failed
}

func (c *call) attempt(ctx context.Context) (*answer, *failure) {
	c.interception, c.approval = nil, approvalStep{}
	defer c.endInterception()
	outcome := payloadlog.OutcomeFailed // It stays so after a panic.
	defer func() { c.settleApproval(ctx, outcome) }()
	var reply *source.Reply
	failed := c.prepare(ctx)
	if failed == nil {
		c.endChecking()
		reply, failed = c.execute(c.interception.sendingContext(ctx))
	}
	if failed == nil {
		outcome = payloadlog.OutcomeOK // The service has acted, whatever becomes of its reply.
	} else if failed.need != nil {
		outcome = failed.outcome
	}
	return c.finish(ctx, reply, failed)
}

// prepare decides the call, and builds its request. A call that is refused for what
// it asks, or waits for approval, counts against no rate limit. One that is throttled reaches
// no interceptor, unless it needs approval: that is for what the interceptors pass on.
func (c *call) prepare(ctx context.Context) *failure {
	if failed := c.decide(); failed != nil {
		return failed
	}
	if failed := c.reserveForTool(ctx); failed != nil {
		return failed
	}
	arguments, failed := c.withoutDigest()
	if failed != nil {
		return failed
	}
	if failed := c.accept(ctx, arguments); failed != nil {
		return failed
	}
	if c.dryRun { // What follows has effects.
		return nil
	}
	if failed := c.checkRound(ctx); failed != nil {
		return failed
	}
	if len(c.approval.rules) == 0 {
		if failed := c.count(ctx); failed != nil {
			return failed
		}
	}
	if failed := c.interceptArguments(ctx); failed != nil {
		return failed
	}
	if failed := c.checkApproval(ctx); failed != nil {
		return failed
	}
	return c.count(ctx)
}

// execute sends the request. The source asks [call.Ready] just before it does.
func (c *call) execute(ctx context.Context) (*source.Reply, *failure) {
	if failed := c.awaitTurn(ctx); failed != nil {
		return nil, failed
	}
	reply, failed := c.send(ctx)
	if failed != nil && c.mayRenewToken() {
		return c.sendWithNewToken(ctx)
	}
	if failed != nil && !c.renewed {
		failed = c.replaceUserToken(ctx, failed)
	}
	return reply, failed
}

// finish turns the reply, if the call has not failed, into what the caller may see.
func (c *call) finish(ctx context.Context, reply *source.Reply, failed *failure) (*answer, *failure) {
	var a *answer
	if failed != nil && failed.errorContent != nil {
		c.screen(ctx, failed.errorContent.Content)
	}
	if failed == nil {
		var err error
		a, err = c.translate(ctx, reply)
		failed = c.failureOf(err)
	}
	if failed == nil && c.interception != nil {
		if failed = c.reserveForAnswer(ctx, a, interceptCopies); failed != nil {
			a = nil
		}
	}
	if a, failed = c.interceptReply(a, failed); failed != nil {
		if failed.errorContent != nil {
			c.keepLinks(ctx, failed.errorContent.Content)
		}
		return nil, failed
	}
	if a.tooDeep() {
		return nil, c.failureOf(nestedTooDeep())
	}
	if failed := cmp.Or(c.fitOutputSchema(ctx, a), c.checkItemAnswer(a)); failed != nil {
		return nil, failed
	}
	c.keepLinks(ctx, c.blocksOf(a))
	return c.limit(ctx, a)
}
