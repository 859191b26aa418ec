package invoke

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/mcpgov/mcpgov/internal/mcpfront"
	"github.com/mcpgov/mcpgov/internal/throttle"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// count charges the call to its rate limits. It comes after the decision and
// validation, so that a call which is refused there spends nobody's allowance.
func (c *call) count(ctx context.Context) *failure {
	quotas := c.view.Quotas(c.tool)
	if quotas == nil {
		return nil
	}
	wait, err := c.Limiter.Take(ctx, quotas)
	if err != nil {
		return &failure{
			outcome: payloadlog.OutcomeFailed, reason: "the rate limiter failed (" + err.Error() + ")",
			Message: "The rate limit could not be checked, and nothing was sent.", Retryable: true,
		}
	}
	if wait != 0 {
		return throttled(fmt.Sprintf("a rate limit is used up, of %v", quotas), "A rate limit has been reached", wait)
	}
	return nil
}

// sendInTurn sends the call once its target has room for it.
func (c *call) sendInTurn(ctx context.Context, arguments json.RawMessage) (mcpfront.Result, *failure) {
	gate := c.tool.Gate()
	if err := gate.Enter(ctx); err != nil {
		reason := fmt.Sprintf("waiting for target %q failed (%v)", c.compiled.Route.Target.Name, err)
		f := throttled(reason, "The service has too many calls under way", throttle.MaxWait)
		if ctx.Err() != nil {
			f.outcome = payloadlog.OutcomeCanceled
		}
		return mcpfront.Result{}, f
	}
	defer gate.Leave()
	return c.send(ctx, arguments)
}

func throttled(reason, message string, wait time.Duration) *failure {
	return &failure{
		outcome: payloadlog.OutcomeThrottled, reason: reason, Message: message + ", and nothing was sent.",
		Retryable: true, RetryAfterSeconds: max(1, int(math.Ceil(wait.Seconds()))),
	}
}
