package source

import (
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// The methods of a [Question].
const (
	Elicit    = "elicitation/create"
	Sample    = "sampling/createMessage"
	ListRoots = "roots/list"
)

// The codes of the JSON-RPC errors that are about questions.
const (
	CodeMissingCapability = -32021
	CodeURLsRequired      = -32042
)

// Answering holds every capability of answering a question.
const Answering = ElicitsForms | ElicitsURLs | Samples | SamplesWithTools | SamplesWithContext | ListsRoots

// Needs returns what a client must have declared to be asked the question. It is
// zero for one that is malformed, or of a method or mode that MCP does not have.
func (q Question) Needs() Capabilities {
	if q.Method == ListRoots && (len(q.Params) == 0 || string(q.Params) == "null") {
		return ListsRoots
	}
	// A name that is repeated could mean something else to the client.
	if !jsontext.Value(q.Params).IsValid() || jsontext.Value(q.Params).Kind() != '{' || jsontree.DeeperThan(q.Params, jsontree.MaxResultDepth) {
		return 0
	}
	params, mode := jsontree.Root(q.Params), "form"
	if given := params.Get("mode"); given.Exists() {
		mode = string(given.Chars())
	}
	switch {
	case q.Method == ListRoots:
		return ListsRoots
	case q.Method == Sample && (params.Get("tools").Exists() || params.Get("toolChoice").Exists()):
		return Samples | SamplesWithTools
	case q.Method == Sample: // A client is free to ignore includeContext.
		return Samples
	case q.Method == Elicit && mode == "url":
		return ElicitsURLs
	case q.Method == Elicit && mode == "form":
		return ElicitsForms
	}
	return 0
}

// Accepted reports whether the answer to an elicitation is that the user has accepted.
func Accepted(answer json.RawMessage) bool {
	var result struct{ Action string }
	return json.Unmarshal(answer, &result) == nil && result.Action == "accept"
}

// A Dialog is a running call's line to its client. Any goroutine may use it.
type Dialog interface {
	// Notify passes an event on, if the client wants it.
	Notify(Event)
	// Ask puts a question to the client while the call goes on, and returns its result.
	// An [*RPCError] is a refusal to pass on to whoever asked. Any other error stops the call.
	Ask(ctx context.Context, q Question) (json.RawMessage, error)
}

// DialogKey is the key under which the context of a host's function has its [Dialog].
type DialogKey struct{}

// DialogOf returns the dialog of the call that ctx belongs to, if any.
func DialogOf(ctx context.Context) (Dialog, bool) {
	d, ok := ctx.Value(DialogKey{}).(Dialog)
	return d, ok
}
