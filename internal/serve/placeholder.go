package serve

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// placeholder takes the place of each secret in a dry run's request, until that is
	// redacted. It is at once text, an integer and base64, and nothing escapes it.
	// So a secret is masked even where the wire gives it no name, as in a path.
	placeholder = "7391846250918273"
	// marker is what a redactor writes.
	marker = "[REDACTED]"
)

// withPlaceholders returns valid JSON with placeholder for each text and number that the
// redactor would remove. Its structure stays, so that it fits the same request.
func withPlaceholders(arguments json.RawMessage, redactor payloadlog.Redactor) (json.RawMessage, error) {
	redacted := redactor.Redact(arguments)
	if bytes.Equal(redacted, arguments) {
		return arguments, nil
	}
	var out bytes.Buffer
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true)}
	m := masker{
		given: jsontext.NewDecoder(bytes.NewReader(arguments), lenient...),
		left:  jsontext.NewDecoder(bytes.NewReader(redacted), lenient...),
		out:   jsontext.NewEncoder(&out, lenient...),
	}
	for {
		if err := m.step(); err != nil || m.given.StackDepth() == 0 {
			return bytes.TrimSpace(out.Bytes()), err
		}
	}
}

// A masker reads a JSON text side by side with what a redactor has left of it.
type masker struct {
	given, left *jsontext.Decoder
	out         *jsontext.Encoder
}

// step copies one token, or all of an object or array that is secret.
func (m masker) step() error {
	left, err := m.left.ReadToken()
	if err != nil {
		return err
	}
	if m.given.PeekKind() != left.Kind() {
		return m.maskValue()
	}
	if _, err := m.given.ReadToken(); err != nil {
		return err
	}
	if left.Kind() == '"' && strings.Contains(left.String(), marker) {
		left = jsontext.String(strings.ReplaceAll(left.String(), marker, placeholder))
	}
	return m.out.WriteToken(left)
}

// maskValue copies the next value with a placeholder for each text and number in it.
func (m masker) maskValue() error {
	for depth := m.given.StackDepth(); ; {
		token, err := m.given.ReadToken()
		if err != nil {
			return err
		}
		within, read := m.given.StackIndex(m.given.StackDepth())
		switch isName := within == '{' && read%2 == 1; {
		case token.Kind() == '0':
			err = m.out.WriteValue(jsontext.Value(placeholder))
		case token.Kind() == '"' && !isName:
			err = m.out.WriteToken(jsontext.String(placeholder))
		default:
			err = m.out.WriteToken(token)
		}
		if err != nil || m.given.StackDepth() == depth {
			return err
		}
	}
}

// A ShownRequest is an HTTP request with its secrets redacted.
type ShownRequest struct {
	Method, URL string
	Header      http.Header
	Body        string
}

func redactRequest(req *http.Request, redactor payloadlog.Redactor) (*ShownRequest, error) {
	redact := func(text string) string {
		if text == placeholder { // The redactor would take it for JSON, and add quotes.
			return marker
		}
		return string(redactor.Redact([]byte(text)))
	}
	shown := &ShownRequest{Method: req.Method, URL: redact(req.URL.String()), Header: http.Header{}}
	for name, values := range req.Header {
		for _, value := range values {
			// Cookies have names of their own to go by.
			if value = redact(value); redactor.Secret(name) && name != "Cookie" && !strings.Contains(value, marker) {
				value = marker
			}
			shown.Header.Add(name, value)
		}
	}
	if req.Body == nil {
		return shown, nil
	}
	body, err := io.ReadAll(req.Body)
	shown.Body = strings.ToValidUTF8(redact(string(body)), string(utf8.RuneError))
	return shown, err
}
