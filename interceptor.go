package mcpgov

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// An Interceptor is middleware for calls: it wraps the next step, as HTTP middleware wraps a handler.
// It sees every call that the caller may make, once the arguments are valid and the rate limits allow
// it. Getting a prompt, reading a resource and completing an argument are calls too.
//
// The function that it returns can refuse a call with [Block], pass it to next with the same or other
// Arguments, and return next's reply or another. If that function returns an error, panics, or
// overruns [Options.InterceptorTimeout], the call is blocked, and only the log and the audit record
// say why. Next sends the call at most once, and needs a context derived from the one that the
// function was given.
//
// An interceptor may see one call more than once: a call that needs approval, each time that the
// client repeats it (the approval is checked, and the call counted, inside next); a call that asks for
// input, in each of its rounds, though without the questions, answers and events; and a call whose
// tool changes while it waits, which fails unsent and starts again.
//
// Dry runs, search_tools and describe_tools reach no tool, and are not intercepted. Nor is
// read_result: interceptors see a result whole, before it is cut to a limit.
type Interceptor func(next CallFunc) CallFunc

// A CallFunc carries out a call and returns its reply. If the tool fails, the reply says so and the
// error is nil: an error means that an interceptor itself has failed.
type CallFunc func(ctx context.Context, call Call) (Reply, error)

// A Call is what an [Interceptor] sees of a call. Only a change to Arguments has any effect.
type Call struct {
	// ExecutionID finds the call's audit record. CorrelationID is the caller's own, or "".
	ExecutionID, CorrelationID string
	Caller                     access.Caller
	// Tool is the one that is called, even through call_tool.
	Tool access.Tool
	// Arguments are a JSON object, as the model sees it: under the exposed names, and without fixed values
	// or claims. If an interceptor changes them, they are validated and checked against the policies'
	// conditions again. For the read of a resource they are the variables of its template, so changing
	// them reads another URI.
	Arguments json.RawMessage
	// Method is "" for a tool, or else prompts/get, resources/read, resources/subscribe or completion/complete.
	Method string
	// URI is that of the resource in the request, or "". Tool then names the resource itself, its
	// template, or the tool whose result linked to it.
	URI string
}

// A Reply is what the caller is to be told, with the field rules applied. The gateway
// makes the [Result] from it, and adds the provenance.
type Reply struct {
	// Outcome may be left as it is, or set to ok or blocked. A call that was denied or
	// quarantined, is pending or requires input stays so, whatever an interceptor returns.
	Outcome payloadlog.Outcome
	// Sent reports that the call was sent, or its function run. Changing it has no effect.
	Sent bool

	// Results is the JSON result of a call that succeeded.
	Results json.RawMessage
	// Content holds its MCP content blocks: an image, or what an upstream MCP server
	// answered. Their text may repeat Results, so it is dropped if Results alone change.
	// Results follow a change to Content only if they were its text: to mask
	// something in both, use [Reply.ReplaceText].
	Content []json.RawMessage

	// Message tells the model of a failure, and Detail is the service's own words on it. An MCP
	// server's error may have Results and Content too, which any change to the reply drops.
	Message, Detail string

	// Headers are those of a success that the model may see, as a JSON object, or nil.
	Headers json.RawMessage
	// Meta is the _meta of an MCP server's tool result, which is for an app and not for the model, or
	// nil. It may repeat Results, so it is dropped if the reply changes and it does not.
	Meta json.RawMessage

	// IsItem reports that Results are the whole MCP result of a method other than tools/call,
	// with its "messages", "contents" or "completion". Content is then empty.
	IsItem bool
}

// Block returns the reply that refuses a call, or withholds its result, with a message for the model.
func Block(message string) Reply {
	return Reply{Outcome: payloadlog.OutcomeBlocked, Message: message}
}

// ReplaceText returns the reply with replace applied to all the text that a model could
// read in it: each name, string and number of Results, Headers and Meta, the texts of Content,
// Message and Detail. A number that it changes becomes a string. Images and other bytes stay as they are.
func (r Reply) ReplaceText(replace func(string) string) Reply {
	isText := func(name string) bool {
		return !slices.Contains([]string{"type", "role", "mimeType", "data", "blob"}, name)
	}
	if r.IsItem {
		r.Results = jsontree.ReplaceText(r.Results, replace, isText)
	} else {
		r.Results = jsontree.ReplaceText(r.Results, replace, nil)
	}
	r.Headers = jsontree.ReplaceText(r.Headers, replace, nil)
	r.Meta = jsontree.ReplaceText(r.Meta, replace, nil)
	r.Content = slices.Clone(r.Content)
	for i, block := range r.Content {
		r.Content[i] = jsontree.ReplaceText(block, replace, isText)
	}
	for _, text := range []*string{&r.Message, &r.Detail} {
		if *text != "" {
			*text = replace(*text)
		}
	}
	return r
}

// chain joins interceptors, the first outermost. It returns nil for none.
func chain(interceptors []Interceptor) func(context.Context, serve.Intercepted) (serve.Reply, error) {
	if len(interceptors) == 0 {
		return nil
	}
	next := CallFunc(func(ctx context.Context, call Call) (Reply, error) {
		reply, err := serve.Proceed(ctx, call.Arguments)
		return Reply(reply), err
	})
	for _, intercept := range slices.Backward(interceptors) {
		intercepted := intercept(next)
		next = func(ctx context.Context, call Call) (Reply, error) {
			reply, err := intercepted(ctx, call)
			reply.Sent = serve.Sent(ctx) // A reply that an interceptor made says nothing of it.
			return reply, err
		}
	}
	return func(ctx context.Context, call serve.Intercepted) (serve.Reply, error) {
		reply, err := next(ctx, Call(call))
		return serve.Reply(reply), err
	}
}
