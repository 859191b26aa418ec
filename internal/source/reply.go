package source

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

// A Reply is a service's answer.
type Reply struct {
	Status int
	Header http.Header
	// Body is as it arrived. It is valid until the call ends.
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
}

// Text returns the reply's media type and, unless the body is binary, the body
// as UTF-8.
func (r *Reply) Text() (mediaType string, text []byte) {
	mediaType, charset := parseContentType(r.Header.Get("Content-Type"))
	if IsMedia(mediaType) {
		return mediaType, nil
	}
	text = r.Body
	if charset != "" && !strings.EqualFold(charset, "utf-8") {
		if encoding, err := htmlindex.Get(charset); err == nil {
			text, _ = encoding.NewDecoder().Bytes(text) // It replaces what it cannot decode.
		}
	}
	declaredText := strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json")
	if !declaredText && (!utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0) {
		return mediaType, nil
	}
	return mediaType, bytes.TrimPrefix(text, []byte("\uFEFF"))
}

// IsMedia reports whether a media type is that of an image, a sound, a video or a PDF, which is never read as text.
func IsMedia(mediaType string) bool {
	major, _, _ := strings.Cut(mediaType, "/")
	return major == "image" || major == "audio" || major == "video" || mediaType == "application/pdf"
}

func parseContentType(header string) (mediaType, charset string) {
	if header == "application/json" || header == "application/json; charset=utf-8" {
		return "application/json", "" // Nearly every reply says so, and parsing builds a map.
	}
	mediaType, params, _ := mime.ParseMediaType(header)
	return mediaType, params["charset"]
}

// A TextBlock is MCP's text content.
type TextBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// TextOf joins the text blocks of some content.
func TextOf(content []json.RawMessage) string {
	var texts []string
	for _, raw := range content {
		var block TextBlock
		if json.Unmarshal(raw, &block) == nil && block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}
