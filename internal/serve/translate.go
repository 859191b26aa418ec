package serve

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
)

// translate turns a successful REST reply into a result.
func (c *call) translate(reply *downstream.Reply) (Result, *failure) {
	s := c.compiled.Shape
	mediaType, text := reply.Text()
	if s.Rewrites() {
		c.findInResponse(text)
	}
	var (
		envelope = openEnvelope(len(text))
		facts    shape.Facts
		content  []json.RawMessage
	)
	// A body that says it is not JSON is tried as JSON only when there are rules
	// to apply: otherwise the text "42" would become a number.
	parsed := false
	if len(text) > 0 && (mediaType == "" || strings.HasSuffix(mediaType, "json") || s.Rewrites()) {
		translated, found, err := s.Response(envelope, text)
		if parsed = err == nil; parsed {
			envelope, facts = translated, found
		} else if strings.HasSuffix(mediaType, "json") && deeperThan(text, maxNesting) {
			return Result{}, nestedTooDeep()
		}
	}
	switch {
	case parsed:
	case len(bytes.TrimSpace(reply.Body)) == 0:
		envelope = append(envelope, "null"...)
	case s.Filters(), s.Rewrites() && text != nil && s.Failure(text) == "":
		return Result{}, unreadable("the response is not JSON, so its hidden fields cannot be removed")
	case text != nil && s.Rewrites():
		c.findAltered(func(text []byte) []byte { return []byte(s.Failure(text)) })
		envelope = appendString(envelope, s.Failure(text)) // Text has no structure, so names are replaced as words.
	case text != nil:
		envelope = appendString(envelope, text)
	default:
		envelope = append(envelope, "null"...)
		content = append(content, binaryContent(mediaType, reply.Body, c.ids.Execution))
	}
	result := closeEnvelope(envelope, c.provenanceOf(reply, facts))
	result.Content = content
	return result, nil
}
