// Package front speaks MCP for a gateway: as an HTTP handler of its own, and
// as an adapter inside a host's mcp-go server. It decides nothing; a [View] does.
package front

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A View is what one caller may see and do, at one revision of the
// configuration. It is opened afresh for each request.
type View interface {
	serve.Offer
	// An Owner says whose view it is.
	session.Owner
	// ToolsFor is Tools, less those that need more of the client than it has declared.
	ToolsFor(can source.Capabilities) []serve.ListedTool
	// ToolList is ToolsFor for a reply that has end after the entries.
	ToolList(can source.Capabilities, end string) serve.List
	// EndConnection ends the upstream sessions of one of the caller's sessions.
	EndConnection(ctx context.Context, session string) error
	// AnnounceRoots tells those upstream sessions that the client's roots have changed.
	AnnounceRoots(ctx context.Context, session string) error
	// MaxTools returns about the most that Tools can hold, and is much cheaper.
	MaxTools() int
	// Offers reports cheaply whether Items may hold any of a kind.
	Offers(kind mapping.Kind) bool
	// Readable reports whether the caller may read a URI. It leaves no record.
	Readable(ctx context.Context, uri string) bool
	// Listen passes on what a server sends outside of calls, until ctx is done or there can be nothing more.
	Listen(ctx context.Context, s serve.Subscription)
	// NewHold returns an empty hold on the caller's share of the memory budget.
	NewHold() *throttle.Hold
	// Call runs and audits a call. A tool or item that does not exist, or that the caller
	// may not use, is ErrUnknownTool.
	Call(ctx context.Context, call serve.Request) (*serve.Result, error)
}
