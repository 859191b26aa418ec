package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// checkItem holds an endpoint and its rules against its kind. An importer makes
// none that fails without rules, but a Go program may.
func checkItem(e mapping.Endpoint, rules mapping.Rules) error {
	var problems problem.List
	problems.Add("", e.Kind.Validate())
	if e.Kind != "" && e.Upstream == "" {
		problems.Addf("", "only an MCP server has a %s", e.Kind.Noun())
	}
	if len(e.Listed) > 0 && (!json.Valid(e.Listed) || jsontree.Root(e.Listed).Kind() != jsontree.Object) {
		problems.Addf("", "what it is listed with must be a JSON object")
	}
	if e.Kind == mapping.Template {
		_, err := uri.ParseTemplate(e.Upstream)
		problems.Add("", err)
	}
	if e.Kind.HasURI() && rules.Name != "" {
		problems.Add("name", ErrKeepsURI)
	}
	return problems.Err()
}

// ErrKeepsURI refuses a name for a resource or a template.
var ErrKeepsURI = errors.New("a resource keeps its URI, and takes no other name; set its title instead")

// unrelayed returns an error if a server offers the endpoint only to a client that
// declares more than the mapping relays.
func unrelayed(e mapping.Endpoint, relay []mapping.Relay) error {
	var missing []string
	for _, need := range e.Needs {
		if !slices.Contains(relay, need) {
			missing = append(missing, string(need))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the server offers it only to a client with %s, which is not relayed; add that to the mapping's relay. "+
		"Its other tools may ask for the same when they are called", strings.Join(missing, " and "))
}

// listedURI returns the URI or template by which clients know an endpoint. It is
// the server's own, unless that has a space, which no URI may.
func listedURI(e *mapping.Endpoint) string {
	if !strings.Contains(e.Upstream, " ") {
		return e.Upstream
	}
	return strings.ReplaceAll(uri.Normal(e.Upstream), " ", "") // Those that are left stand between variables.
}
