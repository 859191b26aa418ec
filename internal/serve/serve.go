// Package serve is the one pipeline that every call goes through, however it
// arrives: decide, validate, translate, throttle, send, translate back, record,
// answer.
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/auditqueue"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// A Pipeline runs calls. It is safe for concurrent use.
type Pipeline struct {
	Sender    *downstream.Sender
	Audit     *auditqueue.Writer
	Logger    *slog.Logger
	Limiter   throttle.Limiter
	Telemetry *telemetry.Telemetry
	Ranker    discovery.Ranker

	mu       sync.RWMutex
	closed   bool
	inFlight sync.WaitGroup
}

// Call runs one call for the caller of a view, and records it.
func (p *Pipeline) Call(ctx context.Context, view *catalog.View, request Request) (*Result, error) {
	if err := p.admit(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer p.inFlight.Done()
	c := p.newCall(view, request)
	result, failed := c.guarded(ctx)
	answer := &result
	answer.ExecutionID, answer.Outcome = c.ids.Execution, payloadlog.OutcomeOK
	if failed != nil {
		if failed.outcome == payloadlog.OutcomeFailed && ctx.Err() != nil {
			failed.outcome = payloadlog.OutcomeCanceled
		}
		*answer = c.errorResult(failed)
	}
	record := c.record(answer, failed)
	p.Telemetry.Called(ctx, &record)
	p.Audit.Write(record)
	if failed != nil && failed.hidden() {
		if !c.relayed {
			return nil, ErrUnknownTool
		}
		// The protocol's error would say that call_tool itself does not exist.
		*answer = c.errorResult(&failure{outcome: payloadlog.OutcomeUnknownTool, Message: unknownMessage + " Find one with " + discovery.SearchTools + "."})
	}
	return answer, nil
}

// guarded runs the call so that a panic, as in a host's function, fails it alone.
func (c *call) guarded(ctx context.Context) (result Result, failed *failure) {
	defer func() {
		if r := recover(); r != nil {
			if failed = internalFailure(fmt.Errorf("panic: %v", r)); c.validated != nil {
				failed = c.unsure(failed)
			}
			c.Logger.Error("mcpgov: a call panicked", "executionId", c.ids.Execution,
				"panic", c.redacted(failed.reason), "stack", string(debug.Stack()))
		}
	}()
	return withinNesting(c.run(ctx))
}

func (p *Pipeline) admit() error {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.closed {
		return catalog.ErrClosed
	}
	if err := p.Audit.Admit(); err != nil {
		return err
	}
	p.inFlight.Add(1)
	return nil
}

// Close refuses new calls, waits for those under way, and stores their records.
func (p *Pipeline) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	drained := make(chan struct{})
	go func() {
		p.inFlight.Wait()
		close(drained)
	}()
	var err error
	select {
	case <-drained:
	case <-ctx.Done():
		err = fmt.Errorf("calls are still under way: %w", ctx.Err())
	}
	p.Sender.Close(ctx)
	return errors.Join(err, p.Audit.Close(ctx))
}
