package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/mcpapp"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// ListedMode returns the discovery mode of a tool that is set to m. A client shows no app for
// a tool that is not in its list, and an app sends no digest.
func ListedMode(m discovery.Mode, listed json.RawMessage) discovery.Mode {
	if (m == discovery.Lazy || m == discovery.Search) && mcpapp.Of(listed) != nil {
		return discovery.Structure
	}
	return m
}

// useApp adapts the settings to the tool's part in an app, if it has one. An app gets the
// server's own structured content, which the output schema of an envelope does not describe.
func (c *Compiled) useApp() {
	if c.App = mcpapp.Of(c.endpoint.Listed); c.App == nil {
		return
	}
	c.Discovery, c.OutputSchema = ListedMode(c.Discovery, c.endpoint.Listed), false
	if !c.App.ForModel {
		c.ResultLimit = 0
	}
}

// OnlyForApp reports whether the tool is to be kept from a model.
func (c *Compiled) OnlyForApp() bool { return c.App != nil && !c.App.ForModel }

// Suits reports whether the tool's server offers it to a client with the capabilities.
func (c *Compiled) Suits(can source.Capabilities) bool {
	return !slices.ContainsFunc(c.endpoint.Needs, func(r mapping.Relay) bool {
		return can&source.Relayed([]mapping.Relay{r})&^source.ShowsApps == 0
	})
}

// Needed returns the only capabilities that [Compiled.Suits] asks about in this tenant.
func (v *View) Needed() source.Capabilities { return v.snapshot.needed }

func (c *Compiled) hasPage() bool { return c.App != nil && c.App.URI != "" }

// Entry is [Compiled.Entry] for this caller. A tool loses a page whose URI would be read
// from another server, since that page would be given its results.
func (v *View) Entry(c *Compiled) ([]byte, error) {
	entry, err := c.Entry()
	if err != nil || !c.hasPage() {
		return entry, err
	}
	if page := v.Resolve(c.App.URI).Tool; page == nil || page.sameServer(c.tool) {
		return entry, nil
	}
	tree, err := jsontree.Parse(entry, jsontree.Lenient, jsontree.AnyDepth)
	if err != nil {
		return nil, err
	}
	tree.Get("_meta").Take(mcpapp.FlatURI)
	tree.Get("_meta").Get("ui").Take("resourceUri")
	return tree.JSON(), nil
}

// LookupForApp returns the tool that an app means by its server's own name for it, which is all
// that its page knows. It returns nil unless the caller may use it, and at one server only.
func (v *View) LookupForApp(name string) (found *Tool) {
	for t, c := range v.Tools() {
		if c.endpoint.Upstream != name || t.library == nil || c.App != nil && !c.App.ForApp || !t.library.hasApps() {
			continue
		}
		if found != nil && !found.sameServer(t) {
			return nil
		}
		found = cmp.Or(found, t)
	}
	return found
}

func (l *library) hasApps() bool {
	return slices.ContainsFunc(l.stored.Value.Endpoints, func(e mapping.Endpoint) bool {
		return e.Kind != "" && strings.HasPrefix(e.Upstream, "ui://")
	})
}
