// Package front speaks MCP for a gateway: as an HTTP handler of its own, and
// as an adapter inside a host's mcp-go server. It decides nothing; a [View] does.
package front

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/registry/access"
)

// The errors that opening a view, or using one, can end in. Any other error
// counts as ErrUnavailable, and its text never reaches a client.
var (
	ErrUnauthenticated = access.ErrUnauthenticated
	ErrUnavailable     = errors.New("the gateway cannot serve requests right now")
	ErrUnknownTool     = errors.New("no such tool")
)

// A View is what one caller may see and do, at one revision of the
// configuration. It is opened afresh for each request.
type View interface {
	// Caller returns whose view it is.
	Caller() Caller
	// Instructions returns the composed system prompt.
	Instructions() string
	// Prompts returns each toolset's prompt, in name order.
	Prompts() []Prompt
	// Tools returns the caller's tools, in a stable order.
	Tools() []Tool
	// Call runs and audits a call. A tool that does not exist, or that the caller
	// may not use, is ErrUnknownTool.
	Call(ctx context.Context, call Call) (*Result, error)
	// Wait returns nil once the view may be out of date, and an error when ctx
	// is done or the gateway is closing.
	Wait(ctx context.Context) error
}

// A Caller is a client application, under its configured names.
type Caller struct {
	Tenant, Client string
}

// A Prompt is a toolset's composed prompt, named after the toolset.
type Prompt struct {
	Name, Title, Text string
}

// A Tool is one entry of tools/list.
type Tool struct {
	Name string
	// JSON is the whole entry, encoded. It is shared, and must not be changed.
	JSON []byte
}

// A Call is a tools/call request.
type Call struct {
	Tool string
	// Arguments are exactly as the client wrote them, or nil.
	Arguments json.RawMessage
	// CorrelationID is the caller's X-Correlation-Id header.
	CorrelationID string
}

// A Result is the answer to a call.
type Result struct {
	IsError bool
	// Text is the first content block, unless it is empty.
	Text string
	// TextIsStructured makes Structured the text too, in place of Text, with no copy.
	TextIsStructured bool
	// Content holds any further MCP content blocks, encoded.
	Content []json.RawMessage
	// Structured is the structuredContent, or nil.
	Structured json.RawMessage
}

// TextString returns the text of the first content block, wherever it is held.
func (r *Result) TextString() string {
	if r.TextIsStructured {
		return string(r.Structured)
	}
	return r.Text
}

// TextBytes is TextString for a reader who changes nothing. It does not copy Structured.
func (r *Result) TextBytes() []byte {
	if r.TextIsStructured {
		return r.Structured
	}
	return []byte(r.Text)
}
