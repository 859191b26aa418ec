package access

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// The default of [Approval.Expires], and the most that it may be.
const (
	DefaultApprovalExpiry = time.Hour
	MaxApprovalExpiry     = 30 * 24 * time.Hour
)

// An Approval makes calls wait until a person has approved them. With the zero
// value every call waits, any [Approver] may decide, and a request lasts an hour.
type Approval struct {
	// When is a condition like [Policy.When]. A call waits if it holds, and is
	// refused if it cannot be evaluated.
	When string `json:"when,omitempty"`
	// Groups: the approver needs any one of them.
	Groups []string `json:"groups,omitempty"`
	// Expires is how long a request has to be approved and then sent.
	Expires mapping.Duration `json:"expires,omitzero"`
}

// Lifetime returns Expires, or its default.
func (a Approval) Lifetime() time.Duration {
	return cmp.Or(time.Duration(a.Expires), DefaultApprovalExpiry)
}

func (a Approval) validate() error {
	var problems problem.List
	problems.Add("", Claims{Groups: a.Groups}.Validate())
	if lifetime := a.Lifetime(); lifetime < time.Second || lifetime > MaxApprovalExpiry {
		problems.Addf("expires", "must be from 1s to %s", mapping.Duration(MaxApprovalExpiry))
	}
	return problems.Err()
}

// ApprovalCondition returns the condition of the policy's approval rule, or "".
func (p Policy) ApprovalCondition() string {
	if p.Approval == nil {
		return ""
	}
	return p.Approval.When
}

// HasCondition reports whether the policy needs an [Engine].
func (p Policy) HasCondition() bool { return p.When != "" || p.ApprovalCondition() != "" }

// NeedsApproval reports whether a call that the policy admits must wait for a person.
// It returns a [*ConditionError] if that cannot be told, and the call must then be refused.
func (c *CompiledPolicy) NeedsApproval(ctx context.Context, call Call) (bool, error) {
	if c.approval == nil {
		return c.policy.Approval != nil, nil
	}
	holds, err := false, checkKnown(c.approval, call.Caller)
	if err == nil {
		holds, err = c.approval.Holds(ctx, call)
	}
	if err != nil {
		return false, &ConditionError{
			Policy: c.policy.Name, Message: "A policy cannot tell from these arguments whether the call needs approval, and nothing was sent.",
			Reason: c.approvalUnevaluated(err),
		}
	}
	return holds, nil
}

func (c *CompiledPolicy) approvalUnevaluated(why error) error {
	return fmt.Errorf("the approval condition of policy %q cannot be evaluated: %w", c.policy.Name, why)
}

// MayNeedApproval reports whether some call of the caller's may have to wait, whatever its arguments.
func (c *CompiledPolicy) MayNeedApproval(ctx context.Context, caller Caller, tool Tool) bool {
	if c.approval != nil && len(c.approval.Reads()) > 0 {
		return true
	}
	needs, err := c.NeedsApproval(ctx, Call{Caller: caller, Tool: tool})
	return needs || err != nil
}
