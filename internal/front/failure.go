package front

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
)

// An rpcError is the JSON-RPC error that a request is answered with, by either front.
type rpcError struct {
	code int
	error
	data json.RawMessage
}

func (e *rpcError) Unwrap() error { return e.error }

// JSONRPCError makes it a [server.JSONRPCErrorProvider].
func (e *rpcError) JSONRPCError() mcp.JSONRPCError {
	answer := mcp.NewJSONRPCError(mcp.RequestId{}, e.code, e.Error(), nil)
	if len(e.data) > 0 {
		answer.Error.Data = e.data
	}
	return answer
}

// errorOf returns the error that a call is answered with. It is nil if there is a result
// to send, and if the view has failed.
func (c *call) errorOf(result *serve.Result, err error) *rpcError {
	switch {
	case errors.Is(err, serve.ErrUnknownTool):
		return c.notFound()
	case err != nil:
		return nil //nolint:nilerr // The caller has err, which is not for the client.
	case result.Error != nil && result.Error.Code == mcp.RESOURCE_NOT_FOUND:
		return c.noResource(result.Error)
	case result.Error != nil:
		return &rpcError{result.Error.Code, result.Error, result.Error.Data}
	case result.IsError && c.Method != "": // Only a tool's result can be an error.
		return &rpcError{code: mcp.INTERNAL_ERROR, error: errors.New(result.TextString())}
	}
	return nil
}

// notFound is the error for what does not exist, or is not for the caller. For a
// tool or a prompt, it is the one that mcp-go gives.
func (c *call) notFound() *rpcError {
	var err error
	switch c.Method {
	case "":
		err = fmt.Errorf("tool '%s' not found: %w", c.Tool, server.ErrToolNotFound)
	case serve.GetPrompt:
		err = fmt.Errorf("prompt '%s' not found: %w", c.Tool, server.ErrPromptNotFound)
	case serve.Complete:
		err = fmt.Errorf("prompt or resource template '%s' not found", c.Tool)
	default:
		return c.noResource(fmt.Errorf("resource '%s' not found: %w", c.Tool, server.ErrResourceNotFound))
	}
	return &rpcError{code: mcp.INVALID_PARAMS, error: err}
}

// noResource is the error for a URI that cannot be read, whose code 2026-07-28 has changed.
func (c *call) noResource(err error) *rpcError {
	data, _ := json.Marshal(map[string]string{"uri": c.Tool}) // It holds only a string.
	if c.modern {
		return &rpcError{mcp.INVALID_PARAMS, err, data}
	}
	return &rpcError{mcp.RESOURCE_NOT_FOUND, err, data}
}

// failure answers the request with an error.
func (q query) failure(e *rpcError) reply {
	answer := e.JSONRPCError()
	answer.ID = mcp.NewRequestId(json.RawMessage(q.id))
	body, _ := json.Marshal(answer) // The ID and the data are valid JSON.
	failed := reply{status: http.StatusOK, body: append(body, '\n')}
	if q.modern && (e.code == mcp.INVALID_PARAMS || e.code == mcp.MISSING_REQUIRED_CLIENT_CAPABILITY) {
		failed.status = http.StatusBadRequest
	}
	return failed
}
