package serve

import (
	"errors"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/approvals"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const needsApprovalMessage = "This call needs approval by a person, and nothing was sent."

// unapproved is the failure of a call that its request does not let through.
func unapproved(r *approvals.Record) *failure {
	f := &failure{outcome: payloadlog.OutcomeDenied, ApprovalID: r.ID}
	switch r.Status {
	case approval.Pending:
		f.outcome, f.reason, f.Retryable = payloadlog.OutcomePending, waitsFor(r.Rules), true
		f.Message = needsApprovalMessage + " Tell the user that it waits. Once it is approved, call the tool again with exactly the same arguments, before " +
			r.ExpiresAt.Format(time.RFC3339) + ". Calling again sooner does no harm, and other arguments would need a new approval."
		if earlier := r.AlreadySent; earlier != nil {
			f.Note = "An identical call was already approved and sent, " + describeSending(earlier) + ". This is a new request, to do it once more."
		}
	case approval.Denied:
		f.Message = "A person has denied this call, and nothing was sent. Their reason: " + r.Decisions[len(r.Decisions)-1].Reason
	case approval.Sent:
		f.reason = "the approval was used by the call " + r.Sent.ExecutionID
		f.Message = "An approval is for one call, and an identical call has used it, " + describeSending(r.Sent) + ". This repeat was not sent."
	default: // It has expired or become void since it was read, so the next attempt asks anew.
		f.outcome, f.outdated, f.Retryable = payloadlog.OutcomeFailed, true, true
		f.reason, f.Message = "the approval was "+string(r.Status)+" before it could be used", "The approval ended before the call was sent."
	}
	return f
}

func waitsFor(rules []approval.Rule) string {
	return fmt.Sprintf("it waits for approval under the policies %q", policiesOf(rules))
}

func describeSending(s *approval.Sending) string {
	return fmt.Sprintf("at %s (execution ID %s, outcome %s)", s.Time.Format(time.RFC3339), s.ExecutionID, s.Outcome)
}

// decisions tells the call's record who has decided its request, and why.
func (c *call) decisions() string {
	if c.approval.request == nil {
		return ""
	}
	var notes []string
	for _, d := range c.approval.request.Decisions {
		note := "denied by " + d.Actor
		if d.Approved {
			note = "approved by " + d.Actor
		}
		if d.Reason != "" {
			note += " (" + c.Redact(d.Reason) + ")"
		}
		notes = append(notes, note)
	}
	return joinNotes(notes...)
}

// approvalFailure is the failure for an error of [approvals.Book].
func approvalFailure(err error) *failure {
	if full, ok := errors.AsType[*approvals.FullError](err); ok {
		return throttled(full.Error(), "This call needs approval, but too many requests already wait for one", time.Minute)
	}
	return &failure{
		outcome: payloadlog.OutcomeFailed, reason: "the approval could not be checked (" + err.Error() + ")",
		Message: "The call's approval could not be checked, and nothing was sent.", Retryable: true,
	}
}

func tooLargeToApprove(what string, limit int) *failure {
	return invalid(problem.List{{Message: fmt.Sprintf("the call needs approval, and an approver is shown at most %d KiB of its %s", limit>>10, what)}})
}

func approvalChanged() *failure {
	return &failure{
		outcome: payloadlog.OutcomeDenied, reason: "no approval covers the rest of the call, as the configuration changed while it waited for input",
		Message: "What needs approval has changed while the call waited for input, so it cannot go on. Make a new call.",
	}
}
