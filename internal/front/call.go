package front

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
)

// A call is a tools/call, with what its client has asked for and can take.
type call struct {
	serve.Request
	modern bool
	// A client asks for progress with a token, and from 2026-07-28 for log lines with a level.
	progressToken mcp.ProgressToken
	logLevel      mcp.LoggingLevel
}

// callOf reads a call that mcp-go has decoded.
func callOf(ctx context.Context, req *mcp.CallToolRequest) call {
	c := call{modern: server.IsModernRequest(ctx), Request: serve.Request{
		Tool:          realName(req.Params.Name, req.Params.Meta),
		Arguments:     req.Params.RawArguments,
		CorrelationID: req.Header.Get(correlationHeader),
	}}
	c.readMeta(req.Params.Meta)
	if c.modern {
		c.RequestState = req.Params.RequestState
		if responses := req.Params.InputResponses; responses != nil {
			c.InputResponses, _ = json.Marshal(responses) // They are held as they arrived.
		}
	}
	return c
}

func (c *call) readMeta(meta *mcp.Meta) {
	if meta == nil {
		return
	}
	c.progressToken = meta.ProgressToken
	if c.modern {
		c.logLevel = meta.LogLevel()
	}
}

func (c call) wantsEvents() bool { return c.progressToken != nil || c.logLevel != "" }

// A notifier sends a notification to the client of one call.
type notifier func(method string, params map[string]any)

// run runs the call, for either front. Unless notify is nil, it gets the events that the
// client has asked for: one at a time, and none after run returns.
func (c call) run(ctx context.Context, view View, notify notifier) (*serve.Result, error) {
	request := c.Request
	if notify != nil {
		events := &events{call: c, notify: notify}
		request.Notify = events.send
		defer events.end()
	}
	result, err := view.Call(ctx, request)
	if err == nil && !c.modern {
		result = result.WithoutInput()
	}
	return result, err
}

// events turns those of a call into notifications.
type events struct {
	call   call
	notify notifier
	mu     sync.Mutex
	ended  bool
}

func (e *events) send(event source.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended {
		return
	}
	switch event := event.(type) {
	case source.Progress:
		params := map[string]any{"progressToken": e.call.progressToken, "progress": event.Done}
		if event.Total != 0 {
			params["total"] = event.Total
		}
		if event.Message != "" {
			params["message"] = event.Message
		}
		if e.call.progressToken != nil {
			e.notify(string(mcp.MethodNotificationProgress), params)
		}
	case source.LogLine:
		if mcp.LoggingLevel(event.Level).ShouldSendTo(e.call.logLevel) {
			e.notify(string(mcp.MethodNotificationMessage), map[string]any{"level": event.Level, "data": event.Data})
		}
	}
}

func (e *events) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ended = true
}
