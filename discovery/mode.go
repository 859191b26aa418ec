// Package discovery decides how much of a tool's input schema an AI client is
// shown in a list of tools, trading clarity against tokens.
//
// [Mode.Apply] gives the schema to list. A [Lazy] tool lists none, so its client
// must first ask for the schema, which [Describe] marks with a [Digest]. The
// client repeats the digest in each call, where [TakeDigest] finds it. That
// proves, with no session, that the client has read the current schema.
//
// A [Search] tool is not listed at all. Its client gets meta-tools in its place,
// and finds it by a query, which a [Ranker] such as [BM25] answers.
package discovery

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Mode is how much of a schema is listed. The zero value is [Full].
type Mode string

// The discovery modes.
const (
	// Full lists the whole schema.
	Full Mode = "full"
	// Structure lists what an argument must satisfy, and drops what only explains
	// it: title, description, examples, format and $comment.
	Structure Mode = "structure"
	// Lazy lists the placeholder {"type":"object"}.
	Lazy Mode = "lazy"
	// Search lists nothing, not even the tool's name.
	Search Mode = "search"
)

// Modes returns every mode, the default first.
func Modes() []Mode { return []Mode{Full, Structure, Lazy, Search} }

// Validate returns a [problem.List] if the mode is unknown.
func (m Mode) Validate() error {
	var problems problem.List
	if m != "" && !slices.Contains(Modes(), m) {
		problems.Addf("", "%q is not a discovery mode; use one of %v", m, Modes())
	}
	return problems.Err()
}

// Guidance describes the mode's effect at run time, in one sentence for whoever
// is choosing between modes. It is empty for an unknown mode.
func (m Mode) Guidance() string {
	switch m {
	case "", Full:
		return "Lists the whole schema, which is the clearest for the model and costs the most tokens."
	case Structure:
		return "Lists real names and types without descriptions or format hints, which costs fewer tokens and works with standard MCP clients."
	case Lazy:
		return "Lists only a placeholder, which costs few tokens but needs a non-standard client that fetches the schema before it calls, because standard ones bind arguments from the list."
	case Search:
		return "Lists three small tools with which the model finds, reads and calls the others, which costs the same for any number of tools and works with standard MCP clients, but takes extra calls."
	}
	return ""
}

// Apply returns what the mode lists in place of schema, which it does not
// modify. What is kept has its keys in the same order and its numbers in the
// same digits. Only [Structure] reads the schema, and fails if it is not JSON.
// [Search] gives the whole schema, which its client gets on request and not in a list.
func (m Mode) Apply(schema json.RawMessage) (json.RawMessage, error) {
	switch m {
	case "", Full, Search:
		return schema, nil
	case Structure:
		stripped, err := strip(schema)
		if err != nil {
			return nil, fmt.Errorf("reading the schema: %w", err)
		}
		return stripped, nil
	case Lazy:
		return json.RawMessage(`{"type":"object"}`), nil
	}
	return nil, m.Validate()
}
