package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A call is one passage through the pipeline.
type call struct {
	*Pipeline
	view    *catalog.View
	request Request
	ids     correlation.IDs
	began   time.Time
	// rehearsal reports that the call will stop short of any effect.
	rehearsal bool

	// What follows is filled in as the call proceeds.
	// relayed reports that request is the one which call_tool was asked to make.
	relayed  bool
	tool     *catalog.Tool
	compiled *catalog.Compiled
	// validated are the arguments that count, under their exposed names.
	validated json.RawMessage
	// waited is for how long, since the decision was made or confirmed.
	waited  time.Duration
	counted bool
	// ready reports that the next request is the call's own, and no redirect or part of a session.
	ready bool
	// turn is the gate that the call has passed, if any.
	turn       *throttle.Gate
	credential downstream.Credential
	status     int
	secrets
}

func (p *Pipeline) newCall(view *catalog.View, request Request) *call {
	return &call{
		Pipeline: p, view: view, request: request, began: time.Now(),
		ids: correlation.IDs{Execution: txn.NewID(), Caller: correlation.CallerID(request.CorrelationID)},
	}
}

func (c *call) run(ctx context.Context) (Result, *failure) {
	if offers(c.view, c.request.Tool) {
		return c.runMeta(ctx)
	}
	return c.runTool(ctx)
}

// runTool calls the tool that the request names. If the tool changes while the call
// waits, the call is prepared again, and keeps its turn.
func (c *call) runTool(ctx context.Context) (result Result, failed *failure) {
	defer c.leaveTurn()
	for range maxAttempts {
		if result, failed = c.attempt(ctx); failed == nil || !failed.outdated {
			break
		}
	}
	return result, failed
}

func (c *call) attempt(ctx context.Context) (Result, *failure) {
	if c.tool = c.view.Lookup(c.request.Tool); c.tool == nil {
		return Result{}, &failure{outcome: payloadlog.OutcomeUnknownTool, reason: ErrUnknownTool.Error()}
	}
	c.compiled, _ = c.tool.Compiled() // A tool that does not compile is denied just below.
	if err := c.view.Decide(c.tool); err != nil {
		return Result{}, refusal(err)
	}
	arguments, failed := c.arguments(ctx)
	if failed != nil {
		return Result{}, failed
	}
	if failed := c.count(ctx); failed != nil {
		return Result{}, failed
	}
	if c.compiled.Function != nil {
		return c.callFunction(ctx, arguments)
	}
	if failed := c.awaitTurn(ctx); failed != nil {
		return Result{}, failed
	}
	return c.send(ctx, arguments)
}

// arguments returns the call's arguments, validated, admitted by the tool's
// conditions, and under their source names.
func (c *call) arguments(ctx context.Context) (json.RawMessage, *failure) {
	arguments, failed := c.withoutDigest()
	if failed != nil {
		return nil, failed
	}
	validator, err := c.tool.Validator()
	if err != nil {
		return nil, internalFailure(err)
	}
	arguments, faults := c.validate(validator, arguments)
	if len(faults) > 0 {
		return nil, invalid(faults)
	}
	c.validated = arguments
	if err := c.view.Admit(ctx, c.tool, arguments); err != nil {
		return nil, inadmissible(err)
	}
	if arguments, err = c.compiled.Shape.Request(arguments, c.view.Caller.Claims.Custom); err != nil {
		return nil, internalFailure(err)
	}
	c.secrets = secrets{sourceArguments: arguments}
	return arguments, c.uncorrelated()
}

// withoutDigest returns the arguments less the current digest, which a lazy tool
// requires. Any other tool tolerates it, since it may have been lazy when it was described.
func (c *call) withoutDigest() (json.RawMessage, *failure) {
	digest, arguments, err := discovery.TakeDigest(c.request.Arguments)
	switch {
	case digest != "" && digest == c.compiled.Digest():
		return arguments, nil
	case c.rehearsal:
		// The digest shows that a model has read the schema, which an actor need not prove.
		return c.request.Arguments, nil
	case c.compiled.Discovery != discovery.Lazy:
		// This caller may have no describe_tools to be sent to. Validation says what is wrong.
		return c.request.Arguments, nil
	case err != nil:
		return nil, invalid(problem.List{{Message: err.Error()}})
	}
	return nil, invalid(problem.List{{
		Path:    discovery.DigestArgument,
		Message: fmt.Sprintf("is missing or out of date. Call %s with this tool's name, and follow the schema that it returns", discovery.DescribeTools),
	}})
}

func (c *call) callFunction(ctx context.Context, arguments json.RawMessage) (Result, *failure) {
	if failed := c.readyToSend(ctx); failed != nil {
		return Result{}, failed
	}
	ctx = correlation.NewContext(access.NewContext(ctx, c.view.Caller.Clone()), c.ids)
	body, err := c.compiled.Function.Call(ctx, arguments)
	if told, ok := errors.AsType[*registry.Error](err); ok {
		return Result{}, &failure{
			outcome: payloadlog.OutcomeFailed, reason: err.Error(),
			Message: c.redacted(told.Message), Retryable: told.Retryable,
		}
	}
	if err != nil {
		return Result{}, c.unsure(internalFailure(err))
	}
	envelope, _, err := c.compiled.Shape.Response(openEnvelope(len(body)), body)
	if err != nil {
		return Result{}, c.unsure(internalFailure(fmt.Errorf("the function's result is not JSON: %w", err)))
	}
	return closeEnvelope(envelope, c.provenance(c.compiled.Source)), nil
}
