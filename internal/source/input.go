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
