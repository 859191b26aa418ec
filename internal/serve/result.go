package serve

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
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

// A Method is what a request asks for. The zero value calls a tool.
type Method string

// The other methods that take the path of a call.
const (
	GetPrompt    Method = "prompts/get"
	ReadResource Method = "resources/read"
	Complete     Method = "completion/complete"
)

// A Request is a call of a tool, or of another method.
type Request struct {
	Method Method
	// Tool is the name of the tool or prompt, or the resource's URI. [Complete] has its
	// ref, argument and context in Arguments.
	Tool string
	// Arguments are exactly as the client wrote them, or nil.
	Arguments json.RawMessage
	// CorrelationID is the caller's X-Correlation-Id header.
	CorrelationID string
	// Notify is nil unless the client has asked for events, and can be sent them. Any
	// goroutine may call it. Once the call has returned, it does nothing.
	Notify func(source.Event)
	// Client has all that the client has declared.
	Client source.Client
	// Ask, if not nil, sends the client a request of the server's, and waits for its result.
	// The client's own refusal is a [*source.RPCError].
	Ask func(context.Context, source.Question) (json.RawMessage, error)
	// TakesRounds reports that the client can be given an [InputRequired].
	TakesRounds bool
	// InputResponses and RequestState are the client's answer to an [InputRequired], unchecked.
	InputResponses json.RawMessage
	RequestState   string
	Memory         Memory
}

// InputRequired asks the client to repeat a call, with answers to Requests and with State.
type InputRequired struct {
	// Requests is MCP's inputRequests object, or nil.
	Requests json.RawMessage
	State    string
}

// A Result is the answer to a call.
type Result struct {
	// ExecutionID finds the call's audit record.
	ExecutionID string
	Outcome     payloadlog.Outcome
	IsError     bool
	// ApprovalID is that of the request which keeps the call from being sent, or "".
	ApprovalID string
	// Text is the first content block, unless it is empty.
	Text string
	// TextIsStructured makes Structured the text too, in place of Text, with no copy.
	TextIsStructured bool
	// Content holds any further MCP content blocks, encoded.
	Content []json.RawMessage
	// Structured is the structuredContent, or nil.
	Structured json.RawMessage
	// Meta is the _meta of a tool's result, or nil. A front adds its own members to it.
	Meta json.RawMessage
	// InputRequired is set if the call cannot finish yet.
	InputRequired *InputRequired
	// Object, if not nil, is the whole result of a method other than a tool's call.
	Object json.RawMessage
	// Error, if not nil, is what an MCP client gets in place of the result.
	Error *source.RPCError
}

// WithoutInput returns the result for a client that cannot be asked for input.
func (r *Result) WithoutInput() *Result {
	if r.InputRequired == nil {
		return r
	}
	const text = "The tool needs more input to finish, and this client cannot be asked for it. That takes MCP 2026-07-28 or later. Retrying will not help."
	return &Result{ExecutionID: r.ExecutionID, Outcome: r.Outcome, IsError: true, Text: text}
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
	more := true
	member := func(name string, value json.RawMessage) { more = more && (len(value) == 0 || yield(name, value)) }
	member("structuredContent", r.Structured)
	if r.IsError {
		member("isError", json.RawMessage("true"))
	}
	if input := r.InputRequired; input != nil {
		member("inputRequests", input.Requests)
		if input.State != "" {
			member("requestState", jsontree.AppendString(nil, input.State))
		}
		member("resultType", json.RawMessage(`"input_required"`))
	}
}
