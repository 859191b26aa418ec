package mapping

import "encoding/json"

// An API is what an importer reads from a description, still under the API's
// own names. Treat one as read-only once it is made.
type API struct {
	// Source is the description itself, kept so that it can be exported.
	Source    Source     `json:"source,omitzero"`
	Title     string     `json:"title,omitempty"`
	Endpoints []Endpoint `json:"endpoints"`
	// Instructions are what an MCP server tells its clients about itself.
	Instructions string `json:"instructions,omitempty"`
	// Definitions are the JSON Schemas that endpoints share. Any schema of the
	// API refers to one as {"$ref": "#/$defs/Name"}, and to nothing else. Their
	// names need no escaping in such a reference.
	Definitions map[string]json.RawMessage `json:"definitions,omitempty"`
	// XMLTypes are what the layouts of SOAP endpoints share. Their form is not
	// part of this package's API.
	XMLTypes json.RawMessage `json:"xmlTypes,omitempty"`
	// Skipped are the operations that could not be imported.
	Skipped []Note `json:"skipped,omitempty"`
	// Flagged are the endpoints that were imported but may not work as a tool,
	// such as one that streams without end.
	Flagged []Note `json:"flagged,omitempty"`
}

// A Source is an API's description, as it was imported.
type Source struct {
	Type SourceType `json:"type"`
	Text string     `json:"text,omitempty"`
	// Files are the other files that Text refers to, by their paths from its directory.
	Files map[string]string `json:"files,omitempty"`
	// Name is the path of Text itself, if there are Files, which may refer back to it.
	Name string `json:"name,omitempty"`
}

// A SourceType is a format of description.
type SourceType string

// The formats, each with the package that imports it.
const (
	OpenAPI SourceType = "openapi" // package openapi
	WSDL    SourceType = "wsdl"    // package wsdl
	MCP     SourceType = "mcp"     // package upstream; the text is a tools/list result, perhaps with the server's other lists
)

// A Note is an importer's remark on one operation.
type Note struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
	// Position is where the operation stands in the description, as "line 12"
	// or "paths.yaml, line 12".
	Position string `json:"position,omitempty"`
}

// An Endpoint is one operation of an API.
type Endpoint struct {
	// Key identifies the endpoint across versions of the API. For OpenAPI it
	// is the operationId or, where that is missing or repeated, "GET /path";
	// for WSDL, the operation's name; for an MCP server, the tool's, or as [Kind] says.
	Key         string `json:"key"`
	Kind        Kind   `json:"kind,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Hints       Hints  `json:"hints,omitzero"`

	// Input is the JSON Schema (2020-12) of the arguments. Its root is a plain
	// object: type, properties, required, and additionalProperties only if
	// arguments beyond the properties are accepted.
	Input json.RawMessage `json:"input"`
	// Aliases maps an argument to the name that the description gives it, where
	// that name was illegal or taken. A field rule may use either.
	Aliases map[string]string `json:"aliases,omitempty"`
	// Output is the JSON Schema of a successful response, if it is described.
	Output json.RawMessage `json:"output,omitempty"`
	// ReturnsFile says that the response is a file, where [REST.Accept] does not show that.
	// [Mapping.Hide] leaves a file as it is.
	ReturnsFile bool `json:"returnsFile,omitempty"`
	// OutputHeaders is the JSON Schema of an object with a property for each header,
	// of HTTP or of SOAP, that the description declares for such a response.
	OutputHeaders json.RawMessage `json:"outputHeaders,omitempty"`

	// Exactly one of REST, SOAP and Upstream says how the endpoint is called.
	REST *REST `json:"rest,omitempty"`
	SOAP *SOAP `json:"soap,omitempty"`
	// Upstream is the name of a tool or prompt of another MCP server, or the URI or
	// URI template of its resources.
	Upstream string `json:"upstream,omitempty"`
	// Listed is a JSON object with the rest of the server's entry, which clients get unchanged:
	// _meta, icons, a tool's openWorldHint, and a resource's name, mimeType, size and annotations.
	Listed json.RawMessage `json:"listed,omitempty"`
	// Needs is what a client must have declared for that server to offer it.
	Needs []Relay `json:"needs,omitempty"`
}

// Hints tell a client how careful to be with a tool. They are MCP's tool annotations.
// A REST or SOAP endpoint that is not read-only is served as destructive, unless
// its [Rules] state otherwise.
type Hints struct {
	ReadOnly    bool `json:"readOnly,omitempty"`
	Destructive bool `json:"destructive,omitempty"`
	Idempotent  bool `json:"idempotent,omitempty"`
}
