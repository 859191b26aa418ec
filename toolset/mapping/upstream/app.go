package upstream

import (
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/mcpapp"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// unlistedApps returns an entry for each page that a tool shows and that the server lists
// in no other way, as MCP Apps allows. Only what is pinned can be read.
func unlistedApps(endpoints []mapping.Endpoint) (entries []*node) {
	var pages []string
	for _, e := range endpoints {
		if page := mcpapp.Page(e.Listed); e.Kind == "" && strings.HasPrefix(page, "ui://") && len(page) <= uri.MaxLength {
			pages = append(pages, page)
		}
	}
	if len(pages) == 0 {
		return nil
	}
	var listed uri.Set
	for _, e := range endpoints {
		if e.Kind.HasURI() && strings.HasPrefix(e.Upstream, "ui://") {
			listed.Add(e.Upstream, e.Kind == mapping.Template)
		}
	}
	for _, page := range pages {
		if !listed.Has(page) {
			listed.Add(page, false)
			entries = append(entries, jsontree.NewObject().Set("uri", jsontree.NewString(page)).Set("mimeType", jsontree.NewString(mcpapp.MediaType)))
		}
	}
	return entries
}
