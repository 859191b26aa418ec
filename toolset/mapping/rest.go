package mapping

// REST binds an endpoint's arguments to an HTTP request.
type REST struct {
	Method string `json:"method"`
	// Path is the template below the target's URL, such as "/pets/{petId}". It
	// may end in a query, which is always sent.
	Path       string      `json:"path"`
	Parameters []Parameter `json:"parameters,omitempty"`
}

// A Parameter is an argument that travels outside the body.
type Parameter struct {
	// Argument is its name in the endpoint's input, and Name its name on the wire.
	Argument string   `json:"argument"`
	Name     string   `json:"name"`
	In       Location `json:"in"`
}

// A Location is the part of a request that carries a parameter or a credential.
type Location string

// The places for a parameter.
const (
	InPath   Location = "path"
	InQuery  Location = "query"
	InHeader Location = "header"
	InCookie Location = "cookie"
)
