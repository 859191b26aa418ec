package serve

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// An interception is the part of the host's interceptors in one attempt at a call.
type interception struct {
	*chain
	// last is their latest handoff.
	last handoff
	// callerLeft reports why the caller no longer waits, or nil.
	callerLeft func() error
	// replacedArguments are those that they passed on, if they differ from the caller's.
	replacedArguments json.RawMessage
	// note tells the audit record what they made of a reply that they changed, and
	// ownReason why that had been a failure.
	note, ownReason string
}

// interceptArguments runs the interceptors until they pass the call on, or end it.
func (c *call) interceptArguments(ctx context.Context) *failure {
	if c.Intercept == nil {
		return nil
	}
	defer c.waitedSince(time.Now())
	i := &interception{callerLeft: ctx.Err, chain: startChain(ctx, c.Intercept, Intercepted{
		ExecutionID: c.ids.Execution, CorrelationID: c.ids.Caller,
		Caller: c.view.Caller.Clone(), Tool: c.tool.Facts(), Arguments: asObject(c.validated),
		Method: string(c.request.Method), URI: c.uri(),
	})}
	c.interception, i.last = i, i.wait(c.InterceptTimeout)
	if !i.last.passedOn() {
		return &failure{outcome: payloadlog.OutcomeBlocked} // [call.interceptReply] has the last word.
	}
	if sameJSON(i.last.arguments, asObject(c.validated)) {
		return nil
	}
	i.replacedArguments = asObject(i.last.arguments)
	failed := c.accept(ctx, i.replacedArguments)
	if failed != nil {
		failed.Note = "The gateway had changed the arguments, so yours may not be at fault."
	}
	return failed
}

// asObject returns a copy of arguments, with {} for none.
func asObject(arguments json.RawMessage) json.RawMessage {
	if trimmed := bytes.TrimSpace(arguments); len(trimmed) == 0 || string(trimmed) == "null" {
		return json.RawMessage("{}")
	}
	return bytes.Clone(arguments)
}

// sendingContext returns the context that the interceptors passed on, made to end
// when the caller leaves or they return. Without interceptors it returns ctx.
func (i *interception) sendingContext(ctx context.Context) context.Context {
	if i == nil {
		return ctx
	}
	ctx, cancel := context.WithCancel(i.last.ctx)
	context.AfterFunc(i.ctx, cancel)
	return ctx
}

// interceptReply gives the interceptors the end of the call, and returns what they make of it.
func (c *call) interceptReply(a *answer, failed *failure) (*answer, *failure) {
	i := c.interception
	if i == nil {
		return a, failed
	}
	var given Reply // It stays zero if they have not passed the call on.
	if i.last.passedOn() {
		if failed == nil || !failed.outdated {
			c.leaveTurn() // A slow interceptor must not keep the target from others.
		}
		given = c.replyOf(a, failed)
		i.reply <- given.clone()
		i.last = i.wait(c.InterceptTimeout)
	}
	reply, err := i.last.reply, i.last.err
	final := given.Outcome == payloadlog.OutcomeDenied || given.Outcome == payloadlog.OutcomeQuarantined || given.Outcome == payloadlog.OutcomePending ||
		given.Outcome == payloadlog.OutcomeInputRequired
	if final || err == nil && given.Outcome != "" && reply.sameAs(given) {
		return a, failed
	}

	// What they have removed may be what shows a value to be secret.
	for _, text := range append([]json.RawMessage{given.Results, given.Headers, given.Meta}, given.Content...) {
		c.findSecrets(text)
	}
	if failed != nil {
		i.ownReason = failed.reason
	}
	switch err = cmp.Or(err, reply.check(given)); {
	case err != nil:
		return nil, c.interceptorFailed(err, given)
	case reply.Outcome == payloadlog.OutcomeOK:
		return c.replaced(a, given, reply), nil
	case reply.Outcome == payloadlog.OutcomeBlocked:
		message := cmp.Or(reply.Message, "The call was blocked.")
		i.note = "an interceptor blocked the " + stage(given) + ": " + message
		return nil, &failure{outcome: payloadlog.OutcomeBlocked, Message: message, Note: c.effect(given)}
	}
	failed.errorContent = nil // It may repeat what they have removed.
	if i.note, failed.Detail = "an interceptor reworded the failure", reply.Detail; reply.Message != "" && reply.Message != given.Message {
		failed.Message, failed.Note = reply.Message, c.effect(given)
	}
	return nil, failed
}

func (c *call) replyOf(a *answer, failed *failure) Reply {
	if failed != nil {
		r := Reply{Outcome: failed.outcome, Sent: c.sent, Message: failed.Message, Detail: failed.Detail}
		if s := failed.errorContent; s != nil {
			r.Results, r.Content, r.Meta = s.Structured, s.Content, s.Meta
		}
		return r
	}
	return Reply{Outcome: payloadlog.OutcomeOK, Sent: c.sent, Results: a.results(), Content: a.content, Headers: a.headers, Meta: a.meta, IsItem: c.item != nil}
}

// replaced returns the answer for a success of the interceptors' own making. They
// were given the answer a, or a failure or nothing if that is nil.
func (c *call) replaced(a *answer, given, reply Reply) *answer {
	c.interception.note = "an interceptor replaced the result"
	switch {
	case a == nil:
		a = &answer{provenance: c.provenance("gateway")}
		c.interception.note = "an interceptor gave a result in place of " + cmp.Or(string(given.Outcome), "the call")
	case slices.EqualFunc(reply.Content, given.Content, sameJSON): // The text may repeat the former results.
		reply.Content = slices.DeleteFunc(reply.Content, isReadable)
	case a.ownContent && sameJSON(reply.Results, given.Results): // These may repeat the former text.
		was, is := json.RawMessage(source.TextOf(given.Content)), json.RawMessage(source.TextOf(reply.Content))
		if sameJSON(given.Results, was) && compact(&is) == nil {
			reply.Results = is
		} else if sameJSON(given.Results, was) || sameJSON(given.Results, textOf(given.Content)) {
			reply.Results = textOf(reply.Content)
		}
	}
	if c.tellsRemoved(a.provenance.Next, given, reply) {
		a.provenance.Next = nil
	}
	a.setResults(reply.Results)
	if a.headers, a.meta = reply.Headers, reply.Meta; sameJSON(reply.Meta, given.Meta) { // It may repeat what they have removed.
		a.meta = nil
	}
	a.content, a.ownContent = reply.Content, a.ownContent && slices.ContainsFunc(reply.Content, isReadable)
	return a
}

func (c *call) interceptorFailed(err error, given Reply) *failure {
	i, f := c.interception, &failure{
		outcome: payloadlog.OutcomeBlocked, Message: "The " + stage(given) + " could not be checked.",
		Note: c.effect(given), Retryable: !c.sent || c.compiled.Route.Repeatable(),
	}
	i.note = fmt.Sprintf("an interceptor failed on the %s (%v)", stage(given), err)
	switch {
	case i.last.stack != nil:
		c.Logger.Error("mcpgov: an interceptor panicked", "executionId", c.ids.Execution, "panic", c.Redact(err.Error()), "stack", string(i.last.stack))
	case i.callerLeft() != nil:
		f.outcome, i.note = payloadlog.OutcomeCanceled, "the caller left before the interceptors had checked the "+stage(given)
	default:
		c.Logger.Warn("mcpgov: an interceptor failed", "executionId", c.ids.Execution, "error", c.Redact(err.Error()))
	}
	return f
}

// effect returns what a model must know before it calls again, when it is not told the given reply.
func (c *call) effect(given Reply) string {
	switch {
	case !c.sent:
		return "Nothing was sent."
	case c.compiled.Hints.ReadOnly:
		return ""
	case given.Outcome == payloadlog.OutcomeOK:
		return "The service has acted on the call; only its result is withheld."
	}
	return "The call was sent, and the service may have acted on it."
}

// stage names what the interceptors had before them.
func stage(given Reply) string {
	if given.Outcome == "" {
		return "call"
	}
	return "result"
}

// endInterception gives up on the interceptors of the attempt, if they still run.
func (c *call) endInterception() {
	if c.interception != nil {
		c.interception.abandon()
	}
}

// amend returns the arguments and the reason that a record holds, given the caller's
// arguments and the call's own reason.
func (i *interception) amend(arguments json.RawMessage, reason string) (json.RawMessage, string) {
	if i == nil {
		return arguments, reason
	}
	notes := []string{"", i.note, cmp.Or(reason, i.ownReason)}
	if i.replacedArguments != nil {
		arguments, notes[0] = i.replacedArguments, replacedNote
	}
	return arguments, joinNotes(notes...)
}
