package front

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/source"
)

// maxOpenQuestions is how many of a call's questions a client may have to answer at once.
const maxOpenQuestions = 32

// events passes a call's events and questions to its outlet, until the call ends.
type events struct {
	ctx           context.Context
	out           outlet
	progressToken mcp.ProgressToken
	// level is the one that the request states, unless the client has a session.
	level     mcp.LoggingLevel
	inSession bool

	mu    sync.Mutex
	ended bool
	// open holds the way to give up each question that has no answer yet.
	open   map[context.Context]context.CancelFunc
	asking sync.WaitGroup
}

func (e *events) send(event source.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended {
		return
	}
	switch event := event.(type) {
	case source.Progress:
		if e.progressToken == nil {
			return
		}
		params := map[string]any{"progressToken": e.progressToken, "progress": event.Done}
		if event.Total != 0 {
			params["total"] = event.Total
		}
		if event.Message != "" {
			params["message"] = event.Message
		}
		e.out.notify(string(mcp.MethodNotificationProgress), params)
	case source.SessionBegan:
		e.out.sessionBegan(e.ctx, event)
	case source.LogLine:
		if mcp.LoggingLevel(event.Level).ShouldSendTo(e.logLevel()) {
			e.out.notify(string(mcp.MethodNotificationMessage), logParams(event))
		}
	}
}

func (e *events) logLevel() mcp.LoggingLevel {
	if e.inSession {
		return e.out.logLevel(e.ctx)
	}
	return e.level
}

// logParams returns the params of notifications/message.
func logParams(line source.LogLine) map[string]any {
	params := map[string]any{"level": line.Level, "data": line.Data}
	if line.Logger != "" {
		params["logger"] = line.Logger
	}
	return params
}

func (e *events) ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	if err := e.beginQuestion(ctx, giveUp); err != nil {
		return nil, err
	}
	defer e.endQuestion(ctx)
	return e.out.ask(ctx, q)
}

func (e *events) beginQuestion(ctx context.Context, giveUp context.CancelFunc) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.ended:
		return errors.New("the call has ended")
	case len(e.open) == maxOpenQuestions:
		return &source.RPCError{Code: mcp.INTERNAL_ERROR, Message: fmt.Sprintf("The client already has %d requests to answer.", maxOpenQuestions)}
	case e.open == nil:
		e.open = map[context.Context]context.CancelFunc{}
	}
	e.open[ctx] = giveUp
	e.asking.Add(1)
	return nil
}

func (e *events) endQuestion(ctx context.Context) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.open, ctx)
	e.asking.Done()
}

// end gives up the open questions, and waits until the client has been told so.
func (e *events) end() {
	e.mu.Lock()
	e.ended = true
	for _, giveUp := range e.open {
		giveUp()
	}
	e.mu.Unlock()
	e.asking.Wait()
}
