package serve

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
	// note tells the audit record of a reply that they replaced.
	note string
}

// interceptArguments runs the interceptors until they pass the call on. If they end it
// instead, the failure only stands in for what [call.interceptReply] makes of that.
func (c *call) interceptArguments(ctx context.Context) *failure {
	if c.Intercept == nil {
		return nil
	}
	defer c.waitedSince(time.Now())
	c.interception = &interception{callerLeft: ctx.Err, chain: startChain(ctx, c.Intercept, Intercepted{
		ExecutionID: c.ids.Execution, CorrelationID: c.ids.Caller,
		Caller: c.view.Caller.Clone(), Tool: c.tool.Facts(), Arguments: asObject(c.validated),
	})}
	i := c.interception
	switch i.last = i.wait(c.InterceptTimeout); {
	case i.last.ctx == nil:
		return &failure{}
	case sameJSON(i.last.arguments, asObject(c.validated)):
		return nil
	}
	i.replacedArguments = asObject(i.last.arguments)
	return c.accept(ctx, i.replacedArguments)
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
	var given Reply
	if i.last.ctx != nil {
		if failed == nil || !failed.outdated {
			c.leaveTurn() // A slow interceptor must not keep the target from others.
		}
		given = c.replyOf(a, failed)
		i.reply <- given.clone()
		i.last = i.wait(c.InterceptTimeout)
	}
	switch reply := i.last.reply; {
	case given.Outcome == payloadlog.OutcomeDenied, given.Outcome == payloadlog.OutcomeQuarantined:
		return nil, failed
	case i.last.err != nil:
		return nil, c.interceptorFailed(i.last.err, given)
	case reply.Outcome == payloadlog.OutcomeBlocked:
		message := cmp.Or(c.Redact(reply.Message), "The call was blocked.")
		return nil, c.blocked(&failure{reason: "an interceptor blocked the " + stage(given) + ": " + message, Message: message}, given)
	case reply.Outcome == payloadlog.OutcomeOK:
		return c.replaceAnswer(a, given, reply)
	case reply.Outcome == "" || reply.Outcome != given.Outcome:
		return nil, c.interceptorFailed(fmt.Errorf("its reply has the outcome %.40q", reply.Outcome), given)
	case reply.Message != given.Message || reply.Detail != given.Detail:
		failed.Message, failed.Detail, i.note = reply.Message, reply.Detail, "an interceptor reworded the failure"
	}
	return nil, failed
}

func (c *call) replyOf(a *answer, failed *failure) Reply {
	if failed != nil {
		return Reply{Outcome: failed.outcome, Sent: c.sent, Message: failed.Message, Detail: failed.Detail}
	}
	return Reply{Outcome: payloadlog.OutcomeOK, Sent: c.sent, Results: a.results(), Content: a.content}
}

// replaceAnswer returns the answer for a reply of the interceptors that is a success.
// They were given the answer a, or a failure or nothing if that is nil.
func (c *call) replaceAnswer(a *answer, given, reply Reply) (*answer, *failure) {
	sameResults := sameJSON(reply.Results, given.Results)
	sameContent := slices.EqualFunc(reply.Content, given.Content, sameJSON)
	if a != nil && sameResults && sameContent {
		return a, nil
	}
	if err := reply.compact(); err != nil {
		return nil, c.interceptorFailed(err, given)
	}
	c.interception.note = "an interceptor replaced the result"
	switch {
	case a == nil:
		a = &answer{provenance: c.provenance("gateway")}
		c.interception.note = "an interceptor gave a result in place of " + cmp.Or(string(given.Outcome), "the call")
	case sameContent:
		reply.Content, a.ownContent = slices.DeleteFunc(reply.Content, isReadable), false
	case sameResults && a.ownContent && bytes.Equal(given.Results, textOf(given.Content)):
		reply.Results = textOf(reply.Content) // They were only its text.
	}
	a.setResults(reply.Results)
	a.content, a.ownContent = reply.Content, a.ownContent && slices.ContainsFunc(reply.Content, isReadable)
	return a, nil
}

// sameJSON overlooks what encoding a value again may change: spacing, escapes and the order of members.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, errX := jsontext.AppendFormat(nil, a, jsontext.ReorderRawObjects(true))
	y, errY := jsontext.AppendFormat(nil, b, jsontext.ReorderRawObjects(true))
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// isReadable reports whether a content block holds text, and not only an image or other bytes.
func isReadable(block json.RawMessage) bool {
	var b struct {
		Data     json.RawMessage
		Resource struct{ Blob json.RawMessage }
	}
	return json.Unmarshal(block, &b) != nil || b.Data == nil && b.Resource.Blob == nil
}

// compact checks the JSON of a reply, and puts it on one line, as a stream of events needs.
func (r *Reply) compact() error {
	if len(r.Results) == 0 {
		r.Results = json.RawMessage("null")
	}
	compact := func(text *json.RawMessage) error {
		return (*jsontext.Value)(text).Compact(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(false))
	}
	if compact(&r.Results) != nil {
		return errors.New("the results of its reply are not JSON")
	}
	for i := range r.Content {
		var block struct{ Type string }
		if compact(&r.Content[i]) != nil || json.Unmarshal(r.Content[i], &block) != nil || block.Type == "" {
			return errors.New("its reply has content that is no JSON object with a type")
		}
	}
	return nil
}

func (c *call) interceptorFailed(err error, given Reply) *failure {
	f := c.blocked(&failure{
		reason:  fmt.Sprintf("an interceptor failed on the %s (%v)", stage(given), err),
		Message: "The " + stage(given) + " could not be checked.", Retryable: !c.sent || c.compiled.Route.Repeatable(),
	}, given)
	i := c.interception
	switch {
	case i.last.stack != nil:
		c.Logger.Error("mcpgov: an interceptor panicked", "executionId", c.ids.Execution, "panic", c.Redact(err.Error()), "stack", string(i.last.stack))
	case i.callerLeft() != nil:
		f.outcome = payloadlog.OutcomeCanceled
	default:
		c.Logger.Warn("mcpgov: an interceptor failed", "executionId", c.ids.Execution, "error", c.Redact(err.Error()))
	}
	return f
}

// blocked completes a failure with what a model must know before it calls again.
func (c *call) blocked(f *failure, given Reply) *failure {
	f.outcome = payloadlog.OutcomeBlocked
	switch {
	case !c.sent:
		f.Note = "Nothing was sent."
	case c.compiled.Hints.ReadOnly:
	case given.Outcome == payloadlog.OutcomeOK:
		f.Note = "The service has acted on the call; only its result is withheld."
	default:
		f.Note = "The call was sent, and the service may have acted on it."
	}
	return f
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
	notes := []string{"", i.note, reason}
	if i.replacedArguments != nil {
		arguments, notes[0] = i.replacedArguments, "an interceptor replaced the arguments"
	}
	return arguments, strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}
