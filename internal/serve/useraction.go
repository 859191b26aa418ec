package serve

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// Together these stay under a minute, after which many clients give up on a call. The
// model would then not get the text that says how to go on.
const (
	// actionTimeout is how long a call stays open for the user to accept an action.
	actionTimeout = 35 * time.Second
	// A user accepts a link before opening it, but the wait for an approval once that is over.
	connectGrace, approvalGrace = 20 * time.Second, 3 * time.Second
	actionPoll                  = 250 * time.Millisecond
)

// A userAction is something that a person must do elsewhere before a call can be sent. The user is
// told by elicitation, once. Accepting grants nothing: it only has the call tried again.
type userAction struct {
	Kind actionKind
	// Questions are the names of those asked.
	Questions []string
	// Failure is the call's answer if the user declines.
	Failure storedFailure
}

type actionKind string

const (
	getApproval    actionKind = "approval"
	connectAccount actionKind = "account"
	// visitLinks is for the links of a service's own refusal.
	visitLinks actionKind = "links"
)

func (e *userAction) accepted(answers map[string]json.RawMessage) bool {
	return !slices.ContainsFunc(e.Questions, func(name string) bool { return !source.Accepted(answers[name]) })
}

// actionFor returns the action that would mend a failure, if any, with its questions.
func (c *call) actionFor(f *failure) (actionKind, []source.Question) {
	type elicitation struct {
		Mode    string          `json:"mode"`
		Message string          `json:"message"`
		URL     string          `json:"url"`
		Schema  json.RawMessage `json:"requestedSchema"`
	}
	ask := func(e elicitation) []source.Question {
		return []source.Question{{Method: source.Elicit, Params: encodeSparse(e)}}
	}
	switch {
	case !c.request.Method.hasRounds(), c.continues(), c.sent && c.approval.taken:
	case f.outcome == payloadlog.OutcomePending:
		return getApproval, ask(elicitation{
			Mode: "form", Schema: json.RawMessage(`{"type":"object","properties":{}}`),
			Message: "The call of " + c.tool.Name() + " needs approval by an approver, and has not been sent (approval ID " + f.ApprovalID +
				"). Accept once it is approved, to go on with it. Accepting does not approve it.",
		})
	case f.ConnectURL != "" && (!c.sent || c.compiled.Route.Repeatable()):
		return connectAccount, ask(elicitation{Mode: "url", URL: f.ConnectURL, Message: f.Message})
	case f.links != nil && f.rpc == nil:
		return visitLinks, f.links
	}
	return "", nil
}

// askForAction returns nil if a failed call is worth another round, because the user has done what it needed.
func (c *call) askForAction(ctx context.Context, failed *failure) *failure {
	kind, list := c.actionFor(failed)
	if kind == "" {
		return failed
	}
	next := &round{carried: c.carry(), answers: map[string]json.RawMessage{}}
	if slices.Contains(next.Actions, kind) {
		if e := c.round.Action; e == nil || e.Kind != kind || !e.accepted(c.round.answers) || !c.awaitAction(ctx, kind, failed) {
			return failed
		}
		return c.begin(ctx, next)
	}

	next.Actions, next.Action = append(next.Actions, kind), &userAction{Kind: kind, Failure: failed.store()}
	questions := map[string]source.Question{}
	for i, q := range list {
		if !c.canAsk(q.Needs()) {
			return failed
		}
		name := string(kind) + "-" + strconv.Itoa(i+1)
		questions[name], next.Action.Questions = q, append(next.Action.Questions, name)
	}
	if c.request.Ask == nil {
		_ = c.handOver(ctx, failed, questions, next.carried) // Or else its text does.
		return failed
	}
	if c.askAll(ctx, questions, next.answers, actionTimeout) != nil || !next.Action.accepted(next.answers) {
		return failed
	}
	return c.begin(ctx, next)
}

// awaitAction reports whether an action that the user has accepted is over within a short time.
func (c *call) awaitAction(ctx context.Context, kind actionKind, failed *failure) bool {
	var grace time.Duration
	var over func() bool
	switch kind {
	case getApproval:
		grace, over = approvalGrace, func() bool {
			r, err := c.view.Approvals(c.State).Get(ctx, failed.ApprovalID)
			return err == nil && r.Status != approval.Pending
		}
	case connectAccount:
		grace, over = connectGrace, func() bool {
			_, err := c.findCredential(ctx)
			return err == nil
		}
	default: // Only the service knows, and it has just been asked.
		return false
	}
	for end := time.Now().Add(grace); time.Now().Before(end) && !c.closing() && delay.For(ctx, actionPoll) == nil; {
		if over() {
			return true
		}
	}
	return false
}

func (p *Pipeline) closing() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.closed
}
