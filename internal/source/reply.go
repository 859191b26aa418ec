package source

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A Reply is a service's answer.
type Reply struct {
	Status int
	Header http.Header
	// Request is the one that was answered, after any redirects. It holds the credential.
	Request *http.Request
	// Body is as it arrived, less any content coding. It is valid until the call ends.
	Body []byte
	// Redirected reports that the status is not that of the first request, on which
	// the service may have acted.
	Redirected bool

	// JSON is the result under its source names, if the source has decoded one.
	JSON json.RawMessage
	// Content is not nil if the service has given MCP content blocks of its own.
	// With neither, the result is Body, as its media type says.
	Content []json.RawMessage
	// Headers, if not nil, is a JSON object of the protocol's own headers, under the names
	// of [mapping.Endpoint.OutputHeaders]. The result holds them in place of any of Header.
	Headers json.RawMessage
	// Meta is the _meta of an MCP server's result, or nil.
	Meta json.RawMessage
	// Input, if not nil, stands in place of a result.
	Input *InputRequired
}

// A TextBlock is MCP's text content.
type TextBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// TextOf joins the text blocks of some content, less those that are for the user alone.
func TextOf(content []json.RawMessage) string {
	var texts []string
	for _, raw := range content {
		var block TextBlock
		if json.Unmarshal(raw, &block) == nil && block.Type == "text" && !ForUserAlone(raw) {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// ForUserAlone reports whether the audience of a content block leaves out the model.
func ForUserAlone(block json.RawMessage) bool {
	if !bytes.Contains(block, []byte(`"audience"`)) {
		return false
	}
	var b struct{ Annotations struct{ Audience []string } }
	return json.Unmarshal(block, &b) == nil && len(b.Annotations.Audience) > 0 && !slices.Contains(b.Annotations.Audience, "assistant")
}

// OnlyText reports whether [TextOf] loses nothing of some content.
func OnlyText(content []json.RawMessage) bool {
	return !slices.ContainsFunc(content, func(raw json.RawMessage) bool {
		kind := jsontree.Root(raw).Get("type")
		return !kind.Exists() || string(kind.Chars()) != "text" || ForUserAlone(raw)
	})
}
