package serve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// maxRefusedCapture bounds, in bytes, each captured payload of a call that was refused.
	maxRefusedCapture = 1024
	// maxBriefText bounds each text of a brief record, and in any the names and the provenance.
	maxBriefText = 256
)

// intent returns the record that stands until the call ends.
func (c *call) intent() payloadlog.Record {
	r := c.newRecord(payloadlog.OutcomeUnknown, "", nil, c.maxCapture(nil))
	r.Claims = c.recordedClaims(maxClaims)
	r.Reason = joinNotes("the call is under way, or the gateway stopped before it ended; it may have taken effect", c.decisions())
	return r
}

// record returns the audit record of a call that has ended.
func (c *call) record(answer *Result, failed *failure) payloadlog.Record {
	var reason string
	var response []byte
	switch {
	case failed != nil && failed.unread:
		return c.briefRecord(failed)
	case failed != nil:
		reason = failed.reason
		c.findSecrets([]byte(reason))
		if !failed.hidden() && !failed.private {
			response = []byte(answer.Text)
		}
	case answer.Object != nil:
		response = answer.Object
		c.NoteSecrets(response)
	case c.compiled != nil:
		answer = cmp.Or(c.whole, answer)
		if response = answer.Structured; response == nil && answer.Text != "" { // A file has only its provenance recorded.
			response = []byte(answer.Text)
		} else if response == nil {
			response = encodeSparse(map[string][]json.RawMessage{"content": slices.DeleteFunc(slices.Clone(answer.Content), isBytes)})
		} else if c.compiled.PayloadLog && c.interception != nil && c.interception.note != "" {
			response = withReadableContent(answer)
		}
		c.NoteSecrets(response)
	}
	r := c.newRecord(answer.Outcome, joinNotes(c.note, reason), response, c.maxCapture(failed))
	r.Claims, r.Reason = c.recordedClaims(maxClaims), joinNotes(c.decisions(), r.Reason)
	r.Sent, r.Status, r.Duration = new(c.sent), c.status, time.Since(c.began)
	return r
}

// joinNotes returns those that are not empty, as one reason.
func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

// briefRecord returns the record of a call that was refused past its caller's allowance,
// or unread. That of a large call has no text of the caller's, which could be redacted only
// by searching all of the call for secrets.
func (c *call) briefRecord(failed *failure) payloadlog.Record {
	r := c.bareRecord(failed.outcome)
	r.Reason = pastAllowanceReason
	if c.size() <= largeCall {
		c.findSecrets([]byte(failed.reason))
		r = c.newRecord(failed.outcome, failed.reason, nil, 0)
		r.Reason = shortened(c.valueRedactor(), r.Reason, maxBriefText)
	} else if failed.outcome == payloadlog.OutcomeThrottled || failed.unread { // The words are the gateway's own.
		r.Reason = failed.reason
	}
	r.Claims = c.recordedClaims(maxRefusedCapture)
	r.Tool, r.Sent, r.Duration = cmp.Or(r.Tool, "…"), new(false), time.Since(c.began)
	return r
}

// maxCapture returns how much of each payload is recorded, which is zero if capture is off.
func (c *call) maxCapture(failed *failure) int {
	if c.compiled == nil || !c.compiled.PayloadLog {
		return 0
	}
	limit := cmp.Or(c.compiled.MaxCapture, payloadlog.DefaultMaxBytes)
	if c.refused(failed) {
		return min(limit, maxRefusedCapture)
	}
	return limit
}

// withReadableContent returns a success's structured content with any text blocks, which need not say the same.
func withReadableContent(r *Result) []byte {
	var blocks [][]byte
	for _, block := range r.Content {
		if isReadable(block) {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) == 0 {
		return r.Structured
	}
	return fmt.Appendf(nil, `%s,"content":[%s]}`, r.Structured[:len(r.Structured)-1], bytes.Join(blocks, []byte(",")))
}

// bareRecord returns a record with no text from the call's message or from a downstream.
func (c *call) bareRecord(outcome payloadlog.Outcome) payloadlog.Record {
	caller := c.view.Caller
	r := payloadlog.Record{
		ExecutionID: c.ids.Execution,
		Time:        c.began.UTC(),
		Tenant:      caller.Tenant,
		Client:      caller.Client,
		KeyID:       caller.KeyID,
		KeyName:     shortened(c.Sender.Redactor, c.view.KeyName(), maxBriefText),
		Subject:     caller.Subject,
		Kind:        string(c.kind()),
		Endpoint:    shortened(c.Sender.Redactor, c.view.Endpoint(), maxBriefText),
		Outcome:     outcome,
		ApprovalID:  c.approval.id(),
		Revision:    c.view.Revision(),
	}
	if c.tool != nil {
		r.Tool, r.ToolID, r.PublisherID = c.tool.RegisteredName(), c.tool.ID(), c.tool.PublisherID()
	} else if c.isMeta() {
		r.Tool = c.request.Tool
	}
	if c.read != nil {
		r.ToolID, r.PublisherID = c.read.ToolID, c.read.PublisherID
	}
	if c.relayed {
		r.Via = discovery.CallTool
	}
	return r
}

// kind returns what the call has asked for, which is empty for a tool.
func (c *call) kind() mapping.Kind {
	switch i := c.item; {
	case i == nil:
		return ""
	case c.tool != nil && i.link == nil:
		return c.tool.Kind()
	case c.request.Method == GetPrompt, i.completion != nil && i.completion.prompt() != "":
		return mapping.Prompt
	}
	return mapping.Resource
}

// recordedProvenance redacts and bounds what a publisher and a downstream have put in p.
func (c *call) recordedProvenance(p provenance) payloadlog.Provenance {
	r := payloadlog.Provenance{
		Source:       shortened(c.Sender.Redactor, p.Source, maxBriefText),
		RetrievedAt:  p.RetrievedAt.UTC().Format(time.RFC3339),
		Completeness: p.Completeness,
	}
	if p.LastUpdated != "" {
		r.LastUpdated = shortened(c.valueRedactor(), p.LastUpdated, maxBriefText)
	}
	return r
}

// size returns how many bytes the result holds. What a client is sent twice counts once.
func (r *Result) size() int {
	return len(r.Object) + max(len(r.Structured), len(r.Text)) + int(sizeOf(r.Content))
}

// newRecord redacts all of a record's text by all that is known to be secret.
func (c *call) newRecord(outcome payloadlog.Outcome, reason string, response []byte, maxCapture int) payloadlog.Record {
	r := c.bareRecord(outcome)
	arguments, reason := c.interception.amend(c.request.Arguments, reason)
	if c.droppedNulls {
		arguments = c.validated
	}
	if c.recordsURI() {
		r.Tool = ""
	}
	if r.Tool != "" && c.ids.Caller == "" && reason == "" && maxCapture == 0 {
		return r
	}

	redactor := c.valueRedactor()
	r.CorrelationID, r.Reason = shortened(redactor, c.ids.Caller, maxReason), shortened(redactor, reason, maxReason)
	if r.Tool == "" {
		r.Tool = shortened(redactor, c.request.Tool, maxBriefText)
	}
	if maxCapture > 0 {
		r.Request = new(redactor.Capture(arguments, maxCapture))
		if response != nil {
			r.Response = new(redactor.Capture(response, maxCapture))
		}
	}
	return r
}
