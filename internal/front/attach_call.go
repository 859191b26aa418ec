package front

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
)

// call runs a governed call inside a host's server. Its error is for a handler to return.
func (a *adapter) call(ctx context.Context, c call, observed telemetry.Message) (*serve.Result, error) {
	result, err := a.operate(ctx, &c, observed)
	if errors.Is(err, serve.ErrUnauthenticated) {
		err = serve.ErrUnknownTool
	}
	if refused := c.errorOf(result, err); refused != nil {
		return nil, server.NewHandlerError(refused)
	}
	if err != nil {
		logFailure(ctx, a.logger, err)
		return nil, serve.ErrUnavailable
	}
	return result, nil
}

// callItem is [adapter.call] for the other methods than a tool's, and decodes the result.
func (a *adapter) callItem(ctx context.Context, c call, observed telemetry.Message, into any) error {
	result, err := a.call(ctx, c, observed)
	if err != nil {
		return err
	}
	object := result.Object
	if result.InputRequired != nil {
		object, _ = json.Marshal(maps.Collect(result.Members)) // They are valid JSON.
	}
	if json.Unmarshal(object, into) != nil { // The error may quote the result.
		return errors.New("the result does not have the form that MCP gives it")
	}
	return nil
}

// operate runs a call as an operation of its own.
func (a *adapter) operate(ctx context.Context, c *call, observed telemetry.Message) (result *serve.Result, err error) {
	var operation *telemetry.Operation
	if a.telemetry != nil {
		ctx, operation = a.telemetry.Receive(ctx, observed)
		defer func() { operation.End(ctx, Ending(err)) }()
	}
	view, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	caller := view.Caller()
	operation.Authenticated(caller.Tenant, caller.Client)
	c.Memory = callMemory(view, c.Arguments)
	defer releaseWhenAnswered(a.requestContext(ctx), c.Memory.Hold)
	return a.run(ctx, c, view)
}
