package serve

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
)

// headerCopies is how many times over a reply's own headers are held on their way to the result.
const headerCopies = 5

// absoluteURL fits the start of a URL with a host, and of no cursor in base64.
var absoluteURL = regexp.MustCompile(`(?i)^https?://|^//[^/]*[.:@]`)

// headersOf returns the headers that a model may see, as a JSON object or nil, and what they tell.
// A rule that hides or renames a field of the body also holds for a header of that name.
func (c *call) headersOf(reply *source.Reply) (json.RawMessage, shape.Facts, error) {
	headers := reply.Headers
	if headers == nil {
		headers = c.httpHeaders(reply.Header)
	}
	if headers != nil {
		c.NoteSecrets(headers)
	}
	headers, facts, err := c.compiled.Shape.Headers(headers)
	if headers == nil {
		return nil, facts, err
	}
	target, err := c.compiled.Route.URL()
	if err != nil {
		return nil, facts, err
	}
	return jsontree.ReplaceText(headers, func(text string) string {
		if reply.Headers == nil && (absoluteURL.MatchString(text) || strings.ContainsAny(text, "/?") && !strings.ContainsAny(text, ` "`)) {
			if absoluteURL.MatchString(text) || strings.Contains(text, "?") {
				text = c.shownURL(text, target)
			}
			_, body := reply.Text()
			text = c.compiled.Shape.URLOf(c.view.Caller.Claims.Custom, text, body)
		}
		return withoutHost(text, target)
	}, func(string) bool { return true }), facts, nil
}

func (c *call) httpHeaders(header http.Header) (object []byte) {
	for _, name := range c.compiled.Shape.HTTPHeaders() {
		for key, values := range header { // Values would allocate, to respell a name such as ETag.
			if !strings.EqualFold(key, name) || names.PrivateHeader(name) {
				continue
			}
			value := strings.Join(values, ", ")
			if !utf8.ValidString(value) {
				value, _ = charmap.ISO8859_1.NewDecoder().String(value) // It has a character for every byte.
			}
			if object == nil {
				object = []byte("{")
			}
			object = append(jsontree.AppendString(append(jsontree.AppendString(object, name), ':'), value), ',')
		}
	}
	if object == nil {
		return nil
	}
	return jsontree.AppendClose(object, '}')
}

// shownURL returns a URL without its credentials, and without its host if that is the
// target's or an internal one.
func (c *call) shownURL(text string, target *url.URL) string {
	route := c.compiled.Route
	u, err := url.Parse(text)
	if err != nil {
		return c.Redact(withoutAddresses(text, route.Target.URL))
	}
	if u.User = nil; u.Host != "" && (strings.EqualFold(u.Hostname(), target.Hostname()) || isInternal(u.Hostname())) {
		u.Scheme, u.Host = "", ""
	}
	if auth := route.Auth; auth != nil && auth.Query != "" {
		u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
			return strings.HasPrefix(pair, url.QueryEscape(auth.Query)+"=")
		}), "&")
	}
	return string(c.redactor().Redact([]byte(u.String())))
}
