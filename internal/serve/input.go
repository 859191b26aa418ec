package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// maxRounds is how often one call may ask for input.
	maxRounds = 100
	// maxRetries is how often in a row a service may ask to be called again with no question.
	// The pause before that doubles from firstRetryPause to longestRetryPause.
	maxRetries                         = 20
	firstRetryPause, longestRetryPause = 25 * time.Millisecond, time.Second
)

// A round is one pass of a call that takes several, because it needs input. Each is decided anew.
// A client that can be asked gets its questions between them. Any other repeats the call for each.
type round struct {
	carried
	answers map[string]json.RawMessage
	// entry is the key of the stored state that the round must use up, or "".
	entry string
	// retries counts the rounds in a row that had no question.
	retries int
}

// carried is what a round knows of those before it.
type carried struct {
	Rounds int
	// Counted reports that the call has been charged to its rate limits.
	Counted bool
	// SentTo is a digest of where earlier rounds went, or "" if none was sent.
	SentTo string
	// State is the service's own. Waiting is the address of a call that goes on in the background.
	State, Waiting string
	// Approval is nil unless the first round that was sent used one.
	Approval *usedApproval
	// Actions are those that the user has been asked to do. Action is the latest, if the answers are to that.
	Actions []actionKind
	Action  *userAction
}

// hasRounds reports whether MCP lets the method's result be that input is required.
func (m Method) hasRounds() bool { return m == "" || m == GetPrompt || m == ReadResource }

// continues reports whether an earlier round of the call has been sent.
func (c *call) continues() bool { return c.round != nil && c.round.SentTo != "" }

func (c *call) Continuation() source.Continuation {
	if c.round == nil || c.round.Action != nil {
		return source.Continuation{}
	}
	return source.Continuation{Answers: c.round.answers, State: c.round.State}
}

// runTool calls the tool that the request names, in as many rounds as need no new request.
func (c *call) runTool(ctx context.Context) (*answer, *failure) {
	var sent bool
	defer func() { c.sent = c.sent || sent }()
	for {
		a, failed := c.runRound(ctx)
		if failed == nil {
			return a, nil
		}
		if failed = c.nextRound(ctx, failed); failed != nil {
			return nil, c.afterEarlierRounds(failed)
		}
		sent = sent || c.sent
		c.sent, c.renewed, c.status, c.dialog = false, false, 0, nil
	}
}

// afterEarlierRounds amends the failure of a write's later round. A retry would begin with the first again.
func (c *call) afterEarlierRounds(f *failure) *failure {
	if !c.continues() || f.unsure || c.compiled == nil || c.compiled.Hints.ReadOnly {
		return f
	}
	if c.sent && c.round.Waiting != "" { // The source has run once, and speaks for all the rounds.
		return f
	}
	f.Note = strings.TrimSpace(f.Note + " An earlier round of this call was sent, and the service may have acted on that.")
	if !c.compiled.Route.Repeatable() {
		f.Retryable, f.RetryAfterSeconds = false, 0
	}
	return f
}

// nextRound gets what a round has failed for want of, and returns nil if the call can go on.
func (c *call) nextRound(ctx context.Context, failed *failure) *failure {
	if failed.need == nil {
		return c.askForAction(ctx, failed)
	}
	next := &round{carried: c.carry(), answers: map[string]json.RawMessage{}}
	next.SentTo, next.State, next.Waiting, next.Approval = c.destination(), failed.need.state, failed.need.waiting, c.usedApproval()
	questions := failed.need.questions
	if len(questions) == 0 && c.round != nil {
		next.retries = c.round.retries + 1
	}
	switch {
	case next.Rounds > maxRounds || next.retries >= maxRetries:
		c.dismiss(ctx, next.Waiting, firstMessage)
		return c.unsure(c.failureOf(source.Answered("kept asking to be called again, and did not finish")))
	case len(questions) == 0:
		if err := delay.For(ctx, min(firstRetryPause<<next.retries, longestRetryPause)); err != nil {
			return c.unsure(internalFailure(err))
		}
	case c.request.Ask == nil:
		if unstored := c.handOver(ctx, failed, questions, next.carried); unstored != nil {
			c.dismiss(ctx, next.Waiting, firstMessage)
			return c.unsure(unstored)
		}
		return failed
	default:
		if failed := c.askAll(ctx, questions, next.answers, answerTimeout); failed != nil {
			return c.unsure(failed)
		}
	}
	return c.begin(ctx, next)
}

// carry returns what any next round inherits from this one.
func (c *call) carry() carried {
	next := carried{Rounds: 1, Counted: c.counted}
	if r := c.round; r != nil {
		next.Rounds, next.Actions = r.Rounds+1, r.Actions
	}
	return next
}

// destination stands for where the call is sent. A service's state must reach no other.
func (c *call) destination() string {
	route := c.compiled.Route
	method, path := route.Source.Operation()
	if route.Target == nil {
		return digestOf(c.tool.ID())
	}
	return digestOf(c.tool.ID(), route.Target.Address(), method, path)
}

// askAll puts each question to the client, and fills in answers.
func (c *call) askAll(ctx context.Context, questions map[string]source.Question, answers map[string]json.RawMessage, timeout time.Duration) *failure {
	d := c.newDialog()
	for _, name := range slices.Sorted(maps.Keys(questions)) {
		answer, err := d.put(ctx, questions[name], timeout)
		if refused, ok := errors.AsType[*source.RPCError](err); ok {
			f := unanswered(fmt.Sprintf("the client refused %s with the code %d", questions[name].Method, refused.Code))
			f.Retryable = false
			return f
		} else if err != nil {
			return c.failureOf(err)
		}
		if failed := c.reserveMore(ctx, sendingCopies*int64(len(answer))); failed != nil {
			return failed
		}
		answers[name] = answer
	}
	return nil
}

// begin makes next the call's round, under the configuration as it is now.
func (c *call) begin(ctx context.Context, next *round) *failure {
	view, failed := c.newDialog().decideAgain(ctx)
	if failed != nil {
		return failed
	}
	if c.round != nil {
		next.entry = c.round.entry
	}
	c.view, c.waited, c.round = view, 0, next
	return nil
}

// checkRound takes in what the client has brought to a call that it repeats, and stops a
// round that cannot follow those before it.
func (c *call) checkRound(ctx context.Context) *failure {
	if c.round == nil && (c.request.RequestState != "" || c.request.InputResponses != nil) {
		if failed := c.takeOver(ctx); failed != nil {
			return failed
		}
	}
	switch r := c.round; {
	case r == nil:
	case r.Action != nil && !r.Action.accepted(r.answers):
		return r.Action.Failure.restore()
	case r.SentTo != "" && r.SentTo != c.destination():
		return &failure{
			outcome: payloadlog.OutcomeFailed, reason: "the tool's target or endpoint changed between two rounds",
			Message: "The tool was changed while the call waited for input, so the call cannot go on.", Retryable: c.compiled.Route.Repeatable(),
		}
	}
	return nil
}
