package serve

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxResultNullRounds is how often refused nulls are left out of a result. A check finds a thousand at most.
const maxResultNullRounds = 25

// heldToSchema reports whether the caller may hold the call's result against an output schema.
func (c *call) heldToSchema() bool { return !c.relayed && c.compiled != nil && c.compiled.OutputSchema }

// fitOutputSchema returns a failure unless an answer fits the schema that its tool is
// listed with. A strict client would throw the answer away, and tell the model nothing.
func (c *call) fitOutputSchema(ctx context.Context, a *answer) *failure {
	if !c.heldToSchema() {
		return nil
	}
	listed, err := c.compiled.ListedOutput()
	var faults problem.List
	mixed := a.mixed && a.ownContent
	a.mixed = false
	switch {
	case err != nil:
		return c.unsure(internalFailure(err))
	case a.onlyFile() && listed == nil: // Any schema calls for structured content, which must lose nothing.
		failed := c.reserveMore(ctx, 2*sizeOf(a.content))
		if failed == nil {
			a.setResults(a.content[0])
		}
		return failed
	case mixed && listed == nil:
		failed := c.reserveMore(ctx, 2*sizeOf(a.content))
		if failed == nil {
			a.setResults(encodeSparse(slices.DeleteFunc(slices.Clone(a.content), source.ForUserAlone)))
		}
		return failed
	case a.onlyFile():
		faults.Addf("results", "must be JSON, and is a file or text that cannot be decoded")
	case listed != nil && string(a.results()) != "null":
		report := listed.Validate(ctx, a.results())
		if len(report.Faults) == 0 {
			return nil
		}
		if failed := c.reserveMore(ctx, 2*int64(len(a.results()))); failed != nil {
			return failed
		}
		// Many APIs send null for a field that has no value, and describe it only as optional.
		results := a.results()
		for range maxResultNullRounds {
			fewer, nulls := report.WithoutNulls(results)
			if len(nulls) == 0 {
				break
			}
			if results, report = fewer, listed.Validate(ctx, fewer); len(report.Faults) == 0 {
				a.setResults(results)
			}
		}
		faults.Add("results", report.Faults.Err())
	}
	if len(faults) == 0 {
		return nil
	}
	for i, fault := range faults {
		faults[i].Path = c.Redact(fault.Path) // The keys of a map are the service's data.
	}
	f := &failure{
		outcome: payloadlog.OutcomeFailed, reason: "the result does not fit the output schema (" + strings.TrimSpace(faults[0].Path+" "+faults[0].Message) + ")",
		Message: "The result does not fit the output schema that the tool is listed with, and cannot be shown.", Faults: faults,
	}
	if c.sent && !c.compiled.Hints.ReadOnly {
		f.Note = "The write was done; only its result is withheld."
	}
	return f
}
