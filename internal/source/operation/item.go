package operation

import (
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Item returns one text for all the spellings of something that an MCP server offers,
// given its name, URI or URI template. Only a tool's can have a space.
func Item(kind mapping.Kind, name string) string {
	switch {
	case kind == "":
		return name
	case kind.HasURI():
		name = uri.Normal(name)
	}
	return string(kind) + ":" + strings.ReplaceAll(name, " ", "%20")
}
