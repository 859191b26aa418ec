package payloadlog

import (
	"bytes"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// DefaultMaxBytes is the limit on a captured payload unless another is set.
const DefaultMaxBytes = 524288

// Config says whether audit records hold payloads. The zero value captures none.
type Config struct {
	Enabled bool `json:"enabled,omitempty"`
	// MaxBytes limits the arguments and the result, each by itself. Zero means
	// [DefaultMaxBytes].
	MaxBytes int `json:"maxBytes,omitempty"`
}

// Validate returns a [problem.List] if the limit is negative.
func (c Config) Validate() error {
	var problems problem.List
	if c.MaxBytes < 0 {
		problems.Addf("maxBytes", "%d is negative; give a number of bytes, or omit it for %d", c.MaxBytes, DefaultMaxBytes)
	}
	return problems.Err()
}

// Capture redacts all of data and only then cuts it, so that a secret which
// straddles the limit is still recognised. The text is at most maxBytes long, or
// [DefaultMaxBytes] if that is not positive. It is valid UTF-8: it ends on a
// character boundary, and U+FFFD stands for each run of invalid bytes.
func (r Redactor) Capture(data []byte, maxBytes int) Payload {
	if maxBytes <= 0 {
		maxBytes = DefaultMaxBytes
	}
	text := r.Redact(data)
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	if len(text) <= maxBytes {
		return Payload{Text: string(text), Size: len(data)}
	}
	for !utf8.RuneStart(text[maxBytes]) {
		maxBytes--
	}
	return Payload{Text: string(text[:maxBytes]), Size: len(data), Truncated: true}
}
