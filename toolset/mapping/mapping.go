// Package mapping describes downstream APIs: what they offer, how that should
// look to a model, where calls go, and which credential they carry.
//
// These are plain values. An importer, such as package openapi, makes an [API];
// package toolset publishes a [Mapping] of it.
package mapping

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Mapping is a published, versioned description of one API, with the names
// and fields that a model sees. Saving it again republishes it.
type Mapping struct {
	Name string `json:"name"`
	// API is the imported description. It is required at first; after that, nil
	// keeps the published one. It is large, so reads leave it nil.
	API *API `json:"-"`
	// Hide lists fields by source name, in any case. Each is removed from every response
	// and error, at any depth, whether or not it is described, and whatever an endpoint's
	// rules say. A save that leaves out a stored name keeps it; an empty list ends them all.
	//
	// A name matches whole, and tax_id also hides the header X-Tax-Id. JSON inside a string loses
	// the field too. A file, such as an image or a PDF, passes whole. Any other body that is not
	// JSON is an error if it has the name as a word, or is described as an object or a list.
	Hide []string `json:"hide,omitzero"`
	// Show lists names that a save takes out of the stored Hide. It is not stored itself.
	Show []string `json:"show,omitempty"`
	// Relay lists what an upstream MCP server may ask of the client behind a call. The
	// default is nothing. An endpoint that [Endpoint.Needs] more is skipped.
	Relay []Relay `json:"relay,omitempty"`
	// Endpoints holds the rules of any endpoints that have some, by key.
	Endpoints map[string]Rules `json:"endpoints,omitempty"`
	// RequiredPolicy names a policy that every call must pass, besides the
	// one that its toolset gives it.
	RequiredPolicy string `json:"requiredPolicy,omitempty"`
	// Publishers, if not empty, names the only toolsets that may use the mapping.
	// In a name, * is any text. While it is empty, only an admin or a publisher who
	// manages the mapping can begin to use it.
	Publishers []string `json:"publishers,omitempty"`

	// Publication is set by publishing, and ignored in what is saved.
	Publication
	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// A Publication is the outcome of publishing a mapping.
type Publication struct {
	// Digest changes whenever the API does.
	Digest string `json:"digest,omitempty"`
	// Published lists the endpoints that a toolset can include.
	Published []Listing `json:"published,omitempty"`
	// Instructions are those of an MCP server, which a toolset can use in its prompt.
	Instructions string `json:"instructions,omitempty"`
	// Skipped lists the operations that a toolset cannot include, and Flagged those to be wary of.
	Skipped []Note `json:"skipped,omitempty"`
	Flagged []Note `json:"flagged,omitempty"`
	// Renames are those that rules have followed.
	Renames []Rename `json:"renames,omitempty"`
	// Warnings are about the field rules.
	Warnings []Warning `json:"warnings,omitempty"`
}

// A Listing is a published endpoint in brief.
type Listing struct {
	Key  string `json:"key"`
	Kind Kind   `json:"kind,omitempty"`
	// Name is the external name: the one that the rules give, else DefaultName.
	// That of a resource or a template is its URI.
	Name string `json:"name"`
	// DefaultName is made from the key when the endpoint is first published,
	// and stays the same through every republish.
	DefaultName string `json:"defaultName"`
	Title       string `json:"title,omitempty"`
	// Method and Path are the operation that the endpoint reaches at its target:
	// an HTTP method and a path template, [MethodSOAP] and the body element, or
	// [MethodMCP] and the upstream tool, or the key of another kind with its URI normalised.
	Method string `json:"method,omitempty"`
	Path   string `json:"path,omitempty"`
	// Overrides are the other methods that its requests can name in a method override,
	// with spaces between them. A "*" is any that the caller chooses.
	Overrides string `json:"overrides,omitempty"`
	// App is the URI of the MCP App that a tool shows, if it does.
	App string `json:"app,omitempty"`
}

// A Tag is a group of endpoints that a description names.
type Tag struct {
	Name string `json:"name"`
	// Endpoints are keys, in the order of the description.
	Endpoints []string `json:"endpoints"`
}

// These stand for the method of an endpoint that is not REST.
const (
	MethodSOAP = "SOAP"
	MethodMCP  = "MCP"
)

// Validate returns a [problem.List] of what is wrong with the mapping by
// itself. Publishing also holds the rules against the API.
func (m Mapping) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(m.Name))
	for _, key := range slices.Sorted(maps.Keys(m.Endpoints)) {
		problems.Add("endpoints."+key, m.Endpoints[key].validate())
	}
	problems.Add("hide", validHidden(m.Hide, m.Show))
	for i, relay := range m.Relay {
		at := fmt.Sprintf("relay[%d]", i)
		if problems.Add(at, relay.Validate()); slices.Contains(m.Relay[:i], relay) {
			problems.Addf(at, "%.40q is listed already", relay)
		}
	}
	problems.Add("publishers", validPublishers(m.Publishers))
	return problems.Err()
}

// maxHidden bounds the names that each key of a response may be compared with.
const maxHidden = 500

func validHidden(hide, show []string) error {
	var problems problem.List
	if len(hide) > maxHidden {
		problems.Addf("", "it lists %d names, and the most is %d; use an endpoint's keep list instead", len(hide), maxHidden)
		return problems
	}
	for i, name := range hide {
		name = strings.TrimSpace(name)
		if name == "" {
			problems.Addf(fmt.Sprintf("[%d]", i), "is empty; give the name of a field")
		} else if slices.ContainsFunc(show, func(shown string) bool { return strings.EqualFold(strings.TrimSpace(shown), name) }) {
			problems.Addf(fmt.Sprintf("[%d]", i), "%.100q is under show too; list it once", name)
		}
	}
	return problems.Err()
}

func validPublishers(publishers []string) error {
	var problems problem.List
	for i, name := range publishers {
		problems.Add(fmt.Sprintf("[%d]", i), names.Pattern(name))
	}
	return problems.Err()
}
