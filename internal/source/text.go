package source

import (
	"bytes"
	"mime"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns the reply's media type, and its body as UTF-8. That is nil if the body
// is no text, or cannot be decoded without damage.
func (r *Reply) Text() (mediaType string, text []byte) {
	mediaType, label := parseContentType(r.Header.Get("Content-Type"))
	if IsMedia(mediaType) {
		return mediaType, nil
	}
	if text = r.Body; isText(mediaType) {
		text = toUTF8(text, mediaType, label)
	} else if !isPlainUTF8(text) {
		text = nil
	}
	return mediaType, bytes.TrimPrefix(text, []byte("\uFEFF"))
}

// xmlEncoding finds the encoding in an XML declaration.
var xmlEncoding = regexp.MustCompile(`^\s*<\?xml\s[^>]*?\bencoding\s*=\s*["']([^"']+)`)

// toUTF8 decodes a body by its byte order mark, else by the charset of its Content-Type,
// else by its own declaration, which is the order of RFC 7303. With none, it must be UTF-8.
func toUTF8(body []byte, mediaType, label string) []byte {
	switch {
	case strings.HasSuffix(mediaType, "json") && isPlainUTF8(body): // JSON has no charset parameter (RFC 8259).
		return body
	case strings.EqualFold(label, "utf-16") && bytes.HasPrefix(body, []byte{0}): // The library would take it as little-endian.
		label = "utf-16be"
	case label != "":
	case strings.HasSuffix(mediaType, "xml"):
		if declared := xmlEncoding.FindSubmatch(body); declared != nil && !bytes.EqualFold(declared[1], []byte("utf-16")) {
			label = string(declared[1]) // UTF-16 could not have been read like this.
		}
	case mediaType == "text/html" && !utf8.Valid(body):
		_, label, _ = charset.DetermineEncoding(body, "")
	}
	from, name := charset.Lookup(label)
	if from == nil || name == "utf-8" || strings.EqualFold(label, "us-ascii") {
		if utf8.Valid(body) {
			return body
		}
		from = encoding.Replacement // Only a byte order mark can still say what it is.
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(from.NewDecoder()), body)
	if err != nil || !isPlainUTF8(text) || bytes.Contains(text, []byte("\uFFFD")) {
		return nil
	}
	return text
}

func isPlainUTF8(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

// isText reports whether a media type is one whose charset counts. Some servers add a
// charset to every type, even to that of an archive.
func isText(mediaType string) bool {
	suffix := mediaType[strings.LastIndexAny(mediaType, "/+-")+1:]
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json") ||
		slices.Contains([]string{"xml", "yaml", "csv", "javascript", "urlencoded", "sql"}, suffix)
}

// IsJSON reports whether a body of a media type is one JSON value, and no stream of them.
func IsJSON(mediaType string) bool {
	return (strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")) && mediaType != "application/stream+json" ||
		strings.HasSuffix(mediaType, "/x-json") || strings.HasPrefix(mediaType, "application/x-amz-json")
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
	if end := strings.IndexAny(header, ";,"); mediaType == "" && end > 0 { // A proxy has repeated the type, or a parameter.
		mediaType, _, _ = mime.ParseMediaType(header[:end])
	}
	return mediaType, params["charset"]
}
