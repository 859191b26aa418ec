package serve

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// awaitTurn returns once the tool's target has room for the call.
func (c *call) awaitTurn(ctx context.Context) *failure {
	gate := c.tool.Gate()
	if c.turn.At(gate) {
		return nil
	}
	if c.leaveTurn(); gate == nil {
		return nil
	}
	defer c.waitedSince(time.Now())
	turn := gate.NewHold(clientOf(c.view))
	if err := turn.Grow(ctx, 1); err != nil {
		target := c.compiled.Route.Target.Name
		f := throttled(fmt.Sprintf("waiting for target %q failed (%v)", target, err), "The service has too many calls under way", throttle.MaxWait)
		if ctx.Err() != nil {
			f.outcome = payloadlog.OutcomeCanceled
		} else {
			c.Telemetry.NoTurn(ctx, c.view.Caller.Tenant, target)
		}
		return f
	}
	c.turn = turn
	return nil
}

// awaitProcessor returns a turn at checking arguments, for a call in which that takes time.
// So a client's many such calls keep only a few goroutines busy, and others' calls still run.
func (c *call) awaitProcessor(ctx context.Context) (*throttle.Hold, *failure) {
	turn := c.Processors.NewHold(clientOf(c.view))
	err := turn.Grow(ctx, 1)
	if c.waited += turn.Waited(); err != nil {
		f := throttled(fmt.Sprintf("waiting to check the arguments failed (%v)", err), "The gateway is busy", throttle.MaxWait)
		f.unread = true
		return nil, unlessStopped(ctx, f)
	}
	return turn, nil
}

func (c *call) leaveTurn() {
	c.turn.Release()
	c.turn = nil
}

func clientOf(view *catalog.View) throttle.Client {
	return throttle.Client{Tenant: view.Caller.Tenant, Name: view.Caller.Client}
}
