package source

import (
	"encoding/json"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An InputEditor is a [Source] that takes more than its endpoint's schema of arguments says.
type InputEditor interface {
	// Input returns the schema of the arguments that requests can be made from under the rules.
	Input(rules mapping.Rules) json.RawMessage
}

// A JSONEmbedder is a [Source] that writes some objects as JSON, with their nulls, in a request
// that has no null of its own.
type JSONEmbedder interface {
	// EmbedsJSON reports whether the argument which is picks is written so.
	EmbedsJSON(route *Route, is func(argument string) bool) bool
}
