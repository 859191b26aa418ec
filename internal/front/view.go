// Package front speaks MCP for a gateway: as an HTTP handler of its own, and
// as an adapter inside a host's mcp-go server. It decides nothing; a [View] does.
package front

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/serve"
)

// A View is what one caller may see and do, at one revision of the
// configuration. It is opened afresh for each request.
type View interface {
	// Caller returns whose view it is.
	Caller() serve.Caller
	// Instructions returns the composed system prompt.
	Instructions() string
	// Prompts returns each toolset's prompt, in name order.
	Prompts() []serve.Prompt
	// Tools returns the caller's tools, in a stable order.
	Tools() []serve.ListedTool
	// Call runs and audits a call. A tool that does not exist, or that the caller
	// may not use, is ErrUnknownTool.
	Call(ctx context.Context, call serve.Request) (*serve.Result, error)
	// Wait returns nil once the view may be out of date, and an error when ctx
	// is done or the gateway is closing.
	Wait(ctx context.Context) error
}
