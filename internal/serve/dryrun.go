package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/internal/source/mcp"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Rehearsal is what a call would come to, up to the moment of sending.
type Rehearsal struct {
	Outcome payloadlog.Outcome
	Stop    *catalog.Stop
	Faults  problem.List
	// Message is what the caller would be told, and Reason what the record would say.
	Message, Reason string
	// Request is for a target, and Arguments for a function.
	Request   *ShownRequest
	Arguments json.RawMessage
}

// Rehearse takes a call of the verdict's tool through those steps of
// [Pipeline.Call] that have no effect.
func (p *Pipeline) Rehearse(ctx context.Context, view *catalog.View, verdict catalog.Verdict, request Request) Rehearsal {
	c := p.newCall(view, request)
	c.tool, c.rehearsal = verdict.Tool, true
	r := Rehearsal{Outcome: payloadlog.OutcomeOK, Stop: verdict.Stop}
	failed := c.rehearse(ctx, &r)
	if failed == nil {
		return r
	}
	r.Outcome, r.Faults, r.Message, r.Reason = failed.outcome, failed.Faults, failed.Message, c.redacted(failed.reason)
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

func (c *call) rehearse(ctx context.Context, r *Rehearsal) *failure {
	if err := c.view.Decide(c.tool); err != nil {
		return refusal(err)
	}
	c.compiled, _ = c.tool.Compiled() // Decide has refused a tool that does not compile.
	arguments, failed := c.arguments(ctx)
	if failed == nil && c.compiled.Route != nil {
		failed = c.sendable(ctx, arguments) // Any fault must be that of the true values.
	}
	if failed != nil {
		return failed
	}
	return c.show(ctx, r)
}

// sendable returns what would stop the request at the last moment.
func (c *call) sendable(ctx context.Context, arguments json.RawMessage) *failure {
	req, failed := c.dressed(ctx, arguments)
	if failed != nil {
		return failed
	}
	_, failed = c.barred(req)
	return failed
}

// show makes the request once more, from arguments without their secrets.
func (c *call) show(ctx context.Context, r *Rehearsal) *failure {
	arguments, err := c.maskedArguments()
	if err != nil {
		return unshowable(err.Error())
	}
	redactor := c.fieldRedactor().With(payloadlog.Rules{Values: []string{standIn}})
	if c.compiled.Route == nil {
		r.Arguments = redactor.Redact(arguments)
		return nil
	}
	req, failed := c.dressed(ctx, arguments)
	if failed != nil {
		return unshowable(failed.reason)
	}
	if r.Request, err = redactRequest(req, redactor); err != nil {
		return internalFailure(err)
	}
	return nil
}

func unshowable(reason string) *failure {
	return internalFailure(fmt.Errorf("the call would be sent, but cannot be shown without its secrets (%s)", reason))
}

// maskedArguments is [call.arguments] with stand-ins. A field may be secret by
// its exposed name or, like one with a fixed value, by its source name.
func (c *call) maskedArguments() (json.RawMessage, error) {
	redactor := c.fieldRedactor()
	arguments, err := withStandIns(c.validated, redactor)
	if err == nil {
		arguments, err = c.compiled.Shape.Request(arguments, c.view.Caller.Claims.Custom)
	}
	if err != nil {
		return nil, err
	}
	return withStandIns(arguments, redactor)
}

// dressed returns the request that [call.send] would send, with a stand-in for its credential.
func (c *call) dressed(ctx context.Context, arguments json.RawMessage) (req *http.Request, failed *failure) {
	route := c.compiled.Route
	credential, err := route.StandIn(c.view.Caller, standIn)
	switch {
	case err != nil:
		failed = c.unsent(err)
	case route.Endpoint.Upstream != "":
		req, failed = c.upstreamRequest(ctx, route, arguments)
	default:
		req, failed = c.newRequest(ctx, credential, arguments)
	}
	if failed == nil {
		route.Dress(req, credential, c.ids)
	}
	return req, failed
}

func (c *call) upstreamRequest(ctx context.Context, route *downstream.Route, arguments json.RawMessage) (*http.Request, *failure) {
	arguments, err := withoutAliases(arguments, route.Endpoint.Aliases)
	if err != nil {
		return nil, c.unsent(err)
	}
	req, err := mcp.Rehearse(ctx, route.Target.URL, route.Endpoint.Upstream, arguments)
	if err != nil {
		return nil, c.unsent(err)
	}
	return req, nil
}
