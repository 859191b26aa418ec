package source

import (
	"encoding/json"

	"github.com/mcpgov/mcpgov/correlation"
)

// The methods of an [Item].
const (
	GetPrompt    = "prompts/get"
	ReadResource = "resources/read"
	Complete     = "completion/complete"
)

// CodeNoResource is the JSON-RPC code for a URI that names nothing, in the revisions before 2026-07-28.
const CodeNoResource = -32002

// An Item is a request for a prompt or a resource, or to complete an argument of one.
type Item struct {
	Method string
	// URI is the one that is read, and was decided.
	URI string
	// Arguments are a prompt's, or a template's variables, under the server's own names.
	Arguments map[string]string
	// Completing names the one of them that [Complete] is for.
	Completing string
}

// An ItemSource is a [Source] of MCP's other methods. The JSON of its [Reply] is the whole result.
type ItemSource interface {
	// BuildItem is as [Source.Build]. The source of a tool reads the resources that it links to.
	BuildItem(route *Route, item Item, ids correlation.IDs) (Request, error)
}

// NoCompletions is the result of [Complete] that suggests nothing.
func NoCompletions() json.RawMessage { return json.RawMessage(`{"completion":{"values":[]}}`) }
