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
	// eventsInterval is the least time between two letters that have only events.
	eventsInterval = 100 * time.Millisecond
	// answerName is that of a background call's one question in inputRequests.
	answerName = "input"
	// letterCopies is how many times over a letter is held, until its reply is translated.
	letterCopies = 3
)

// A round writes twice at most: its answer, and that it has stopped waiting.
const firstLetter, secondLetter = 0, 1

// A letter passes between a [backgroundCall] and one of its rounds.
type letter struct {
	// Answer and Stop are a round's. With neither, it is asked again.
	Answer json.RawMessage
	Stop   bool

	Events []letterEvent
	// The call's last letter to a round has a question for the next round, which is
	// to write to Address, or else a reply or a failure.
	Question *source.Question
	Address  string
	Reply    *source.Reply
	Failure  *storedFailure
}

// A letterEvent is a [source.Event], in a form that decodes.
type letterEvent struct {
	Progress *source.Progress
	LogLine  *source.LogLine
}

func letterEventOf(event source.Event) (_ letterEvent, bytes int) {
	const overhead = 128
	switch e := event.(type) {
	case source.Progress:
		return letterEvent{Progress: &e}, overhead + len(e.Message)
	case source.LogLine:
		return letterEvent{LogLine: &e}, overhead + len(e.Logger) + len(e.Data)
	}
	return letterEvent{}, overhead
}

// A storedFailure is a [failure], in a form that another replica can read.
type storedFailure struct {
	Told                           failure
	Outcome                        payloadlog.Outcome
	Reason                         string
	Unsure, Private, InvalidParams bool
	RPC                            *source.RPCError
	Links                          []source.Question
	Said                           *said
}

func (f *failure) store() storedFailure {
	return storedFailure{*f, f.outcome, f.reason, f.unsure, f.private, f.invalidParams, f.rpc, f.links, f.said}
}

func (s storedFailure) restore() *failure {
	f := s.Told
	f.outcome, f.reason, f.unsure, f.private, f.invalidParams = s.Outcome, s.Reason, s.Unsure, s.Private, s.InvalidParams
	f.rpc, f.links, f.said = s.RPC, s.Links, s.Said
	return &f
}

// An address is secret, so a letter cannot be read in the store even if there is no cipher.
func toSource(address string, n int) string { return fmt.Sprintf("round/%s/in/%d", address, n) }
func toRound(address string, n int) string  { return fmt.Sprintf("round/%s/out/%d", address, n) }

// A postOffice carries the letters of one call.
type postOffice struct {
	mailbox *mailbox.Mailbox
	tenant  string
	// clean removes the call's credential, which a later round may no longer know.
	clean func([]byte) []byte
}

func (c *call) postOffice() postOffice {
	return postOffice{c.Mailbox, c.view.Caller.Tenant, new(c.copied()).withoutCredential}
}

func (p postOffice) send(ctx context.Context, key string, l letter) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateTimeout)
	defer cancel()
	return p.mailbox.Post(ctx, p.tenant, key, p.clean(encodeSparse(l)), time.Now().Add(answerTimeout))
}

// await outlasts Close, which lets a call finish that has its answer, and ends one that waits for it.
func (p postOffice) await(ctx context.Context, key string) (l letter, _ error) {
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
	post, address := c.postOffice(), c.round.Waiting
	err := post.send(ctx, toSource(address, firstLetter), letter{Answer: c.round.answers[answerName]})
	for n := 0; err == nil; n++ {
		var l letter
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
			return l.Reply, c.Reserve(ctx, letterCopies*(int64(len(l.Reply.JSON))+sizeOf(l.Reply.Content)))
		}
	}
	c.dismiss(ctx, address, secondLetter)
	return nil, c.unsure(&failure{
		outcome: payloadlog.OutcomeFailed, reason: "no word came from the replica on which the call waited (" + err.Error() + ")",
		Message: "The call was lost while it waited for input, as when a gateway restarts.", Retryable: true,
	})
}

// passOnEvents is for those that a [dialog] has already made fit for the client.
func (c *call) passOnEvents(events []letterEvent) {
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
		_ = c.postOffice().send(ctx, toSource(address, n), letter{Stop: true})
	}
}
