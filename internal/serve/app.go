package serve

import (
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// takeAppName makes the call one of the tool that an MCP App means by its name, if there is one.
func (c *call) takeAppName() bool {
	if c.request.Client.Can&source.ShowsApps == 0 || c.relayed || c.byApp {
		return false
	}
	tool := c.view.LookupForApp(c.request.Tool)
	if tool != nil {
		c.request.Tool, c.byApp = tool.Name(), true
	}
	return tool != nil
}

// unwrapForApp gives an MCP App its server's structured content, and not the envelope around it.
// The provenance stays in the text. A result that was cut is not what the app expects, and stays as it is.
func (c *call) unwrapForApp(r *Result) {
	if c.compiled == nil || c.compiled.App == nil && !c.byApp || c.relayed || c.whole != nil || r.IsError || r.Structured == nil {
		return
	}
	results := jsontree.Root(r.Structured).Get("results")
	if r.Text, r.TextIsStructured, r.Structured = r.TextString(), false, nil; results.Exists() && results.Kind() == jsontree.Object {
		r.Structured = results.Raw()
	}
}
