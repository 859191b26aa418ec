package manifest

import (
	"encoding/json"

	"github.com/invopop/jsonschema"

	"github.com/mcpgov/mcpgov/portal/internal/typeschema"
)

// Schema returns the JSON Schema of a manifest, for editors. It is generated from
// the Go types. Applying checks more than it can, such as references.
func Schema() json.RawMessage {
	r := jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: typeschema.Of}
	s := r.Reflect(Manifest{})
	s.Title = "mcpgov manifest"
	return json.RawMessage(encode(s))
}
