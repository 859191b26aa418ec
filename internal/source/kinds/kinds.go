// Package kinds lists the kinds of endpoint that can be published.
package kinds

import (
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/mcp"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/internal/source/soap"
)

// New returns them. They need closing only if their sources send.
func New() source.Kinds {
	return source.Kinds{
		rest.NewKind(),
		soap.NewKind(),
		mcp.NewKind(),
	}
}
