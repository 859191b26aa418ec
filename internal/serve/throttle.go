package serve

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// count charges the call to its rate limits.
func (c *call) count(ctx context.Context) *failure {
	quotas := c.view.Quotas(c.tool)
	if quotas == nil || c.counted {
		return nil
	}
	c.counted = true
	defer c.waitedSince(time.Now())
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

func throttled(reason, message string, wait time.Duration) *failure {
	return &failure{
		outcome: payloadlog.OutcomeThrottled, reason: reason, Message: message + ", and nothing was sent.",
		Retryable: true, RetryAfterSeconds: max(1, int(math.Ceil(wait.Seconds()))),
	}
}
