package upstream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Difference is one way in which what a server offers is not what is pinned.
type Difference struct {
	// Tool is the endpoint's key, whatever its kind. It is "" for the server's [Instructions].
	Tool   string `json:"tool"`
	Change Change `json:"change"`
	// Part is what has changed, and "" for a tool that was added or removed.
	Part Part `json:"part,omitempty"`
	// Before and After are the part's text, or its JSON if it is not text. A
	// schema comes with the definitions that it refers to.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// A Change is what has happened to a tool.
type Change string

// The changes. A tool that can no longer be imported counts as removed.
const (
	Added   Change = "added"
	Removed Change = "removed"
	Changed Change = "changed"
)

// A Part is a part of a tool's definition.
type Part string

// The parts, named as the fields of [mapping.Endpoint] are.
const (
	Title       Part = "title"
	Description Part = "description"
	Hints       Part = "hints"
	Input       Part = "input"
	Aliases     Part = "aliases"
	Output      Part = "output"
	Listed      Part = "listed"
	Needs       Part = "needs"
	Kind        Part = "kind"
	// Instructions are the server's, and belong to no endpoint.
	Instructions Part = "instructions"
)

// Drift lists how the current endpoints and instructions differ from the pinned ones, by key.
// The order of endpoints and of an object's members is no difference.
func Drift(pinned, current *mapping.API) []Difference {
	before, after := partsByTool(pinned), partsByTool(current)
	var differences []Difference
	if pinned.Instructions != current.Instructions {
		differences = append(differences, Difference{Change: Changed, Part: Instructions, Before: pinned.Instructions, After: current.Instructions})
	}
	for tool, was := range before {
		is, ok := after[tool]
		if !ok {
			differences = append(differences, Difference{Tool: tool, Change: Removed})
		}
		for part := range is {
			if was[part] != is[part] {
				differences = append(differences, Difference{Tool: tool, Change: Changed, Part: part, Before: was[part], After: is[part]})
			}
		}
	}
	for tool := range after {
		if before[tool] == nil {
			differences = append(differences, Difference{Tool: tool, Change: Added})
		}
	}
	slices.SortFunc(differences, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Part, b.Part))
	})
	return differences
}

func partsByTool(api *mapping.API) map[string]map[Part]string {
	tools := make(map[string]map[Part]string, len(api.Endpoints))
	for _, e := range api.Endpoints {
		aliases := make(map[string]string)
		maps.Copy(aliases, e.Aliases)
		tools[e.Key] = map[Part]string{
			Title: e.Title, Description: e.Description, Hints: sortedJSON(e.Hints), Aliases: sortedJSON(aliases),
			Input: bundle(e.Input, api.Definitions), Output: bundle(e.Output, api.Definitions),
			Listed: bundle(e.Listed, nil), Needs: sortedJSON(append([]mapping.Relay{}, e.Needs...)), Kind: e.Kind.Noun(),
		}
	}
	return tools
}

// bundle writes a schema with its definitions, the same way however it was spelled.
func bundle(schema json.RawMessage, definitions map[string]json.RawMessage) string {
	root, ok := decode(schema).(map[string]any)
	if !ok {
		return string(schema)
	}
	reached := make(map[string]any)
	for name, definition := range referenced(schema, definitions) {
		reached[name] = decode(definition)
	}
	if len(reached) > 0 {
		root["$defs"] = reached
	}
	return sortedJSON(root)
}

// decode keeps exact digits. What is not JSON is returned as text.
func decode(text json.RawMessage) (value any) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if dec.Decode(&value) != nil {
		return string(text)
	}
	return value
}

func sortedJSON(value any) string {
	text, _ := jsontree.Marshal(value) // It is made of JSON's own types.
	return string(text)
}
