package serve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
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
	given, givenErr := jsontree.Parse(arguments, jsontree.Lenient, jsontree.AnyDepth)
	left, leftErr := jsontree.Parse(redacted, jsontree.Lenient, jsontree.AnyDepth)
	if err := cmp.Or(givenErr, leftErr); err != nil {
		return nil, err
	}
	mask(given, left)
	return given.JSON(), nil
}

// mask puts placeholders into a value, given what a redactor has left of it, which is nil for nothing.
func mask(given, left *jsontree.Node) {
	if !left.Is(given.Kind) || len(left.Children) != len(given.Children) {
		if given.Is(jsontree.String) || given.Is(jsontree.Number) {
			given.Text = placeholder
		}
		for _, child := range given.Children {
			mask(child, nil)
		}
		return
	}
	given.Text = strings.ReplaceAll(left.Text, marker, placeholder)
	for i, key := range left.Keys {
		given.Keys[i] = strings.ReplaceAll(key, marker, placeholder)
	}
	for i, child := range given.Children {
		mask(child, left.Children[i])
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
