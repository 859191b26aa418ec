package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// maxBacklog bounds, in bytes, the events that a background call has not yet passed on. It drops any more.
const maxBacklog = 256 << 10

// A backgroundCall joins a source that blocks while it asks to a client that must be answered
// to be asked. The source runs on a goroutine of its own. If it asks, the first round ends, and
// it stays on this replica. Later rounds, on any replica, reach it by [roundMessage].
type backgroundCall struct {
	// source is the source's copy of the call. Until ended is done, only the source may touch it.
	source *call
	ended  context.Context
	stop   context.CancelFunc
	reply  *source.Reply
	failed *failure

	questions chan openQuestion
	// more signals that the backlog has grown.
	more chan struct{}

	mu sync.Mutex
	// notify is the first round's, until that ends. Events then go to the backlog.
	notify       func(source.Event)
	parked       bool
	backlog      []storedEvent
	backlogBytes int
}

type openQuestion struct {
	source.Question
	answer chan json.RawMessage
}

// sendInBackground is [call.converse] for a client that takes rounds.
func (c *call) sendInBackground(ctx context.Context) (*source.Reply, error) {
	// The source may ask before it is ready, and by then the round must have its intent and its approval.
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	b := c.startInBackground(ctx)
	defer context.AfterFunc(ctx, b.stop)()
	select {
	case <-b.ended.Done():
		s := b.source
		s.request.Memory.Hold.Release()
		c.view, c.sent, c.status, c.secrets = s.view, s.sent, s.status, s.secrets
		if b.failed != nil {
			return nil, b.failed
		}
		return b.reply, nil
	case q := <-b.questions:
		b.mu.Lock()
		b.notify, b.parked = nil, true
		b.mu.Unlock()
		address, post := rand.Text(), c.roundMailbox()
		hold := c.request.Memory.Hold.Detach(RequestBytes + maxBacklog + c.reserved.arguments)
		ctx := context.WithoutCancel(ctx)
		c.inFlight.Go(func() { b.attend(ctx, post, hold, address, q) })
		return nil, waitsAt(address, q.Question)
	}
}

func (c *call) startInBackground(ctx context.Context) *backgroundCall {
	s := new(c.copied())
	b := &backgroundCall{source: s, notify: c.request.Notify, questions: make(chan openQuestion), more: make(chan struct{}, 1)}
	s.inBackground, s.sent, s.ready, s.turn, s.reserved = true, false, false, nil, reserved{}
	s.sending = time.Now()
	s.request.Ask, s.request.Notify, s.request.Memory = b.ask, b.event, Memory{Hold: c.Memory.NewHold(clientOf(c.view))}
	s.request.Client.WantsProgress = true // A later round may.

	var end context.CancelFunc
	ctx = context.WithoutCancel(ctx)
	b.ended, end = context.WithCancel(ctx)
	ctx, b.stop = context.WithCancel(ctx)
	go func() {
		defer end()
		defer b.stop()
		defer func() {
			if r := recover(); r != nil {
				b.failed = s.panicked(r)
			}
		}()
		b.failed = s.unsure(internalFailure(errors.New("its goroutine exited")))
		reply, err := s.converse(ctx)
		b.reply, b.failed = reply, s.failureOf(err)
	}()
	return b
}

// ask is the source's [Request.Ask].
func (b *backgroundCall) ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	open := openQuestion{q, make(chan json.RawMessage, 1)}
	select {
	case b.questions <- open:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case answer := <-open.answer:
		return answer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// event is the source's [Request.Notify].
func (b *backgroundCall) event(event source.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.parked {
		if b.notify != nil {
			b.notify(event)
		}
		return
	}
	if e, size := storedEventOf(event); b.backlogBytes+size <= maxBacklog {
		b.backlog, b.backlogBytes = append(b.backlog, e), b.backlogBytes+size
	}
	select {
	case b.more <- struct{}{}:
	default:
	}
}

func (b *backgroundCall) takeBacklog() []storedEvent {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.backlog
	b.backlog, b.backlogBytes = nil, 0
	return events
}

// attend serves the call's later rounds, each at an address of its own, until the source has ended.
func (b *backgroundCall) attend(ctx context.Context, post roundMailbox, hold *throttle.Hold, address string, q openQuestion) {
	defer hold.Release()
	for address != "" {
		waiting, cancel := context.WithTimeout(b.ended, answerTimeout)
		l, err := post.await(waiting, toSource(address, firstMessage))
		cancel()
		if err != nil || l.Stop {
			b.giveUp(err)
			_ = post.send(ctx, toRound(address, 0), b.lastMessage()) // The client may yet come for it.
			b.recordEnd("no round was under way")
			break
		}
		if l.Answer != nil {
			q.answer <- l.Answer
			q = openQuestion{}
		}
		var received bool
		if address, q, received = b.report(ctx, post, address, q); !received {
			b.recordEnd("its round had ended before it")
		}
	}
	b.source.request.Memory.Hold.Release()
}

// giveUp ends a source that waits for an answer, unless it has ended by itself. Cause is nil if it was dismissed.
func (b *backgroundCall) giveUp(cause error) {
	running := b.ended.Err() == nil
	b.stop()
	<-b.ended.Done()
	if running && b.failed != nil && b.failed.outcome == payloadlog.OutcomeFailed {
		b.failed = b.source.unsure(unanswered(fmt.Sprintf("no answer came (%v)", cmp.Or(cause, context.Canceled))))
	}
}

// report tells one round what the source does, until that asks or ends. It returns the next
// round's address and question, if there is one. Q is one that the round has left unanswered, or zero.
func (b *backgroundCall) report(ctx context.Context, post roundMailbox, address string, q openQuestion) (next string, _ openQuestion, received bool) {
	attended, left := context.WithCancel(ctx)
	var listener sync.WaitGroup
	defer listener.Wait()
	defer left()
	listener.Go(func() {
		if _, err := post.await(attended, toSource(address, secondMessage)); err == nil {
			left()
		}
	})
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()

	for n := 0; attended.Err() == nil; n++ {
		var l roundMessage
		if q.answer == nil {
			select {
			case q = <-b.questions:
			case <-b.ended.Done():
				l = b.lastMessage()
			case <-b.more:
			case <-heartbeat.C:
			case <-attended.Done():
				continue
			}
		}
		if l.Events = append(l.Events, b.takeBacklog()...); q.answer != nil {
			l.Question, l.Address = &q.Question, rand.Text()
		}
		if post.send(ctx, toRound(address, n), l) != nil {
			break
		}
		if l.Question != nil || l.Reply != nil || l.Failure != nil {
			return l.Address, q, true
		}
		_ = delay.For(b.ended, eventsInterval) // Or a flood of events would fill the store, and hold the result back.
	}
	b.stop()
	<-b.ended.Done()
	return "", openQuestion{}, false
}

// lastMessage says how the source has ended.
func (b *backgroundCall) lastMessage() roundMessage {
	if b.failed != nil {
		return roundMessage{Events: b.takeBacklog(), Failure: new(b.failed.store())}
	}
	return roundMessage{Events: b.takeBacklog(), Reply: b.reply}
}

// recordEnd records an end that no round may come to know of.
func (b *backgroundCall) recordEnd(when string) {
	s := b.source
	outcome, reason := payloadlog.OutcomeOK, fmt.Sprintf("the call %s, which had asked for input, ended when %s", s.ids.Execution, when)
	if b.failed != nil {
		outcome, reason = b.failed.outcome, joinNotes(reason, b.failed.reason)
	}
	s.ids.Execution = txn.NewID()
	r := s.newRecord(outcome, reason, nil, 0)
	r.Sent, r.Duration = new(s.sent), time.Since(s.began)
	s.Audit.Write(r)
}
