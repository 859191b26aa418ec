package invoke

import (
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// maxReason bounds, in bytes, any text from outside in an error or a record.
const maxReason = 1024

// secrets is what a call keeps for redacting.
type secrets struct {
	// madeRedactor is nil until [call.redactor] is asked.
	madeRedactor *payloadlog.Redactor
}

// record returns the call's audit record.
func (c *call) record(answer *Answer, failed *failure) payloadlog.Record {
	caller := c.view.Caller
	r := payloadlog.Record{
		ExecutionID: c.ids.Execution,
		Time:        c.began.UTC(),
		Tenant:      caller.Tenant,
		Client:      caller.Client,
		KeyID:       caller.KeyID,
		Subject:     caller.Subject,
		Outcome:     answer.Outcome,
		Status:      c.status,
		Duration:    time.Since(c.began),
		Revision:    c.view.Revision(),
	}
	if c.ids.Caller != "" {
		r.CorrelationID = c.redacted(c.ids.Caller)
	}
	if c.tool != nil {
		r.Tool, r.ToolID, r.PublisherID = c.tool.RegisteredName(), c.tool.ID(), c.tool.PublisherID()
	} else {
		r.Tool = c.redacted(c.request.Tool)
	}
	if failed != nil {
		r.Reason = c.redacted(failed.reason)
	}
	if c.compiled != nil && c.compiled.PayloadLog {
		redactor := c.fieldRedactor()
		r.Request = new(redactor.Capture(c.request.Arguments, c.compiled.MaxCapture))
		switch {
		case failed == nil:
			r.Response = new(redactor.Capture(answer.Structured, c.compiled.MaxCapture))
		case !failed.hidden():
			r.Response = new(redactor.Capture([]byte(answer.Text), c.compiled.MaxCapture))
		}
	}
	return r
}

// redactor knows the caller's token, and the credential once there is one.
func (c *call) redactor() payloadlog.Redactor {
	if c.madeRedactor == nil {
		r := c.Sender.RedactorFor(c.view.Caller.Tenant, c.credential)
		if token := c.view.Caller.Token.Reveal(); token != "" {
			r = r.With(payloadlog.Rules{Values: []string{token}})
		}
		c.madeRedactor = &r
	}
	return *c.madeRedactor
}

// fieldRedactor also knows the tool's own secret fields.
func (c *call) fieldRedactor() payloadlog.Redactor {
	return c.redactor().With(payloadlog.Rules{Fields: c.compiled.SecretFields()})
}

// redacted returns text without its secrets, and at most maxReason long.
func (c *call) redacted(text string) string {
	p := c.redactor().Capture([]byte(text), maxReason)
	if p.Truncated {
		return p.Text + "…"
	}
	return p.Text
}
