package mapping

import (
	"cmp"
	"fmt"
)

// A Kind says what an endpoint is to a client. The zero value is a tool.
// The key of any other is its kind, a colon, and its name, URI or URI template.
type Kind string

// What an MCP server can offer besides tools.
const (
	Prompt   Kind = "prompt"
	Resource Kind = "resource"
	Template Kind = "template"
)

// Validate returns an error for a kind that this version does not know.
func (k Kind) Validate() error {
	switch k {
	case "", Prompt, Resource, Template:
		return nil
	}
	return fmt.Errorf("%.40q is no kind of endpoint; use prompt, resource or template, or nothing for a tool", string(k))
}

// HasURI reports whether clients know an endpoint of the kind by a URI or URI template, and not by a name.
func (k Kind) HasURI() bool { return k == Resource || k == Template }

// Noun returns the word for the kind, which is "tool" for the zero value.
func (k Kind) Noun() string { return cmp.Or(string(k), "tool") }

// A Relay is something that an MCP server may ask of the client behind a call.
type Relay string

// The requests that a mapping can relay.
const (
	Elicitation Relay = "elicitation"
	Sampling    Relay = "sampling"
	Roots       Relay = "roots"
)

// Validate returns an error for a request that cannot be relayed.
func (r Relay) Validate() error {
	switch r {
	case Elicitation, Sampling, Roots:
		return nil
	}
	return fmt.Errorf("%.40q cannot be relayed; use elicitation, sampling or roots", string(r))
}
