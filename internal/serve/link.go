package serve

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// linkLifetime is how long a caller can read a link that no resource or template covers.
	linkLifetime = time.Hour
	// maxLinkBytes bounds one caller's links, each counted as linkOverhead longer than its URI.
	// The oldest give way.
	maxLinkBytes, linkOverhead = 256 << 10, 200

	withheldText = "A resource that is not available to you was left out here."
)

// A link is a URI that a result has named to a caller. All of a caller's are one note in the mailbox.
type link struct {
	URI         string `json:"uri"`
	ExecutionID string `json:"executionId"`
	ToolID      string `json:"toolId"`
	// Basis is a digest of what let the tool give it, and of where it leads.
	Basis   string    `json:"basis"`
	Expires time.Time `json:"expires"`
}

func (l *link) resolve(view *catalog.View) catalog.Reading {
	tool := view.LookupID(l.ToolID)
	if tool == nil {
		return catalog.Reading{}
	}
	r := view.ResolveLink(tool, l.URI)
	if r.Decision == nil && view.LinkBasis(tool) != l.Basis {
		r.Decision = errors.New("the mapping, the target or the conditions of the tool that gave the link have changed")
	}
	return r
}

func (c *call) linksKey() string {
	caller := Session{View: c.view}.Fingerprint()
	return "links/" + hex.EncodeToString(caller[:])
}

// liveLinks returns those of a note that have not expired, oldest first.
func liveLinks(note []byte) (links []link) {
	if json.Unmarshal(note, &links) != nil {
		return nil // There is none.
	}
	now := time.Now()
	return slices.DeleteFunc(links, func(l link) bool { return !l.Expires.After(now) })
}

// findLink looks among the caller's links for a URI that nothing in view covers.
func (c *call) findLink(ctx context.Context) *failure {
	if !c.reads() || len(c.request.Tool) > uri.MaxLength || c.view.Resolve(c.request.Tool).Tool != nil {
		return nil
	}
	defer c.waitedSince(time.Now())
	ctx, cancel := context.WithTimeout(ctx, holdTimeout)
	defer cancel()
	note, err := c.Mailbox.Read(ctx, c.view.Caller.Tenant, c.linksKey())
	if err != nil {
		return &failure{
			outcome: payloadlog.OutcomeFailed, reason: "the caller's links could not be read (" + err.Error() + ")",
			Message: "The resource could not be looked up, and nothing was sent.", Retryable: true,
		}
	}
	asked := uri.Normal(c.request.Tool)
	for _, l := range slices.Backward(liveLinks(note)) {
		if l.URI == c.request.Tool || uri.Normal(l.URI) == asked {
			c.item.link = &l
			break
		}
	}
	return nil
}

// urisOf returns the URI that a content block links to, and the one whose contents it holds. Either may be "".
func urisOf(block json.RawMessage) (linked, embedded string) {
	if !bytes.Contains(block, []byte(`"uri"`)) {
		return "", ""
	}
	text := func(v jsontree.Value) string {
		if !v.Exists() || v.Kind() != jsontree.String {
			return ""
		}
		return string(v.Chars())
	}
	root := jsontree.Root(block)
	return text(root.Get("uri")), text(root.Get("resource").Get("uri"))
}

// passes reports whether the caller may have a content block, given what [urisOf] returns.
func (c *call) passes(ctx context.Context, linked, embedded string) bool {
	if linked != "" {
		if passes, _ := c.view.Links(c.tool, linked); !passes {
			return false
		}
	}
	return embedded == "" || c.view.Embeds(ctx, c.tool, embedded)
}

// screen replaces the blocks of a service's content that hold or link to a withheld resource.
func (c *call) screen(ctx context.Context, content []json.RawMessage) {
	for i, block := range content {
		if linked, embedded := urisOf(block); !c.passes(ctx, linked, embedded) {
			content[i] = appendJSON(nil, source.TextBlock{Type: "text", Text: withheldText})
		}
	}
}

// blocksOf returns the content of a tool's answer, or of a prompt's messages.
func (c *call) blocksOf(a *answer) (blocks []json.RawMessage) {
	if c.request.Method != GetPrompt {
		return a.content
	}
	for _, message := range jsontree.Root(a.results()).Get("messages").Items {
		if content := message.Get("content"); content.Exists() {
			blocks = append(blocks, content.Raw())
		}
	}
	return blocks
}

// keepLinks lets the caller read the links in some content that nothing else covers. A failure
// costs the caller only those reads, so it does not fail a call that has been made.
func (c *call) keepLinks(ctx context.Context, blocks []json.RawMessage) {
	var given []link
	for _, block := range blocks {
		if linked, _ := urisOf(block); linked != "" {
			if _, byLinkOnly := c.view.Links(c.tool, linked); byLinkOnly {
				given = append(given, link{URI: linked})
			}
		}
	}
	if given == nil {
		return
	}
	basis, expires, renewed := c.view.LinkBasis(c.tool), time.Now().Add(linkLifetime), map[string]bool{}
	for i, l := range given {
		given[i], renewed[l.URI] = link{l.URI, c.ids.Execution, c.tool.ID(), basis, expires}, true
	}
	ctx, cancel := context.WithTimeout(ctx, holdTimeout)
	defer cancel()
	err := c.Mailbox.Update(ctx, c.view.Caller.Tenant, c.linksKey(), expires, func(note []byte) ([]byte, error) {
		links := append(slices.DeleteFunc(liveLinks(note), func(l link) bool { return renewed[l.URI] }), given...)
		return json.Marshal(newest(links))
	})
	if err != nil {
		c.Logger.Warn("mcpgov: the links in a result cannot be read later", "executionId", c.ids.Execution, "error", err)
	}
}

// newest returns as many of the last links as fit in maxLinkBytes.
func newest(links []link) []link {
	size := 0
	for i, l := range slices.Backward(links) {
		if size += len(l.URI) + linkOverhead; size > maxLinkBytes {
			return links[i+1:]
		}
	}
	return links
}
