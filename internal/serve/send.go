package serve

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// send makes the downstream call. It is the one step in which sources differ.
func (c *call) send(ctx context.Context, arguments json.RawMessage) (result Result, failed *failure) {
	route, began := c.compiled.Route, time.Now()
	credential, err := c.Sender.Credential(access.NewContext(ctx, c.view.Caller), route)
	c.waitedSince(began)
	if err != nil {
		c.Logger.Warn("mcpgov: a credential is not available", "tenant", route.Tenant, "tool", c.tool.Name(), "reason", c.redacted(err.Error()))
		return result, c.unsent(err)
	}
	c.credential, c.madeRedactor = credential, nil
	if route.Endpoint.Upstream != "" {
		result, failed = c.callUpstream(ctx, credential, arguments)
	} else {
		result, failed = c.exchange(ctx, credential, arguments)
	}
	// An API may repeat its credential, as in the link to a next page. The redactor
	// takes other secrets along, so it is kept away from every other result.
	if credential.In(result.Structured) {
		result.Structured = c.redactor().Redact(result.Structured)
	}
	for i, block := range result.Content {
		if credential.In(block) {
			result.Content[i] = c.redactor().Redact(block)
		}
	}
	return result, failed
}

// exchange sends a REST or SOAP request, and turns its reply into a result.
func (c *call) exchange(ctx context.Context, credential downstream.Credential, arguments json.RawMessage) (Result, *failure) {
	route := c.compiled.Route
	req, failed := c.newRequest(ctx, credential, arguments)
	if failed != nil {
		return Result{}, failed
	}
	if failed := c.readyToSend(ctx); failed != nil {
		return Result{}, failed
	}
	reply, err := c.Sender.Send(route, req.WithContext(downstream.WithScreen(ctx, c.screen)), credential, c.ids)
	if reply != nil {
		defer c.Sender.Release(reply)
		c.status = reply.Status
	}
	switch {
	case err != nil:
		return Result{}, c.unsent(err)
	case route.Endpoint.SOAP != nil:
		return c.translateSOAP(reply)
	case reply.Status/100 != 2:
		return Result{}, c.rejected(reply)
	}
	return c.translate(reply)
}

// newRequest makes a REST or SOAP request that is fit to send.
func (c *call) newRequest(ctx context.Context, credential downstream.Credential, arguments json.RawMessage) (*http.Request, *failure) {
	req, err := c.compiled.Route.NewRequest(ctx, arguments, credential)
	if err != nil {
		return nil, c.unsent(err)
	}
	if c.tool.Strays(req) {
		return nil, invalid(problem.List{{Message: "with these values, the request would reach another endpoint"}})
	}
	return req, nil
}

// unsent explains a call that got no usable reply.
func (c *call) unsent(err error) *failure {
	if stopped, ok := errors.AsType[*failure](err); ok {
		return stopped
	}
	if faults, ok := errors.AsType[problem.List](err); ok {
		return c.unsendable(faults)
	}
	if e, ok := errors.AsType[*downstream.Error](err); ok {
		return &failure{outcome: payloadlog.OutcomeFailed, reason: e.Error(), Message: "The call failed: " + e.Message + ".", Retryable: e.Retryable}
	}
	return internalFailure(err)
}
