package front

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// adapterCopies is how many times over a host's mcp-go server holds what passes through it:
// in its own types, and as it is encoded, where a result stands twice.
const adapterCopies = 3

// callMemory counts what mcp-go has made of a call's arguments, and will make of its result.
func callMemory(view View, arguments json.RawMessage) serve.Memory {
	decoded := adapterCopies*int64(len(arguments)) + serve.ValueBytes*int64(jsontree.CountValues([]byte(arguments)))
	return serve.Memory{Hold: view.NewHold(), Bytes: serve.RequestBytes + decoded, ResultCopies: adapterCopies}
}

// reserveForList makes room for a list. Its error is fit for a client.
func reserveForList(ctx context.Context, view View, entries []serve.ListedTool) error {
	hold := view.NewHold()
	defer releaseWhenAnswered(ctx, hold)
	if hold.Grow(ctx, adapterCopies*serve.ListBytes(entries)) != nil {
		return refusalFor(throttle.ErrBusy)
	}
	return nil
}

// noteRequest keeps the context of a request that has no session, for [adapter.requestContext].
func (a *adapter) noteRequest(ctx context.Context) {
	if session := server.ClientSessionFromContext(ctx); overHTTP(ctx) && session.SessionID() == "" {
		a.requests.Store(session, ctx)
		context.AfterFunc(ctx, func() { a.requests.Delete(session) })
	}
}

// requestContext returns the context that a call's own was derived from, if it is known.
// mcp-go ends a call's before it writes the answer.
func (a *adapter) requestContext(ctx context.Context) context.Context {
	if overHTTP(ctx) {
		if outer, ok := a.requests.Load(server.ClientSessionFromContext(ctx)); ok {
			return outer.(context.Context)
		}
	}
	return ctx
}

// releaseWhenAnswered keeps a hold for as long as mcp-go can be seen to work on the request. Over
// streamable HTTP that is until its context ends, which without a session is once the answer is written.
func releaseWhenAnswered(ctx context.Context, hold *throttle.Hold) {
	if overHTTP(ctx) {
		context.AfterFunc(ctx, hold.Release)
	} else {
		hold.Release()
	}
}

// overHTTP reports whether ctx ends with a request of streamable HTTP.
func overHTTP(ctx context.Context) bool {
	_, ok := server.ClientSessionFromContext(ctx).(server.SessionWithStreamableHTTPConfig)
	return ok && ctx.Done() != nil
}
