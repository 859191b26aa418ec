package mcp

import (
	"encoding/json"
	"log/slog"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	noArguments  = `{"type":"object","properties":{}}`
	anyArguments = `{"type":"object","properties":{},"additionalProperties":{}}`
)

// Restore implements [source.Restorer]. The first release stored a tool whose schema is a bare
// {"type": "object"} as taking no arguments, where it takes any. If the description cannot be
// read, the tool stays as it was stored.
func (Kind) Restore(api *mapping.API, stored source.Description, _ *slog.Logger) {
	takesNone := func(e mapping.Endpoint) bool {
		return e.Upstream != "" && e.Kind == "" && string(e.Input) == noArguments
	}
	if !slices.ContainsFunc(api.Endpoints, takesNone) {
		return
	}
	description, _ := stored()
	list, _ := jsontree.Parse([]byte(description.Text), jsontree.InvalidUTF8, jsontree.MaxDocumentDepth)
	if list.Has("result") {
		list = list.Get("result")
	}
	bare := map[string]bool{}
	for _, tool := range list.Get("tools").Items() {
		if schema := tool.Get("inputSchema"); schema.Is(jsontree.Object) {
			bare[tool.Get("name").Str()] = len(schema.Without("type", "$schema", "title", "description").Keys) == 0
		}
	}
	for i, e := range api.Endpoints {
		if takesNone(e) && bare[e.Upstream] {
			api.Endpoints[i].Input = json.RawMessage(anyArguments)
		}
	}
}
