// Package serve is the one pipeline that every call goes through, however it
// arrives. Start reading at [Pipeline.Call].
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/accounts"
	"github.com/mcpgov/mcpgov/internal/serve/auditqueue"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/store"
)

// A Pipeline runs calls. It is safe for concurrent use.
type Pipeline struct {
	Sources    source.Kinds
	Sender     *downstream.Sender
	Accounts   *accounts.Service
	Memory     *throttle.Gate
	Processors *throttle.Gate
	Audit      *auditqueue.Writer
	Logger     *slog.Logger
	Limiter    throttle.Limiter
	Telemetry  *telemetry.Telemetry
	Ranker     discovery.Ranker
	Tokenizer  discovery.Tokenizer
	// State holds the results that are cut. It is nil if the store has none.
	State store.State
	// Shared is State, or else a state in this replica's memory. Mailbox is on it.
	Shared  store.State
	Mailbox *mailbox.Mailbox
	// Cipher is nil if the host has given none.
	Cipher store.Cipher
	// Intercept runs the host's interceptors, which end in [Proceed]. It is nil if there
	// are none. They have InterceptTimeout before a call, and as long again after it.
	Intercept        func(context.Context, Intercepted) (Reply, error)
	InterceptTimeout time.Duration
	// NotifyApproval may be nil.
	NotifyApproval func(context.Context, approval.Request)

	allowances   throttle.Allowances
	storedStates stateBudget

	mu       sync.RWMutex
	closed   bool
	inFlight sync.WaitGroup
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
	p.Mailbox.Close()
	drained := make(chan struct{})
	go func() {
		p.inFlight.Wait()
		p.Accounts.Wait()
		close(drained)
	}()
	var err error
	select {
	case <-drained:
	case <-ctx.Done():
		err = fmt.Errorf("calls are still under way: %w", ctx.Err())
	}
	for _, kind := range p.Sources {
		if closer, ok := kind.(source.Closer); ok {
			closer.Close(ctx)
		}
	}
	p.Sender.CloseStreams(ctx)
	p.Sender.Close()
	p.Limiter.Close(ctx)
	return errors.Join(err, p.Audit.Close(ctx))
}
