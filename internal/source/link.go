package source

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A LinkReader is a [Source] whose requests have URLs that a response can link to.
type LinkReader interface {
	// LinkArguments guesses the arguments that a link holds, under their source names and
	// in the types of their schema, input. Sent are those of the call that got the link.
	LinkArguments(link *url.URL, input *schema.Node, sent json.RawMessage) *jsontree.Node
	// Requests reports whether a request of the route asks for all that a link does.
	Requests(route *Route, req *http.Request, link *url.URL) bool
}

// maxLinkParts bounds the links that are read of one header, and the parameters of one link.
const maxLinkParts = 100

// The parts of a Link header (RFC 8288). Quoted text may hold any of the delimiters.
var (
	linkValue     = regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^",<])*)`)
	linkParameter = regexp.MustCompile(`;\s*([^\s=;]+)\s*(?:=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*)))?`)
)

// NextLink returns the reference of the first link to the reply's next page.
func (r *Reply) NextLink() (reference string, ok bool) {
	for _, header := range r.Header["Link"] {
		for _, link := range linkValue.FindAllStringSubmatch(header, maxLinkParts) {
			parameters := map[string]string{}
			for _, p := range slices.Backward(linkParameter.FindAllStringSubmatch(link[2], maxLinkParts)) { // The first of a name counts.
				parameters[strings.ToLower(p[1])] = p[2] + p[3]
			}
			// With an anchor, the link is about something else than this response.
			if parameters["anchor"] == "" && slices.Contains(strings.Fields(strings.ToLower(parameters["rel"])), "next") {
				return strings.TrimSpace(link[1]), true
			}
		}
	}
	return "", false
}
