package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// A question is open while its ticket is in the mailbox. Taking that is the right to answer.
	ticketKey, answerKey = "question/", "answer/"
	questionIDLength     = 26 // That of rand.Text.
	// maxQuestionLifetime is for a question whose context has no earlier deadline.
	maxQuestionLifetime = 24 * time.Hour
	// cleanUpTimeout bounds what is done for a context that has ended.
	cleanUpTimeout = 2 * time.Second
)

// ErrNoQuestion refuses an answer.
var ErrNoQuestion = errors.New("no request of this session is waiting for that answer")

// An Answer is a client's response to a request of the server's.
type Answer struct {
	Result json.RawMessage  `json:"result,omitempty"`
	Error  *source.RPCError `json:"error,omitempty"`
}

// Ask opens a question, has send put it to the client under its ID, and waits for the answer.
func (s Session) Ask(ctx context.Context, send func(id string) error) (a Answer, err error) {
	if _, err := s.Record(ctx); errors.Is(err, ErrUnknown) {
		return Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxQuestionLifetime)
	defer cancel()
	m, tenant, id := s.keeper.mailbox, s.caller.Tenant, rand.Text()[:questionIDLength]
	deadline, _ := ctx.Deadline()
	if err := m.Post(ctx, tenant, s.key(ticketKey+id), nil, deadline); err != nil {
		return Answer{}, err
	}
	var encoded []byte
	if err = send(id); err == nil {
		encoded, err = m.Await(ctx, tenant, s.key(answerKey+id))
	}
	if err != nil {
		after, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		_, _ = m.Take(after, tenant, s.key(ticketKey+id)) // Or else it expires.
		return Answer{}, err
	}
	err = json.Unmarshal(encoded, &a)
	return a, err
}

// Answer passes an [Answer], encoded, to the open question of an ID, on whichever replica.
// Any other ID, and a second answer, is [ErrNoQuestion].
func (s Session) Answer(ctx context.Context, id string, encoded []byte) error {
	if len(id) != questionIDLength || !isBase32(id) {
		return ErrNoQuestion
	}
	m, tenant := s.keeper.mailbox, s.caller.Tenant
	// Once the ticket is taken nobody else can answer, so a client that hangs up does not stop this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signalLifetime)
	defer cancel()
	if _, err := m.Take(ctx, tenant, s.key(ticketKey+id)); errors.Is(err, store.ErrNotFound) {
		return ErrNoQuestion
	} else if err != nil {
		return err
	}
	return m.Post(ctx, tenant, s.key(answerKey+id), encoded, time.Now().Add(signalLifetime))
}

func isBase32(text string) bool { return strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == "" }

// Cancel tells whichever replica runs the session's request of an ID that it is cancelled.
func (s Session) Cancel(ctx context.Context, requestID []byte) error {
	if err := s.Spend(); err != nil {
		return err
	}
	return s.signal(ctx, cancelKey(requestID))
}

// AwaitCancel reports whether [Session.Cancel] names the request before ctx ends.
func (s Session) AwaitCancel(ctx context.Context, requestID []byte) bool {
	_, err := s.keeper.mailbox.Await(ctx, s.caller.Tenant, s.key(cancelKey(requestID)))
	return err == nil
}

func cancelKey(requestID []byte) string { return fmt.Sprintf("cancel/%x", sha256.Sum256(requestID)) }
