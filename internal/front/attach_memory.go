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
	decoded := adapterCopies*int64(len(arguments)) + serve.ValueBytes*int64(jsontree.CountValues(arguments))
	return serve.Memory{Hold: view.NewHold(), Bytes: serve.RequestBytes + decoded, ResultCopies: adapterCopies}
}

// reserveForList makes room for the caller's tools. Its error is fit for a client.
func reserveForList(ctx context.Context, view View) error {
	hold := view.NewHold()
	defer releaseWhenAnswered(ctx, hold)
	if hold.Grow(ctx, adapterCopies*serve.ListBytes(view.Tools())) != nil {
		return refusalFor(throttle.ErrBusy)
	}
	return nil
}

// releaseWhenAnswered keeps a hold for as long as mcp-go can be seen to work on the request. Over
// streamable HTTP that is until its context ends, which without sessions is once the answer is written.
func releaseWhenAnswered(ctx context.Context, hold *throttle.Hold) {
	if _, overHTTP := server.ClientSessionFromContext(ctx).(server.SessionWithStreamableHTTPConfig); overHTTP && ctx.Done() != nil {
		context.AfterFunc(ctx, hold.Release)
	} else {
		hold.Release()
	}
}
