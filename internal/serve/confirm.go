package serve

import (
	"context"
	"reflect"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// negligibleWait is less time than any change to the configuration takes. A call that has
// waited for less than that is spared a round trip to the store.
const negligibleWait = 20 * time.Microsecond

// waitedSince ends a step that may wait: for a rate limiter, a turn, a credential, a
// session, the audit store or a host's addresses.
func (c *call) waitedSince(began time.Time) { c.waited += time.Since(began) }

// confirm makes the decision again, if the call has waited since it was made.
func (c *call) confirm(ctx context.Context) *failure {
	if c.waited <= negligibleWait {
		return nil
	}
	view, err := c.view.Current(ctx)
	if err != nil {
		return &failure{
			outcome: payloadlog.OutcomeFailed, reason: "the decision could not be confirmed (" + err.Error() + ")",
			Message: "The call could not be checked again after it had waited, and nothing was sent.", Retryable: true,
		}
	}
	if view == nil {
		return withdrawn("the caller's key or client")
	}
	previous := c.view
	c.view, c.waited = view, 0
	if view.SameAs(previous) {
		return nil
	}
	tool, decision := c.lookUpAgain()
	switch {
	case tool == nil || tool.ID() != c.tool.ID():
		return withdrawn("the tool")
	case tool != c.tool || !reflect.DeepEqual(view.Caller.Claims, previous.Caller.Claims): // A claim may fill a field.
		return outdated()
	}
	if decision != nil {
		return refusal(decision)
	}
	if !c.hasAllArguments() {
		return nil
	}
	if err := view.Admit(ctx, tool, c.validated); err != nil {
		return inadmissible(err)
	}
	if !c.approvalStands(ctx) {
		return outdated()
	}
	return nil
}

// lookUpAgain returns what the call is for in its present view, which may be nil, and the decision on that.
func (c *call) lookUpAgain() (_ *catalog.Tool, decision error) {
	if c.item != nil {
		r := c.resolve()
		return r.Tool, r.Decision
	}
	tool := c.view.Lookup(c.request.Tool)
	if tool != nil {
		decision = c.view.Decide(tool)
	}
	return tool, decision
}

func outdated() *failure {
	return &failure{
		outdated: true, outcome: payloadlog.OutcomeFailed, reason: "the tool kept changing while the call waited",
		Message: "The tool was changed while the call waited, and nothing was sent.", Retryable: true,
	}
}

func withdrawn(what string) *failure {
	return &failure{
		outcome: payloadlog.OutcomeDenied, reason: what + " was withdrawn while the call waited",
		Message: "Access was withdrawn while the call waited, and nothing was sent.",
	}
}
