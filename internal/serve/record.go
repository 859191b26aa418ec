package serve

import (
	"bytes"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// intent returns the record that stands until the call ends.
func (c *call) intent() payloadlog.Record {
	r := c.newRecord(payloadlog.OutcomeUnknown, "", nil)
	r.Reason = "the call is under way, or the gateway stopped before it ended; it may have taken effect"
	return r
}

// record returns the audit record of a call that has ended.
func (c *call) record(answer *Result, failed *failure) payloadlog.Record {
	var reason string
	var response []byte
	switch {
	case failed != nil:
		reason = failed.reason
		c.findSecrets([]byte(reason))
		if !failed.hidden() {
			response = []byte(answer.Text)
		}
	case c.compiled != nil:
		response = answer.Structured
		if c.compiled.PayloadLog && c.interception != nil && c.interception.note != "" {
			response = withReadableContent(answer)
		}
		c.NoteSecrets(response)
	}
	r := c.newRecord(answer.Outcome, reason, response)
	r.Sent, r.Status, r.Duration = new(c.sent), c.status, time.Since(c.began)
	return r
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

// newRecord redacts all of a record's text by all that is known to be secret.
func (c *call) newRecord(outcome payloadlog.Outcome, reason string, response []byte) payloadlog.Record {
	caller := c.view.Caller
	arguments, reason := c.interception.amend(c.request.Arguments, reason)
	r := payloadlog.Record{
		ExecutionID: c.ids.Execution,
		Time:        c.began.UTC(),
		Tenant:      caller.Tenant,
		Client:      caller.Client,
		KeyID:       caller.KeyID,
		Subject:     caller.Subject,
		Outcome:     outcome,
		Revision:    c.view.Revision(),
	}
	if c.tool != nil {
		r.Tool, r.ToolID, r.PublisherID = c.tool.RegisteredName(), c.tool.ID(), c.tool.PublisherID()
	} else if offers(c.view, c.request.Tool) {
		r.Tool = c.request.Tool
	}
	captured := c.compiled != nil && c.compiled.PayloadLog
	if r.Tool != "" && c.ids.Caller == "" && reason == "" && !captured {
		return r
	}

	redactor := c.valueRedactor()
	r.CorrelationID, r.Reason = shortened(redactor, c.ids.Caller), shortened(redactor, reason)
	if r.Tool == "" {
		r.Tool = shortened(redactor, c.request.Tool)
	}
	if captured {
		r.Request = new(redactor.Capture(arguments, c.compiled.MaxCapture))
		if response != nil {
			r.Response = new(redactor.Capture(response, c.compiled.MaxCapture))
		}
	}
	return r
}
