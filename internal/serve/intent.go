package serve

import (
	"context"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// recordIntent is the last step before a call is sent, or a function is run. If it
// fails, the call must not be.
func (c *call) recordIntent(_ context.Context) *failure {
	if c.compiled.Hints.ReadOnly {
		return nil
	}
	if err := c.Audit.WriteIntent(c.intent()); err != nil {
		return &failure{
			outcome: payloadlog.OutcomeFailed, reason: "not sent, because its record could not be stored (" + err.Error() + ")",
			Message: "The call could not be recorded, and nothing was sent.", Retryable: true,
		}
	}
	return nil
}
