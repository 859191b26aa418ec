package soap

import (
	"bytes"
	"errors"
	"mime"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	xmlDeclaration   = regexp.MustCompile(`^\s*<\?xml\s[^>]*>`)
	declaredEncoding = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)`)
	parameterValue   = regexp.MustCompile(`=\s*(?:"(?:[^"\\]|\\.)*"|[^";]+)`)
)

// parseContentType also reads values that lack their quotes, such as type=text/xml, for
// which package mime would drop the boundary and the charset too.
func parseContentType(header string) (mediaType string, params map[string]string) {
	mediaType, params, _ = mime.ParseMediaType(parameterValue.ReplaceAllStringFunc(header, func(value string) string {
		if strings.HasSuffix(value, `"`) {
			return value
		}
		return `="` + strings.TrimSpace(value[1:]) + `"`
	}))
	return mediaType, params
}

// documentText returns a document as XML 1.0 in UTF-8. It ranks the declarations of an
// encoding as RFC 7303 does: a byte order mark, the media type's label, the document's own.
func documentText(label string, body []byte) ([]byte, error) {
	encoding, _ := charset.Lookup(label)
	if encoding == nil {
		m := declaredEncoding.FindSubmatch(body)
		switch {
		// A declaration that can be read byte by byte is not in UTF-16, whatever it says.
		case m != nil && !strings.HasPrefix(strings.ToLower(string(m[1])), "utf"):
			label = string(m[1])
			encoding, _ = charset.Lookup(label)
		case label == "" || m != nil || utf8.Valid(body) || utf16Mark(body):
			encoding = unicode.UTF8
		}
	}
	if encoding == nil {
		return nil, errors.New("the response is in an encoding that is not known")
	}
	if strings.EqualFold(label, "us-ascii") && utf8.Valid(body) { // Lookup takes it for Windows-1252.
		encoding = unicode.UTF8
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), body)
	if err != nil {
		return nil, errors.New("the response is not in the encoding that it declares")
	}
	return withoutForbidden(text[len(xmlDeclaration.Find(text)):]), nil
}

func utf16Mark(body []byte) bool {
	return bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff"))
}

// unparsed holds the starts and ends of what holds no references.
var unparsed = [...]struct{ start, end string }{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}}

// withoutForbidden puts U+FFFD for each character that XML 1.0 forbids, written as it is
// or as a reference. Services pass on whatever their users have pasted.
func withoutForbidden(text []byte) []byte {
	var out []byte
	copied, parsedFrom := 0, 0
	for i := 0; i < len(text); i++ {
		r, size := utf8.RuneError, 0
		switch c := text[i]; {
		case c < ' ' || c == 0xEF: // That is how U+FFFE and U+FFFF start.
			if found, n := utf8.DecodeRune(text[i:]); unwritable(found) {
				size = n
			}
		case c == '<' && i >= parsedFrom:
			parsedFrom = i + unparsedLength(text[i:])
		case c == '&' && i >= parsedFrom:
			r, size = forbiddenReference(text[i:])
		}
		if size > 0 {
			out, copied = utf8.AppendRune(append(out, text[copied:i]...), r), i+size
			i = copied - 1
		}
	}
	if out == nil {
		return text
	}
	return append(out, text[copied:]...)
}

// unparsedLength returns the length of the CDATA section, comment or processing
// instruction with which a text starts, or 0.
func unparsedLength(text []byte) int {
	if len(text) < 2 || text[1] != '!' && text[1] != '?' {
		return 0
	}
	for _, u := range unparsed {
		if inside, ok := bytes.CutPrefix(text, []byte(u.start)); ok {
			_, after, _ := bytes.Cut(inside, []byte(u.end))
			return len(text) - len(after)
		}
	}
	return 0
}

// forbiddenReference returns what stands for the reference with which a text starts, and
// its length, which is 0 if XML allows it. Java writes an emoji as two halves of UTF-16.
func forbiddenReference(text []byte) (_ rune, size int) {
	r, size := characterReference(text)
	if utf16.IsSurrogate(r) {
		low, more := characterReference(text[size:])
		if whole := utf16.DecodeRune(r, low); whole != utf8.RuneError {
			return whole, size + more
		}
	}
	if utf8.ValidRune(r) && !unwritable(r) {
		return r, 0
	}
	return utf8.RuneError, size
}

// characterReference reads the one with which a text starts. Its size is 0 if there is none.
func characterReference(text []byte) (_ rune, size int) {
	const longest = 20
	inside, isNumeric := bytes.CutPrefix(text[:min(len(text), longest)], []byte("&#"))
	digits, _, closed := bytes.Cut(inside, []byte(";"))
	if !isNumeric || !closed {
		return 0, 0
	}
	size, base := len("&#;")+len(digits), 10
	if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, 0
	}
	return rune(code), size // One that is too large has become the largest.
}
