package serve

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// maxErrorContent bounds, in bytes, the text and the structured content of an MCP server's error result, each.
const maxErrorContent = maxScanned

// errorContent is what an MCP server's error result holds besides its text, fit for the caller.
type errorContent struct {
	Structured json.RawMessage
	Content    []json.RawMessage
	Meta       json.RawMessage
}

// passOn adds to a failure what an MCP server has said of it.
func (c *call) passOn(f *failure, e *source.Error) {
	if r := e.Result; r != nil {
		c.passOnResult(f, r)
	}
	if e.Refusal == nil || !isObject(e.Refusal.Data) {
		return
	}
	switch data := jsontree.Root(e.Refusal.Data); e.Refusal.Code {
	case source.CodeMissingCapability:
		if required := data.Get("requiredCapabilities"); required.Exists() {
			if needs := source.ReadCapabilities(required.Raw()) & source.Answering; needs != 0 {
				c.noteLack(f, needs)
			}
		}
	case source.CodeURLsRequired:
		if list := data.Get("elicitations"); list.Exists() && list.Kind() == jsontree.Array {
			c.passOnLinks(f, list)
		}
	}
}

// addTo adds it, which may be nil, to an error result. Its structured content goes where a success has it.
func (s *errorContent) addTo(r *Result) {
	if s == nil {
		return
	}
	if r.Content, r.Meta = s.Content, s.Meta; r.Structured != nil && s.Structured != nil {
		r.Structured = fmt.Appendf(r.Structured[:len(r.Structured)-1], `,"results":%s}`, s.Structured)
	}
}

func (c *call) passOnResult(f *failure, r *source.Reply) {
	text := []byte(source.TextOf(r.Content))
	c.findSecrets(text)
	c.findSecrets(r.JSON)
	if len(text) > 0 {
		f.Detail = shortened(c.valueRedactor(), c.withOnlyLinks(c.errorWords(text, r.JSON)), maxErrorContent)
	}
	var s errorContent
	if r.JSON != nil && len(r.JSON) <= maxErrorContent {
		s.Structured = c.shownErrorData(r.JSON)
	}
	if f.Detail == "" {
		f.Detail = string(s.Structured) // Many models read only the text.
	}
	for _, block := range r.Content {
		// Where fields are hidden, a file may repeat any of them.
		if c.hidesFields() || source.TextOf([]json.RawMessage{block}) != "" || compact(&block) != nil || jsontree.DeeperThan(block, jsontree.MaxResultDepth) {
			continue
		}
		if !isReadable(block) {
			s.Content = append(s.Content, c.withoutCredential(block))
		} else if len(block) <= maxErrorContent {
			s.Content = append(s.Content, c.valueRedactor().Redact(block))
		}
	}
	if meta := r.Meta; len(meta) <= maxErrorContent && compact(&meta) == nil && !jsontree.DeeperThan(meta, jsontree.MaxResultDepth) {
		if meta = c.passedMeta(meta); meta != nil {
			s.Meta = jsontree.ReplaceText(c.valueRedactor().Redact(meta), c.withOnlyLinks, nil)
		}
	}
	if s.Structured != nil || s.Content != nil || s.Meta != nil {
		f.errorContent = &s
	}
}

// errorWords is the start of a service's words, under the field rules and without secrets.
func (c *call) errorWords(text []byte, beside ...[]byte) string {
	told := c.reworded(text, beside...)
	return string(c.valueRedactor().Redact([]byte(told[:min(len(told), maxScanned)])))
}

// shownErrorData returns what the caller may see of an error's structured content, or nil.
func (c *call) shownErrorData(data json.RawMessage) json.RawMessage {
	shown := json.RawMessage(c.errorWords(data))
	if compact(&shown) != nil || jsontree.DeeperThan(shown, jsontree.MaxResultDepth) {
		return nil
	}
	return jsontree.ReplaceText(shown, c.withOnlyLinks, nil)
}

// passOnLinks is for a server that wants the user to visit some pages first. A client with a
// handshake gets that error as it is, and one that takes rounds gets a [userAction].
func (c *call) passOnLinks(f *failure, elicitations jsontree.Value) {
	var links []source.Question
	var params []json.RawMessage
	var text strings.Builder
	for i, item := range elicitations.Items {
		q := source.Question{Method: source.Elicit, Params: item.Raw()}
		if q.Needs() != source.ElicitsURLs || i >= maxRounds {
			continue
		}
		q = c.shownQuestion(q)
		var link struct{ Message, URL string }
		if json.Unmarshal(q.Params, &link) == nil && text.Len()+len(q.Params) <= maxErrorContent {
			links, params = append(links, q), append(params, q.Params)
			fmt.Fprintf(&text, "\n%s %s", link.Message, link.URL)
		}
	}
	if links == nil {
		return
	}
	f.Note, f.private = "Ask the user to open this, and make the same call again when they are done:"+text.String(), true
	f.Message, f.Retryable = "The service needs the user to visit a page before it takes the call.", true
	switch {
	case c.Client().Can&source.ElicitsURLs == 0:
	case c.request.TakesRounds:
		f.links = links
	default:
		data := encodeSparse(map[string][]json.RawMessage{"elicitations": params})
		f.rpc = &source.RPCError{Code: source.CodeURLsRequired, Message: f.Message, Data: data}
	}
}

var (
	webLink = regexp.MustCompile(`(?i)\bhttps?://[^\s"'<>\\]+`)
	// signInPath fits the path of a page at which a user authorizes.
	signInPath = regexp.MustCompile(`(?i)auth|log-?in|sign-?in|connect|consent`)
)

// withOnlyLinks removes the addresses from an error's text, except links that are for a person to open.
func (c *call) withOnlyLinks(text string) string {
	target := c.compiled.Route.Target.URL
	var kept strings.Builder
	var from int
	for _, at := range webLink.FindAllStringIndex(text, -1) {
		if link := text[at[0]:at[1]]; isForPeople(link, target) {
			kept.WriteString(withoutAddresses(text[from:at[0]], target) + link)
			from = at[1]
		}
	}
	return kept.String() + withoutAddresses(text[from:], target)
}

// isForPeople reports whether a URL is of a page to sign in at, or of a public site other than the target.
func isForPeople(link, targetURL string) bool {
	u, err := url.Parse(link)
	target, errTarget := url.Parse(targetURL)
	if err != nil || errTarget != nil || u.User != nil {
		return false
	}
	host := u.Hostname()
	private := isIP(host) || internalName.MatchString(host) || strings.EqualFold(host, target.Hostname())
	return !private && u.Scheme == "https" || signInPath.MatchString(u.Path) && u.Path != target.Path
}
