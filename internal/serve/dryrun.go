package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A DryRun is what a call would come to, up to the moment of sending.
type DryRun struct {
	Outcome payloadlog.Outcome
	Stop    *catalog.Stop
	Faults  problem.List
	// Message is what the caller would be told, and Reason what the record would say.
	Message, Reason string
	// Request is for a target, and Arguments for a function.
	Request   *ShownRequest
	Arguments json.RawMessage
	// Approval are the rules that would make the call wait.
	Approval []approval.Rule
}

// DryRun prepares a call, and shows its request in place of sending it. Stop is
// the decision against its tool, if there is one.
func (p *Pipeline) DryRun(ctx context.Context, view *catalog.View, stop *catalog.Stop, request Request) DryRun {
	c := p.newCall(view, request)
	c.dryRun = true
	r := DryRun{Outcome: payloadlog.OutcomeOK, Stop: stop}
	failed := c.prepare(ctx)
	if failed == nil && len(c.approval.rules) > 0 {
		_, failed = c.draftRequest(ctx)
	}
	if failed == nil {
		failed = c.showIfSendable(ctx, &r)
	}
	if failed == nil {
		if r.Approval = c.approval.rules; r.Approval != nil {
			r.Outcome, r.Message, r.Reason = payloadlog.OutcomePending, needsApprovalMessage, waitsFor(r.Approval)
		}
		return r
	}
	r.Outcome, r.Faults, r.Message, r.Reason = failed.outcome, failed.Faults, failed.Message, c.Redact(failed.reason)
	if failed.hidden() {
		r.Message = ErrUnknownTool.Error()
	}
	if r.Stop == nil && failed.outcome == payloadlog.OutcomeDenied {
		r.Stop = &catalog.Stop{Rule: catalog.RuleCondition, Reason: r.Reason}
	}
	if r.Stop == nil && failed.outcome == payloadlog.OutcomeQuarantined {
		r.Stop = &catalog.Stop{Rule: catalog.RuleQuarantined, Reason: r.Reason}
	}
	return r
}

func (c *call) showIfSendable(ctx context.Context, r *DryRun) *failure {
	if failed := c.sendable(ctx); failed != nil { // Any fault must be that of the true values.
		return failed
	}
	return c.show(ctx, r)
}

// sendable returns what would stop the request at the last moment.
func (c *call) sendable(ctx context.Context) *failure {
	if c.usesAccount() {
		if err := c.Accounts.CheckCall(c.view, c.compiled.Route); err != nil {
			return c.failureOf(err)
		}
	}
	req, failed := c.preview(ctx, c.built)
	if req != nil {
		_, failed = c.checkQuarantines(req)
	}
	return failed
}

// show builds the request once more, from arguments without their secrets.
func (c *call) show(ctx context.Context, r *DryRun) *failure {
	arguments, err := c.maskedArguments()
	if err != nil {
		return unshowable(err.Error())
	}
	var req *http.Request
	request, failed := c.build(ctx, arguments)
	if failed == nil {
		req, failed = c.preview(ctx, request)
	}
	if failed != nil {
		return unshowable(failed.reason)
	}
	redactor := c.fieldRedactor().With(payloadlog.Rules{Values: []string{placeholder}})
	if req == nil {
		r.Arguments = redactor.Redact(arguments)
	} else if r.Request, err = redactRequest(req, redactor); err != nil {
		return internalFailure(err)
	}
	return nil
}

func unshowable(reason string) *failure {
	return internalFailure(fmt.Errorf("the call would be sent, but cannot be shown without its secrets (%s)", reason))
}

// maskedArguments returns the arguments under their source names, with placeholders. A field may be secret by
// its exposed name or, like one with a fixed value, by its source name.
func (c *call) maskedArguments() (json.RawMessage, error) {
	redactor := c.fieldRedactor()
	arguments, err := withPlaceholders(c.validated, redactor)
	if err == nil {
		arguments, err = c.compiled.Shape.Request(arguments, c.view.Caller.Claims.Custom)
	}
	if err != nil {
		return nil, err
	}
	return withPlaceholders(arguments, redactor)
}

// preview returns the HTTP request that would be sent, if any, with a placeholder for its credential.
func (c *call) preview(ctx context.Context, request source.Request) (req *http.Request, _ *failure) {
	route := c.compiled.Route
	credential, err := downstream.Placeholder(route, c.view.Caller, placeholder)
	if err == nil {
		req, err = request.HTTP(ctx, credential)
	}
	if req != nil {
		downstream.AddHeaders(route, req, credential, c.ids)
	}
	return req, c.failureOf(err)
}
