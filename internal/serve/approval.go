package serve

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/serve/approvals"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// An approver is shown all of a call, so its arguments and its request's body have a limit, in bytes.
	maxApprovedArguments = 64 << 10
	maxApprovedBody      = 256 << 10

	// notifyTimeout bounds telling the host of a request, and settleTimeout telling the store of a call's end.
	notifyTimeout = 30 * time.Second
	settleTimeout = 10 * time.Second
)

// An approvalStep is how far one attempt at a call has come with approval.
type approvalStep struct {
	// rules are those that make it wait, and basis the configuration that it is approved under.
	rules []approval.Rule
	basis string
	// request is nil until the store has been asked. opened reports that this call made it.
	request *approvals.Record
	opened  bool
	// tried reports that the call may have taken the approval, and taken that it has.
	tried, taken bool
	// earlier is the execution ID of the round that took it, if this one follows that.
	earlier string
}

// A usedApproval covers the later rounds of the call that it was given for.
type usedApproval struct {
	ID, ExecutionID, Basis, Values string
	Decisions                      []approval.Decision
}

// usedApproval returns the one that the round was sent with, or nil.
func (c *call) usedApproval() *usedApproval {
	a := &c.approval
	if !a.taken {
		return nil
	}
	return &usedApproval{a.request.ID, cmp.Or(a.earlier, c.ids.Execution), a.request.Basis, a.request.Values, a.request.Decisions}
}

// keepApproval lets a later round go on under the approval of the first, if it would send the same.
func (c *call) keepApproval(draft approvals.Record) *failure {
	used := c.round.Approval
	if used == nil || used.Basis != draft.Basis || used.Values != draft.Values {
		return approvalChanged()
	}
	draft.ID, draft.Decisions = used.ID, used.Decisions
	a := &c.approval
	a.request, a.basis, a.earlier, a.taken = &draft, used.Basis, used.ExecutionID, true
	return nil
}

// checkApproval stops a call that needs approval and does not have it. It does not use the approval up.
func (c *call) checkApproval(ctx context.Context) *failure {
	if len(c.approval.rules) == 0 {
		return nil
	}
	defer c.waitedSince(time.Now())
	asking, failed := c.draftRequest(ctx)
	if failed != nil {
		return failed
	}
	if c.continues() {
		return c.keepApproval(asking.Draft)
	}
	r, opened, err := c.view.Approvals(c.State).Ask(ctx, asking)
	if err != nil {
		return approvalFailure(err)
	}
	c.approval.request, c.approval.opened, c.approval.basis = r, opened, r.Basis
	if opened {
		c.notifyOfRequest(ctx, r.Request)
	}
	if r.Status == approval.Approved {
		return nil
	}
	return unapproved(r)
}

// draftRequest returns the call as an approver would see it. It builds the call anew from
// canonical arguments, so that what is sent is what was shown, however a repeat spells them.
func (c *call) draftRequest(ctx context.Context) (approvals.Call, *failure) {
	if c.State == nil {
		return approvals.Call{}, internalFailure(errors.New("the call needs approval, and the store does not implement store.State"))
	}
	arguments, err := canonical(c.validated)
	if err != nil {
		return approvals.Call{}, invalid(problem.List{{Message: "cannot be shown to an approver: they repeat a name, or hold text that is not Unicode"}})
	}
	if len(arguments) > maxApprovedArguments {
		return approvals.Call{}, tooLargeToApprove("arguments", maxApprovedArguments)
	}
	droppedNulls := c.droppedNulls
	failed := c.accept(ctx, arguments)
	c.droppedNulls = droppedNulls
	var shown DryRun
	if failed == nil {
		failed = c.showIfSendable(ctx, &shown)
	}
	if failed != nil {
		return approvals.Call{}, failed
	}
	if shown.Request != nil && len(shown.Request.Body) > maxApprovedBody {
		return approvals.Call{}, tooLargeToApprove("request", maxApprovedBody)
	}
	sent, err := canonical(c.sourceArguments)
	if err != nil {
		return approvals.Call{}, internalFailure(err)
	}
	caller := c.view.Caller
	who := digestOf(c.view.ClientID(), c.view.Identity())
	return approvals.Call{
		Caller: who, Digest: digestOf(who, c.tool.ID(), string(arguments)), Began: c.began,
		Draft: approvals.Record{
			ClientID: c.view.ClientID(), Revision: c.view.Revision(),
			Basis: c.view.ApprovalBasis(c.tool), Values: digestOf(append(policiesOf(c.approval.rules), string(sent))...),
			Request: approval.Request{
				Tenant: caller.Tenant, ExecutionID: c.ids.Execution,
				Client: caller.Client, KeyID: caller.KeyID, KeyName: c.view.KeyName(), Subject: caller.Subject,
				Tool: c.tool.RegisteredName(), ToolID: c.tool.ID(), Publisher: c.tool.Facts().Publisher,
				Arguments: c.fieldRedactor().Redact(arguments), HTTP: (*approval.HTTPRequest)(shown.Request), Rules: c.approval.rules,
			},
		},
	}, nil
}

// canonical returns arguments with their names in order, no spaces and the fewest escapes. Numbers keep their digits.
func canonical(arguments json.RawMessage) (json.RawMessage, error) {
	value := jsontext.Value(asObject(arguments))
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return json.RawMessage(value), err
}

func digestOf(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:])
}

func policiesOf(rules []approval.Rule) (names []string) {
	for _, rule := range rules {
		names = append(names, rule.Policy)
	}
	return names
}

// notifyOfRequest tells the host on a goroutine that [Pipeline.Close] waits for.
func (c *call) notifyOfRequest(ctx context.Context, r approval.Request) {
	p := c.Pipeline
	if p.NotifyApproval == nil {
		return
	}
	r.Arguments, r.Rules = bytes.Clone(r.Arguments), slices.Clone(r.Rules)
	p.inFlight.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyTimeout)
		defer cancel()
		defer func() {
			if recovered := recover(); recovered != nil {
				p.Logger.Error("mcpgov: NotifyApproval panicked", "approvalId", r.ID, "panic", recovered)
			}
		}()
		p.NotifyApproval(ctx, r)
	})
}

// approvalStands reports whether the view asks of the call what was asked when it was prepared.
func (c *call) approvalStands(ctx context.Context) bool {
	rules, err := c.view.ApprovalRules(ctx, c.tool, c.validated)
	return err == nil && slices.Equal(policiesOf(rules), policiesOf(c.approval.rules)) &&
		(len(rules) == 0 || c.view.ApprovalBasis(c.tool) == c.approval.basis)
}

// takeApproval uses the approval up, once for a call. Of all the calls that try, one succeeds.
func (c *call) takeApproval(ctx context.Context) *failure {
	a := &c.approval
	if a.request == nil || a.taken {
		return nil
	}
	timeout := mapping.DefaultTimeout
	if route := c.compiled.Route; route.Target != nil {
		timeout = route.Timeout()
	}
	a.tried = true
	r, err := c.view.Approvals(c.State).Use(ctx, a.request.ID, c.ids.Execution, timeout+settleTimeout)
	if err != nil {
		return approvalFailure(err)
	}
	if a.taken = r.IsUsedBy(c.ids.Execution); !a.taken {
		a.tried = false
		return unapproved(r)
	}
	return nil
}

// settleApproval ends an attempt that may have taken the approval. If nothing was sent, it gives it back.
func (c *call) settleApproval(ctx context.Context, outcome payloadlog.Outcome) {
	if a := &c.approval; !a.tried && (a.earlier == "" || !c.sent) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	id := c.approval.request.ID
	if err := c.view.Approvals(c.State).Settle(ctx, id, cmp.Or(c.approval.earlier, c.ids.Execution), c.sent, outcome); err != nil {
		c.Logger.Warn("mcpgov: the end of an approved call could not be stored, so its approval stays used", "approvalId", id, "sent", c.sent, "error", err)
	}
}

// id returns that of the call's request, or "".
func (a *approvalStep) id() string {
	if a.request == nil {
		return ""
	}
	return a.request.ID
}
