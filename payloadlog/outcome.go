package payloadlog

import (
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// Outcomes returns every way in which a call can end.
func Outcomes() []Outcome {
	return []Outcome{
		OutcomeOK, OutcomeUnknownTool, OutcomeDenied, OutcomeQuarantined,
		OutcomeThrottled, OutcomeInvalid, OutcomeFailed, OutcomeCanceled,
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
