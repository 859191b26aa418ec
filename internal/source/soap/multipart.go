package soap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"mime/quotedprintable"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxParts = 10_000

// A part is one of a multipart response, without its transfer encoding.
type part struct {
	id, location, contentType string
	content                   []byte
	// placed reports that an element is known to stand for it, and written that one has been read.
	placed, written bool
}

// A bundle is the parts of a multipart response. A nil bundle has none.
type bundle struct {
	root        *part
	attachments []*part
	// byID and byLocation find attachments, the latter by a URL that is resolved against base.
	byID, byLocation map[string]*part
	base             *url.URL
	// declared holds the parts of a MIME binding, by the elements that stand for them.
	declared map[*node]*part
}

var errMultipart = errors.New("the response is not a whole multipart message with an envelope")

// readBundle reads a multipart body, as RFC 2387 and RFC 2557 describe it.
func readBundle(header http.Header, params map[string]string, body []byte) (*bundle, error) {
	b, start := &bundle{byID: map[string]*part{}, byLocation: map[string]*part{}, declared: map[*node]*part{}}, contentID(params["start"])
	for parts := multipart.NewReader(bytes.NewReader(body), params["boundary"]); ; {
		raw, err := parts.NextRawPart()
		if err == io.EOF && b.root != nil { //nolint:errorlint // A body that is cut short gives a wrapped EOF.
			break
		} else if err != nil {
			return nil, errMultipart
		}
		p, err := readPart(raw)
		switch {
		case err != nil:
			return nil, err
		case b.root == nil && (start == "" || p.id == start):
			b.root = p
		case len(b.attachments) == maxParts:
			return nil, fmt.Errorf("the response has more than %d attachments", maxParts)
		default:
			b.attachments = append(b.attachments, p)
		}
	}
	b.base = &url.URL{Scheme: "thismessage", Path: "/"}
	b.base = cmp.Or(b.resolve(header.Get("Content-Location")), b.base)
	for _, p := range slices.Backward(b.attachments) { // The first of a name wins.
		b.byID[unescaped(p.id)], b.byID[p.id] = p, p
		b.byLocation[locationKey(b.resolve(p.location))] = p
	}
	delete(b.byID, "")
	delete(b.byLocation, "")
	b.base = cmp.Or(b.resolve(b.root.location), b.base)
	return b, nil
}

func readPart(raw *multipart.Part) (*part, error) {
	content, err := io.ReadAll(raw)
	if err != nil {
		return nil, errMultipart
	}
	switch strings.ToLower(raw.Header.Get("Content-Transfer-Encoding")) {
	case "", "7bit", "8bit", "binary":
	case "base64":
		content, err = decodeBase64(content)
	case "quoted-printable":
		content, err = io.ReadAll(quotedprintable.NewReader(bytes.NewReader(content)))
	default:
		err = errors.ErrUnsupported
	}
	if coding := raw.Header.Get("Content-Encoding"); err != nil || coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, errors.New("a part of the response is damaged, or in an encoding that is not known")
	}
	h := raw.Header
	return &part{id: contentID(h.Get("Content-ID")), location: h.Get("Content-Location"), contentType: h.Get("Content-Type"), content: content}, nil
}

// contentID returns an ID without its brackets, or the scheme that some services put in them.
func contentID(header string) string {
	id, _ := cutCID(strings.Trim(header, "<> \t"))
	return id
}

// cutCID returns a URI without the scheme cid, and whether it has that.
func cutCID(uri string) (rest string, found bool) {
	const scheme = "cid:"
	if len(uri) > len(scheme) && strings.EqualFold(uri[:len(scheme)], scheme) {
		return uri[len(scheme):], true
	}
	return uri, false
}

func unescaped(id string) string {
	plain, _ := url.PathUnescape(id)
	return cmp.Or(plain, id)
}

// resolve returns nil for a location that is empty or malformed.
func (b *bundle) resolve(location string) *url.URL {
	if location == "" {
		return nil
	}
	u, _ := b.base.Parse(location)
	return u
}

// find returns the attachment that a URI names, or nil. Nothing is ever fetched.
func (b *bundle) find(uri string) *part {
	if b == nil {
		return nil
	}
	id, _ := cutCID(uri)
	return cmp.Or(b.byLocation[locationKey(b.resolve(uri))], b.byID[unescaped(id)], b.byID[id])
}

// locationKey is the same for all spellings of a URL, and empty for nil.
func locationKey(u *url.URL) string {
	if u == nil {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + u.RequestURI()
}
