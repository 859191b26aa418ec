package serve

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// largeCall is the size, in bytes, above which it is costly to validate or redact a call.
const largeCall = 16 << 10

// smallMistake is the most bytes, of a call and of why it is refused, that get a discount.
const smallMistake = 300

const pastAllowanceReason = "the caller has used up its allowance for refused calls and searches"

// caller returns whose allowance the call spends.
func (c *call) caller() throttle.Caller {
	caller := &c.view.Caller
	return throttle.Caller{Tenant: caller.Tenant, Client: caller.Client, KeyID: caller.KeyID, Subject: caller.Subject}
}

func (c *call) size() int { return len(c.request.Tool) + len(c.request.Arguments) }

// isLookup reports whether the call is one of search_tools, describe_tools or read_result,
// which spend the allowance before they run, whatever comes of them.
func (c *call) isLookup() bool {
	return !c.relayed && c.request.Tool != discovery.CallTool && c.isMeta()
}

// checkAllowance refuses costly work to a caller that is past its allowance. A small
// call of a tool is never refused here, since it may be valid and is cheap to check.
func (c *call) checkAllowance() *failure {
	var wait time.Duration
	if c.size() > largeCall {
		wait = c.allowances.BytesWait(c.caller())
	}
	if wait == 0 && c.isLookup() {
		wait = c.allowances.SpendCall(c.caller(), c.view.RateLimit())
	}
	if wait == 0 {
		return nil
	}
	var decision *failure
	if !c.isMeta() {
		decision = c.decide() // The answer must suit the tool's output schema.
	}
	return c.pastAllowance(decision, wait)
}

// pastAllowance is the failure that takes the place of own, which is nil if the call has
// not been refused for anything else. It is the same for a hidden tool as for none.
func (c *call) pastAllowance(own *failure, wait time.Duration) *failure {
	f := throttled(pastAllowanceReason, "Too many calls have been refused or were searches", wait)
	f.pastAllowance = true
	if own != nil {
		f.reason += fmt.Sprintf("; otherwise the outcome would be %s", own.outcome)
		if own.hidden() {
			c.compiled = nil
		}
	}
	return f
}

// refused reports whether the call has failed before its source was given anything.
func (c *call) refused(failed *failure) bool { return failed != nil && c.sending.IsZero() }

// charge brings the caller's allowance up to date with a call that has ended, and
// returns the failure that the caller is told of.
func (c *call) charge(failed *failure) *failure {
	switch {
	case !c.refused(failed):
		if !c.isLookup() {
			c.allowances.EarnCalls(c.caller())
		}
		return failed
	case failed.pastAllowance:
		return failed
	case c.size() > largeCall && !failed.unread: // One that is unread has cost no work.
		c.allowances.SpendBytes(c.caller(), c.size())
	}
	if c.isLookup() {
		return failed
	}
	wait := c.allowances.SpendCall(c.caller(), c.view.RateLimit())
	if wait == 0 {
		c.discount(failed)
		return failed
	}
	if c.approval.opened { // It must have a record of its own, and the cap on requests bounds those.
		return failed
	}
	switch failed.outcome {
	case payloadlog.OutcomeInvalid, payloadlog.OutcomeUnknownTool, payloadlog.OutcomeDenied, payloadlog.OutcomeQuarantined:
		return c.pastAllowance(failed, wait)
	default: // Waiting for the allowance would not mend it, so the caller is told what would.
		failed.pastAllowance = true
	}
	return failed
}

// discount lets a client that has no rate limit make more mistakes, if they are small. It
// goes by what the caller knows, or the allowance would tell a hidden tool from none.
func (c *call) discount(failed *failure) {
	size := c.size() + len(c.ids.Caller)
	if !failed.hidden() {
		size += len(failed.Message) + len(failed.reason)
	}
	if size <= smallMistake && c.view.RateLimit().IsZero() {
		c.allowances.Discount(c.caller())
	}
}

// endPastAllowance records a call whose caller is past its allowance, which may take
// some seconds, and returns its result.
func (c *call) endPastAllowance(ctx context.Context, failed *failure) *Result {
	record, began := c.briefRecord(failed), time.Now()
	c.ids.Execution = c.allowances.Record(c.caller(), c.ids.Execution, func(calls int) {
		if calls > 1 {
			record.Calls = calls
			record.Reason = fmt.Sprintf("this record stands for %d refused calls of the caller; for the first, %s", calls, record.Reason)
		}
		c.Audit.Write(record)
	})
	record.ExecutionID = c.ids.Execution
	c.Telemetry.Called(ctx, &record)
	if failed.RetryAfterSeconds > 0 {
		failed.RetryAfterSeconds = max(1, failed.RetryAfterSeconds-int(time.Since(began).Seconds()))
	}
	return c.errorResult(failed)
}
