package serve

import (
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// The errors that opening a session, or using one, can end in. Any other error
// counts as ErrUnavailable, and its text never reaches a client.
var (
	ErrUnauthenticated = access.ErrUnauthenticated
	ErrUnavailable     = errors.New("the gateway cannot serve requests right now")
	ErrUnknownTool     = errors.New("no such tool")
)

// A Request is a call of a tool.
type Request struct {
	Tool string
	// Arguments are exactly as the client wrote them, or nil.
	Arguments json.RawMessage
	// CorrelationID is the caller's X-Correlation-Id header.
	CorrelationID string
}

// A Result is the answer to a call.
type Result struct {
	// ExecutionID finds the call's audit record.
	ExecutionID string
	Outcome     payloadlog.Outcome
	IsError     bool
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

// A Block is a content block: a text, or else any block, encoded. Both are shared,
// and must not be changed.
type Block struct {
	Text []byte
	JSON json.RawMessage
}

// Blocks yields the content of MCP's CallToolResult. With [Result.Members], it
// decides what every client is told; a front adds only its framing.
func (r *Result) Blocks(yield func(Block) bool) {
	text := []byte(r.Text)
	if r.TextIsStructured {
		text = r.Structured
	}
	if len(text) > 0 && !yield(Block{Text: text}) {
		return
	}
	for _, block := range r.Content {
		if !yield(Block{JSON: block}) {
			return
		}
	}
}

// Members yields the other members of the CallToolResult, by name.
func (r *Result) Members(yield func(string, json.RawMessage) bool) {
	if len(r.Structured) > 0 && !yield("structuredContent", r.Structured) {
		return
	}
	if r.IsError {
		yield("isError", json.RawMessage("true"))
	}
}
