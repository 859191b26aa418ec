package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// withoutDigest returns the arguments less the current digest, which a lazy tool
// requires. Any other tool tolerates it, since it may have been lazy when it was described.
func (c *call) withoutDigest() (json.RawMessage, *failure) {
	digest, arguments, err := discovery.TakeDigest(c.request.Arguments)
	switch {
	case digest != "" && digest == c.compiled.Digest():
		return arguments, nil
	case c.dryRun, c.byApp:
		// The digest shows that a model has read the schema, which an actor or an app need not prove.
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

// accept validates arguments, holds them to the tool's conditions, and builds the call's request from them.
func (c *call) accept(ctx context.Context, arguments json.RawMessage) (failed *failure) {
	if !c.hasAllArguments() {
		c.validated = arguments
		return c.buildValidated(ctx)
	}
	validator, err := c.tool.Validator()
	if err != nil {
		return internalFailure(err)
	}
	given := len(arguments)
	if c.compiled.Hints.ReadOnly {
		arguments = c.withoutUnsendableNulls(arguments)
	}
	if !validator.PassesQuickly(arguments) {
		processor, failed := c.awaitProcessor(ctx)
		if failed != nil {
			return failed
		}
		defer processor.Release()
		var faults problem.List
		if arguments, faults = validate(ctx, validator, arguments, c.compiled.Hints.ReadOnly); len(faults) > 0 {
			return unlessStopped(ctx, invalid(faults))
		}
	}
	c.validated, c.droppedNulls = arguments, len(arguments) < given
	if err := c.view.Admit(ctx, c.tool, arguments); err != nil {
		return unlessStopped(ctx, inadmissible(err))
	}
	if c.approval.rules, err = c.view.ApprovalRules(ctx, c.tool, arguments); err != nil {
		return unlessStopped(ctx, inadmissible(err))
	}
	return c.buildValidated(ctx)
}

// buildValidated puts the arguments that count under the field rules, and builds the call's request.
func (c *call) buildValidated(ctx context.Context) (failed *failure) {
	arguments, err := c.compiled.Shape.Request(c.validated, c.view.Caller.Claims.Custom)
	if errors.Is(err, fieldmap.ErrTooLarge) {
		return invalid(problem.List{{Message: err.Error()}})
	} else if err != nil {
		return internalFailure(err)
	}
	c.secrets = secrets{sourceArguments: arguments}
	if failed = c.followArguments(arguments); failed == nil {
		c.built, failed = c.build(ctx, arguments)
	}
	return failed
}

// unlessStopped returns a refusal, unless the caller has gone, which may be all that caused it.
func unlessStopped(ctx context.Context, refusal *failure) *failure {
	if ctx.Err() != nil {
		return internalFailure(fmt.Errorf("checking the arguments: %w", ctx.Err()))
	}
	return refusal
}

// build has the tool's source make the request for arguments under their source names.
func (c *call) build(ctx context.Context, arguments json.RawMessage) (source.Request, *failure) {
	if c.item != nil {
		request, err := c.buildItem(arguments)
		return request, c.failureOf(err)
	}
	route := c.compiled.Route
	request, err := route.Source.Build(ctx, route, arguments, c.ids)
	return request, c.failureOf(err)
}

// unsendable is the failure for values that cannot be put into a request, which
// faults names by their source paths.
func (c *call) unsendable(faults problem.List) *failure {
	for i, f := range faults {
		if faults[i].Path = c.compiled.Shape.Exposed(f.Path); faults[i].Path == "" && f.Path != "" {
			return &failure{
				outcome: payloadlog.OutcomeFailed, reason: "the value that a rule fills in for " + f.Path + " " + f.Message,
				Message: "A value that the gateway fills in does not fit the request, and nothing was sent.",
			}
		}
	}
	return invalid(faults)
}
