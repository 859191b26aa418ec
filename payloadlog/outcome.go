package payloadlog

import (
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// An Outcome is how a call ended.
type Outcome string

// The ways in which a call can end.
const (
	OutcomeOK          Outcome = "ok"
	OutcomeUnknownTool Outcome = "unknown-tool" // no tool has that name
	OutcomeDenied      Outcome = "denied"       // the caller may not use the tool
	OutcomeQuarantined Outcome = "quarantined"  // Security has set the tool offline
	OutcomeThrottled   Outcome = "throttled"    // a rate limit or the target's cap was reached, and nothing was sent
	OutcomeInvalid     Outcome = "invalid"      // the arguments were rejected and nothing was sent
	OutcomeBlocked     Outcome = "blocked"      // an interceptor refused the call or its result; see Record.Sent
	OutcomePending     Outcome = "pending"      // the call waits for a person's approval, and nothing was sent
	OutcomeFailed      Outcome = "failed"       // the downstream failed, or could not be reached
	OutcomeCanceled    Outcome = "canceled"     // the caller hung up
	OutcomeUnknown     Outcome = "unknown"      // the call may have been sent: it is under way, or the gateway stopped before its end

	// OutcomeInputRequired ends one round of a call: it was sent, and the service has asked the client for input.
	OutcomeInputRequired Outcome = "input-required"
)

// Outcomes returns every way in which a call can end.
func Outcomes() []Outcome {
	return []Outcome{
		OutcomeOK, OutcomeUnknownTool, OutcomeDenied, OutcomeQuarantined,
		OutcomeThrottled, OutcomeInvalid, OutcomeBlocked, OutcomePending, OutcomeFailed, OutcomeCanceled, OutcomeUnknown,
		OutcomeInputRequired,
	}
}

// Validate returns a [problem.List] unless o is one of the outcomes, or is
// empty, which in a [Query] matches them all.
func (o Outcome) Validate() error {
	outcomes := Outcomes()
	var problems problem.List
	if o != "" && !slices.Contains(outcomes, o) {
		problems.Addf("", "%q is not an outcome; use one of %v", o, outcomes)
	}
	return problems.Err()
}
