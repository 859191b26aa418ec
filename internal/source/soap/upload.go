package soap

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// rootID is the Content-ID of a multipart request's envelope.
const rootID = "<envelope@mcpgov>"

// takeUploads takes out of the arguments those that are attachments, in the layout's order.
func (e *envelope) takeUploads(arguments value) (contents [][]byte) {
	for _, u := range e.layout.Uploads {
		v, given := e.take(arguments, u.Member)
		if !given || v.Kind() != jsontree.String {
			e.refuseAbsent(arguments, u.Member, "is required, as a string")
			continue
		}
		content := v.Chars()
		if !u.Text {
			var err error
			if content, err = decodeBase64(content); err != nil {
				e.refuse(v, "must be base64")
			}
		}
		contents = append(contents, content)
	}
	return contents
}

// decodeBase64 takes any spacing, and needs no padding. Some services encode a stream
// piece by piece, so padding ends a piece and not the whole.
func decodeBase64(text []byte) (content []byte, err error) {
	digits := slices.DeleteFunc(slices.Clone(text), func(c byte) bool { return c <= ' ' })
	for piece := range bytes.SplitSeq(digits, []byte("=")) {
		if content, err = base64.RawStdEncoding.AppendDecode(content, piece); err != nil {
			return nil, err
		}
	}
	return content, nil
}

// appendUploads writes the parts that follow the envelope, with the IDs that WS-I gives them.
func (e *envelope) appendUploads(contents [][]byte) {
	e.boundary = rand.Text()
	for i, content := range contents {
		u := e.layout.Uploads[i]
		fmt.Fprintf(&e.out, "\r\n--%s\r\nContent-Type: %s\r\nContent-Transfer-Encoding: binary\r\nContent-ID: <%s=%s@mcpgov>\r\n\r\n",
			e.boundary, u.contentType(content), url.PathEscape(u.Part), rand.Text())
		_, _ = e.out.Write(content) // A Buffer does not fail.
	}
	e.out.Print("\r\n--", e.boundary, "--\r\n")
}

// contentType returns the one of the upload's media types that the content has, or else
// the first that is no wildcard.
func (u Upload) contentType(content []byte) string {
	found, _, _ := strings.Cut(http.DetectContentType(content), ";")
	chosen := ""
	for _, offered := range u.MediaTypes {
		if fits, _ := path.Match(offered, found); fits {
			chosen = found
			break
		} else if chosen == "" && !strings.Contains(offered, "*") {
			chosen = offered
		}
	}
	if u.Text {
		return mime.FormatMediaType(cmp.Or(chosen, "text/plain"), map[string]string{"charset": "utf-8"})
	}
	return mime.FormatMediaType(cmp.Or(chosen, "application/octet-stream"), nil)
}

// asRootPart returns what starts a multipart body with an envelope, and that body's media type.
func (e *envelope) asRootPart(start []byte, contentType string) (_ []byte, bodyType string) {
	mediaType, params, _ := mime.ParseMediaType(contentType)
	delete(params, "charset")
	params["type"], params["start"], params["boundary"] = mediaType, rootID, e.boundary
	return fmt.Appendf(nil, "--%s\r\nContent-Type: %s\r\nContent-Transfer-Encoding: binary\r\nContent-ID: %s\r\n\r\n%s", e.boundary, contentType, rootID, start),
		mime.FormatMediaType("multipart/related", params)
}
