package serve

import (
	"context"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// These notes in a record's reason are read back by [Recall].
const (
	completionNote = "a completion"
	linkNote       = "a read of a link in the result of "
	replacedNote   = "an interceptor replaced the arguments"
)

// Recalled is what a record's outcome and reason say of how its call went through the pipeline.
type Recalled struct {
	// Accepted reports that it was decided, validated and admitted, whatever happened then.
	Accepted bool
	// Held reports that it needed approval, and NotHeld that it is known not to have.
	Held, NotHeld bool
	// Indirect reports a completion or the read of a link, which is not held to a schema or to conditions.
	Indirect bool
	// Replaced reports that the recorded arguments are an interceptor's.
	Replaced bool
	// LackedDigest reports that it was refused only as its model had not read the schema.
	LackedDigest bool
}

// Recall reads a record.
func Recall(r *payloadlog.Record) Recalled {
	c := Recalled{
		Held:     r.ApprovalID != "",
		Indirect: r.Kind != "" && (strings.Contains(r.Reason, completionNote) || strings.Contains(r.Reason, linkNote)),
		Replaced: strings.Contains(r.Reason, replacedNote),
	}
	switch r.Outcome {
	case payloadlog.OutcomeInvalid:
		c.LackedDigest = strings.HasPrefix(r.Reason, discovery.DigestArgument+" ")
	case payloadlog.OutcomeDenied, payloadlog.OutcomeUnknownTool, payloadlog.OutcomeQuarantined:
		c.Accepted = c.Held || r.Sent != nil && *r.Sent
	case payloadlog.OutcomeThrottled: // One that has no tool was turned away unread.
		c.Accepted = r.ToolID != "" && !strings.Contains(r.Reason, pastAllowanceReason)
	case payloadlog.OutcomeBlocked:
		c.Accepted = true
	default:
		c.Accepted, c.NotHeld = true, !c.Held
	}
	return c
}

// Prepare is [Pipeline.DryRun] without the request, and with a Reason that is not redacted.
// Of the pipeline, it needs only Processors.
func (p *Pipeline) Prepare(ctx context.Context, view *catalog.View, request Request) DryRun {
	c := p.newCall(view, request)
	c.dryRun = true
	if failed := c.prepare(ctx); failed != nil {
		return DryRun{Outcome: failed.outcome, Faults: failed.Faults, Reason: failed.reason}
	}
	return DryRun{Outcome: payloadlog.OutcomeOK, Approval: c.approval.rules}
}
