package serve

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// maxReason bounds, in bytes, any text from outside in an error or a record.
	maxReason = 1024

	// maxSecretBytes bounds the secrets that are looked for in one call's record,
	// each counted as secretOverhead longer than it is.
	maxSecretBytes = 2 << 20
	secretOverhead = 64
)

// anyText is what is redacted in a call with more secrets than can be looked for.
var anyText = regexp.MustCompile(`(?s).+`)

// secrets is what a call knows to be secret. Its payloads are searched only if
// some text of theirs may be recorded, which for most calls is never.
type secrets struct {
	// madeRedactor is nil until [call.redactor] is asked.
	madeRedactor *payloadlog.Redactor
	// sourceArguments are those that are sent, with the fixed values and the claims.
	sourceArguments json.RawMessage

	// found holds the secrets of the payloads searched. It is nil until the request is.
	found      map[string]struct{}
	foundBytes int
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
	if c.compiled == nil {
		return c.redactor()
	}
	return c.redactor().With(payloadlog.Rules{Fields: c.compiled.SecretFields()})
}

// valueRedactor also knows each value that the call has shown to be secret, wherever it is repeated.
func (c *call) valueRedactor() payloadlog.Redactor {
	c.findInRequest()
	switch {
	case c.foundBytes > maxSecretBytes:
		return c.redactor().With(payloadlog.Rules{Patterns: []*regexp.Regexp{anyText}})
	case len(c.found) == 0:
		return c.fieldRedactor()
	}
	return c.fieldRedactor().With(payloadlog.Rules{Values: slices.Collect(maps.Keys(c.found))})
}

func (c *call) findInRequest() {
	if c.found != nil {
		return
	}
	c.found = map[string]struct{}{}
	c.findSecrets(c.request.Arguments)
	if !bytes.Equal(c.sourceArguments, c.request.Arguments) {
		c.findSecrets(c.sourceArguments)
	}
	if c.interception != nil {
		c.findSecrets(c.interception.replacedArguments)
	}
	if claims := c.view.Caller.Claims.Custom; len(claims) > 0 {
		c.findSecrets(appendJSON(nil, claims)) // A field with any name may be filled from one.
	}
}

// NoteSecrets is for a response as it arrived: a field that is then hidden or
// dropped may be what shows a value to be secret.
func (c *call) NoteSecrets(body []byte) {
	if c.compiled.PayloadLog {
		c.findSecrets(body)
	}
}

// findAltered adds what becomes of each secret in a text that alter is applied to.
// A password may hold a word that is renamed, and must be recognised afterwards.
func (c *call) findAltered(alter func([]byte) []byte) {
	if len(c.found) == 0 {
		return
	}
	var messages []map[string]string
	for value := range c.found {
		messages = append(messages, map[string]string{"message": value})
	}
	before := appendJSON(nil, messages)
	if after := alter(before); !bytes.Equal(after, before) {
		c.findSecrets(slices.Concat([]byte(`{"secrets":`), after, []byte(`}`)))
	}
}

func (c *call) findSecrets(payload []byte) {
	c.findInRequest()
	for value := range c.fieldRedactor().Find(payload) {
		if c.foundBytes += len(value) + secretOverhead; c.foundBytes > maxSecretBytes {
			return
		}
		c.found[value] = struct{}{}
	}
}

// Redact returns text without its secrets, and at most maxReason long.
func (c *call) Redact(text string) string {
	return shortened(c.valueRedactor(), text, maxReason)
}

func shortened(redactor payloadlog.Redactor, text string, maxBytes int) string {
	p := redactor.Capture([]byte(text), maxBytes)
	if p.Truncated {
		return p.Text + "…"
	}
	return p.Text
}
