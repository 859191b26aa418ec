package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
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
	case c.dryRun:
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

// accept validates arguments, holds them to the tool's conditions, and builds the call's request from them.
func (c *call) accept(ctx context.Context, arguments json.RawMessage) (failed *failure) {
	validator, err := c.tool.Validator()
	if err != nil {
		return internalFailure(err)
	}
	if c.compiled.Hints.ReadOnly {
		arguments, _ = withoutNulls(arguments, c.losesNull)
	}
	if !validator.PassesQuickly(arguments) {
		processor, failed := c.awaitProcessor(ctx)
		if failed != nil {
			return failed
		}
		defer processor.Release()
		var faults problem.List
		if arguments, faults = c.validate(ctx, validator, arguments); len(faults) > 0 {
			return unlessStopped(ctx, invalid(faults))
		}
	}
	c.validated = arguments
	if err := c.view.Admit(ctx, c.tool, arguments); err != nil {
		return unlessStopped(ctx, inadmissible(err))
	}
	if arguments, err = c.compiled.Shape.Request(arguments, c.view.Caller.Claims.Custom); errors.Is(err, fieldmap.ErrTooLarge) {
		return invalid(problem.List{{Message: err.Error()}})
	} else if err != nil {
		return internalFailure(err)
	}
	c.secrets = secrets{sourceArguments: arguments}
	c.built, failed = c.build(ctx, arguments)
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
	route := c.compiled.Route
	request, err := route.Source.Build(ctx, route, arguments, c.ids)
	return request, c.failureOf(err)
}

const (
	// maxNulls is how many null arguments are considered for being left out.
	maxNulls = 1000
	// maxNullRounds is how often they are: without some, another branch of a union may find fault with others.
	maxNullRounds = 2
)

// validate returns the arguments that count, and their faults. Many models write
// null for an argument that they do not use. Where that cannot be sent, a read-only
// tool takes it as absent. To any other it might mean "clear this", so the model must say.
func (c *call) validate(ctx context.Context, v *shape.Validator, arguments json.RawMessage) (json.RawMessage, problem.List) {
	readOnly := c.compiled.Hints.ReadOnly
	report := v.Check(ctx, arguments)
	for round := 0; round < maxNullRounds && len(report.Members) > 0; round++ {
		fewer, nulls := withoutNulls(arguments, func(name string) bool { return slices.Contains(report.Members, name) })
		if len(nulls) == 0 {
			break
		}
		remaining := v.Check(ctx, fewer)
		if !readOnly {
			for i, f := range report.Faults {
				if slices.Contains(nulls, f.Path) && !slices.Contains(remaining.Members, f.Path) {
					report.Faults[i].Message += "; leave it out if it has no value"
				}
			}
			break
		}
		arguments, report = fewer, remaining
	}
	return arguments, report.Faults
}

// losesNull reports whether the tool's request has no way to say that an exposed argument is null.
func (c *call) losesNull(name string) bool {
	route := c.compiled.Route
	return !route.Source.CarriesNull(route, func(argument string) bool { return c.compiled.Shape.Exposed(argument) == name })
}

// withoutNulls takes the null members that drop picks out of an object, and returns
// their names. What is not a valid object is left for validation to refuse.
func withoutNulls(object json.RawMessage, drop func(name string) bool) (_ json.RawMessage, dropped []string) {
	text := jsontext.Value(object)
	if !bytes.Contains(text, []byte("null")) || text.Kind() != '{' || !text.IsValid(jsontext.AllowDuplicateNames(true)) {
		return object, nil
	}
	root, nulls := jsontree.Root(object), 0
	var gone []jsontree.Value
	for name, value := range root.Members {
		if value.Kind() != jsontree.Null {
			continue
		}
		if nulls++; nulls > maxNulls {
			break
		}
		if chars := string(name.Chars()); drop(chars) {
			gone, dropped = append(gone, name), append(dropped, chars)
		}
	}
	if dropped == nil || root.HasRepeat() {
		return object, nil
	}
	out := append(make([]byte, 0, len(object)), '{')
	for name, value := range root.Members {
		if len(gone) > 0 && name == gone[0] {
			gone = gone[1:]
		} else {
			out = append(append(append(append(out, name.Raw()...), ':'), value.Raw()...), ',')
		}
	}
	return jsontree.AppendClose(out, '}'), dropped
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
