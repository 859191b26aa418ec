package downstream

import (
	"bytes"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

// Text returns the reply's media type and, unless the body is binary, the body
// as UTF-8.
func (r *Reply) Text() (mediaType string, text []byte) {
	mediaType, charset := parseContentType(r.Header.Get("Content-Type"))
	switch major, _, _ := strings.Cut(mediaType, "/"); {
	case major == "image", major == "audio", major == "video", mediaType == "application/pdf":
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

func parseContentType(header string) (mediaType, charset string) {
	if header == "application/json" || header == "application/json; charset=utf-8" {
		return "application/json", "" // Nearly every reply says so, and parsing builds a map.
	}
	mediaType, params, _ := mime.ParseMediaType(header)
	return mediaType, params["charset"]
}
