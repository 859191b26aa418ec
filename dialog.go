package mcpgov

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/mcpgov/mcpgov/internal/source"
)

// client returns what an MCP client would declare, that made the request.
func (r Request) client() source.Client {
	c := source.Client{WantsProgress: r.OnProgress != nil}
	if r.OnLog != nil {
		c.LogLevel = "debug"
	}
	if r.Capabilities != nil {
		c.Can = source.ReadCapabilities(r.Capabilities)
	} else {
		c.Can = source.ElicitsForms
	}
	if r.Answer == nil {
		c.Can &^= source.Answering
	}
	return c
}

func (r Request) notifier() func(source.Event) {
	onProgress, onLog := r.OnProgress, r.OnLog
	if onProgress == nil && onLog == nil {
		return nil
	}
	var mu sync.Mutex
	return func(event source.Event) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case source.Progress:
			onProgress(e.Done, e.Total, e.Message)
		case source.LogLine:
			onLog(e.Level, e.Logger, e.Data)
		}
	}
}

func (r Request) asker() func(context.Context, source.Question) (json.RawMessage, error) {
	answer := r.Answer
	if answer == nil {
		return nil
	}
	return func(ctx context.Context, q source.Question) (json.RawMessage, error) {
		result, err := answer(ctx, q.Method, q.Params)
		if err != nil && ctx.Err() == nil { // Its words are the host's, and not for a service.
			const codeInternal = -32603
			return nil, &source.RPCError{Code: codeInternal, Message: "the client has refused the request"}
		}
		return result, err
	}
}
