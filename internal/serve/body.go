package serve

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// translateBody fills in the answer for a body of any media type.
func (c *call) translateBody(ctx context.Context, a *answer, reply *source.Reply) (shape.Facts, error) {
	s := c.compiled.Shape
	mediaType, text := reply.Text()
	if c.isMislabelledJSON(mediaType, text) {
		mediaType = "application/json"
	}
	held := len(reply.Body)
	if len(text) > held { // It has been converted to UTF-8.
		held += len(text)
	}
	if s.HidesNames() {
		held += int(roomToHide(text))
	}
	reserve := func(size int) error { return c.Reserve(ctx, int64(held+envelopeSize(size))) }
	if err := reserve(len(text)); err != nil {
		return shape.Facts{}, err
	}
	if s.Rewrites() || s.HidesNames() {
		c.NoteSecrets(text)
	}
	// A body that says it is not JSON is tried as JSON only when there are rules
	// to apply: otherwise the text "42" would become a number.
	if len(text) > 0 && (mediaType == "" || strings.HasSuffix(mediaType, "json") || source.IsJSON(mediaType) || s.Rewrites() || c.mayBeJSON(text)) {
		translated, facts, err := s.Response(newEnvelope(len(text)), text)
		if err == nil {
			a.envelope = translated
			return facts, nil
		}
		if strings.HasSuffix(mediaType, "json") && jsontree.DeeperThan(text, jsontree.MaxResultDepth) {
			return facts, nestedTooDeep()
		}
	}
	switch {
	case len(bytes.TrimSpace(reply.Body)) == 0, text != nil && len(bytes.TrimSpace(text)) == 0:
		a.setResults([]byte("null"))
	case c.isStrayPage(reply, mediaType, text):
		return shape.Facts{}, strayPage()
	case source.IsJSON(mediaType) && (text != nil || s.Rewrites()) && reply.Status != http.StatusPartialContent && !s.ReturnsFile():
		return shape.Facts{}, source.Unusable("its response is not valid JSON, and may have been cut short")
	case c.holdsHidden(reply, mediaType, text):
		return shape.Facts{}, mayHoldHidden()
	case s.Filters(), s.Rewrites() && text != nil && s.Failure(text) == "":
		return shape.Facts{}, source.Unreadable("the response is not JSON, so its hidden fields cannot be removed")
	case text != nil:
		if s.Rewrites() {
			c.findAltered(func(text []byte) []byte { return []byte(s.Failure(text)) })
			text = []byte(s.Failure(text)) // Text has no structure, so names are replaced as words.
		}
		size := quotedSize(text)
		if err := reserve(size); err != nil {
			return shape.Facts{}, err
		}
		a.envelope = jsontree.AppendString(newEnvelope(size), text)
	case !source.IsMedia(mediaType) && c.credential.In(reply.Body):
		return shape.Facts{}, source.Unreadable("the response repeats the credential, and is no text from which that could be removed")
	default:
		if err := reserve(2 * base64.StdEncoding.EncodedLen(len(reply.Body))); err != nil { // The encoder has a buffer of its own.
			return shape.Facts{}, err
		}
		a.setResults([]byte("null"))
		a.content = []json.RawMessage{binaryContent(mediaType, reply.Body, c.ids.Execution)}
	}
	return shape.Facts{}, nil
}

// isMislabelledJSON reports whether a body is the JSON that is described, with no media type
// or with a server's default one.
func (c *call) isMislabelledJSON(mediaType string, text []byte) bool {
	s := c.compiled.Shape
	return (mediaType == "" || mediaType == "text/plain" || mediaType == "text/html") &&
		opensJSON(text) && !s.ReturnsFile() && s.DescribedWithFields() && (mediaType == "" || json.Valid(text))
}

// isStrayPage reports whether a body is a web page that stands in for the response, as a
// sign-in page does: fields are described, or a redirect led to a page that was not asked for.
func (c *call) isStrayPage(reply *source.Reply, mediaType string, text []byte) bool {
	if mediaType == "" {
		mediaType, _, _ = strings.Cut(http.DetectContentType(text), ";")
	}
	if mediaType != "text/html" && mediaType != "application/xhtml+xml" || reply.Status == http.StatusCreated || reply.Header.Get("Content-Disposition") != "" {
		return false
	}
	return c.compiled.Shape.DescribedWithFields() || reply.Redirected && !strings.Contains(reply.Request.Header.Get("Accept"), "html")
}

func strayPage() error {
	e := source.Answered("answered with a web page in place of the response. It may be a sign-in page, if the tool's credential is missing or has expired")
	e.Unsure = true
	return e
}

// quotedSize returns about how long a text is as a JSON string.
func quotedSize(text []byte) int {
	size := len(text)
	for _, b := range text {
		if b == '"' || b == '\\' || b == '\n' || b == '\r' || b == '\t' {
			size++
		} else if b < ' ' {
			size += len(`u0000`)
		}
	}
	return size
}
