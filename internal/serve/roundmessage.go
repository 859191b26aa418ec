package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// A background call writes to its round every heartbeatInterval at least. After
	// maxSilence, the round takes its replica to have gone.
	heartbeatInterval, maxSilence = 3 * time.Second, 15 * time.Second
	// eventsInterval is the least time between two messages that have only events.
	eventsInterval = 100 * time.Millisecond
	// answerName is that of a background call's one question in inputRequests.
	answerName = "input"
	// messageCopies is how many times over a message is held, until its reply is translated.
	messageCopies = 3
)

// A round writes twice at most: its answer, and that it has stopped waiting.
const firstMessage, secondMessage = 0, 1

// A roundMessage passes between a [backgroundCall] and one of its rounds.
type roundMessage struct {
	// Answer and Stop are a round's. With neither, it is asked again.
	Answer json.RawMessage
	Stop   bool

	Events []storedEvent
	// The call's last message to a round has a question for the next round, which is
	// to write to Address, or else a reply or a failure.
	Question *source.Question
	Address  string
	Reply    *source.Reply
	Failure  *storedFailure
}

// A storedEvent is a [source.Event], in a form that decodes.
type storedEvent struct {
	Progress *source.Progress
	LogLine  *source.LogLine
}

func storedEventOf(event source.Event) (_ storedEvent, bytes int) {
	const overhead = 128
	switch e := event.(type) {
	case source.Progress:
		return storedEvent{Progress: &e}, overhead + len(e.Message)
	case source.LogLine:
		return storedEvent{LogLine: &e}, overhead + len(e.Logger) + len(e.Data)
	}
	return storedEvent{}, overhead
}

// A storedFailure is a [failure], in a form that another replica can read.
type storedFailure struct {
	Told                           failure
	Outcome                        payloadlog.Outcome
	Reason                         string
	Unsure, Private, InvalidParams bool
	RPC                            *source.RPCError
	Links                          []source.Question
	ErrorContent                   *errorContent
}

func (f *failure) store() storedFailure {
	return storedFailure{*f, f.outcome, f.reason, f.unsure, f.private, f.invalidParams, f.rpc, f.links, f.errorContent}
}

func (s storedFailure) restore() *failure {
	f := s.Told
	f.outcome, f.reason, f.unsure, f.private, f.invalidParams = s.Outcome, s.Reason, s.Unsure, s.Private, s.InvalidParams
	f.rpc, f.links, f.errorContent = s.RPC, s.Links, s.ErrorContent
	return &f
}

// An address is secret, so a message cannot be read in the store even if there is no cipher.
func toSource(address string, n int) string { return fmt.Sprintf("round/%s/in/%d", address, n) }
func toRound(address string, n int) string  { return fmt.Sprintf("round/%s/out/%d", address, n) }

// A roundMailbox carries the messages of one call.
type roundMailbox struct {
	mailbox *mailbox.Mailbox
	tenant  string
	// clean removes the call's credential, which a later round may no longer know.
	clean func([]byte) []byte
}

func (c *call) roundMailbox() roundMailbox {
	return roundMailbox{c.Mailbox, c.view.Caller.Tenant, new(c.copied()).withoutCredential}
}

func (p roundMailbox) send(ctx context.Context, key string, l roundMessage) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateTimeout)
	defer cancel()
	return p.mailbox.Post(ctx, p.tenant, key, p.clean(encodeSparse(l)), time.Now().Add(answerTimeout))
}

// await outlasts Close, which lets a call finish that has its answer, and ends one that waits for it.
func (p roundMailbox) await(ctx context.Context, key string) (l roundMessage, _ error) {
	data, err := p.mailbox.AwaitPastClose(ctx, p.tenant, key)
	if err == nil {
		err = decodeSparse(data, &l)
	}
	return l, err
}

// waitsAt is the end of a round whose call goes on in the background.
func waitsAt(address string, q source.Question) *failure {
	return inputRequired(need{questions: map[string]source.Question{answerName: q}, waiting: address})
}

// resumeWaiting gives a background call its answer, and stands in for its source until it asks again or ends.
func (c *call) resumeWaiting(ctx context.Context) (*source.Reply, error) {
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	post, address := c.roundMailbox(), c.round.Waiting
	err := post.send(ctx, toSource(address, firstMessage), roundMessage{Answer: c.round.answers[answerName]})
	for n := 0; err == nil; n++ {
		var l roundMessage
		listening, cancel := context.WithTimeout(ctx, maxSilence)
		l, err = post.await(listening, toRound(address, n))
		cancel()
		c.passOnEvents(l.Events)
		switch {
		case l.Question != nil:
			return nil, waitsAt(l.Address, *l.Question)
		case l.Failure != nil:
			return nil, l.Failure.restore()
		case l.Reply != nil:
			c.NoteSecrets(l.Reply.JSON)
			return l.Reply, c.Reserve(ctx, messageCopies*(int64(len(l.Reply.JSON))+sizeOf(l.Reply.Content)))
		}
	}
	c.dismiss(ctx, address, secondMessage)
	return nil, c.unsure(&failure{
		outcome: payloadlog.OutcomeFailed, reason: "no word came from the replica on which the call waited (" + err.Error() + ")",
		Message: "The call was lost while it waited for input, as when a gateway restarts.", Retryable: true,
	})
}

// passOnEvents is for those that a [dialog] has already made fit for the client.
func (c *call) passOnEvents(events []storedEvent) {
	for _, e := range events {
		switch {
		case c.request.Notify == nil:
		case e.Progress != nil && c.request.Client.WantsProgress:
			c.request.Notify(*e.Progress)
		case e.LogLine != nil:
			c.request.Notify(*e.LogLine)
		}
	}
}

// dismiss ends the background call at an address, if there is one. Failing that, its time runs out.
func (c *call) dismiss(ctx context.Context, address string, n int) {
	if address != "" {
		_ = c.roundMailbox().send(ctx, toSource(address, n), roundMessage{Stop: true})
	}
}
