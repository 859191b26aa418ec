// Package metatool defines the tools through which a client reaches others.
package metatool

import (
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
)

// A Definition is one meta-tool.
type Definition struct {
	Name        string
	InputSchema json.RawMessage
	// Entry is the tool as tools/list carries it.
	Entry json.RawMessage
}

// For returns what is added to the list of a client whose tools have the
// given modes: all three with [discovery.Search], and else describe_tools with [discovery.Lazy].
func For(modes ...discovery.Mode) []Definition {
	switch {
	case slices.Contains(modes, discovery.Search):
		return []Definition{
			define(discovery.SearchTools, "Finds tools for a task, the best first. Most tools are not listed, so search before deciding that there is none. "+
				"If nothing fits, try other words.", searchSchema, reads),
			define(discovery.DescribeTools, "Returns the input schemas of tools. "+
				"Call it before using a tool that search_tools found, or one that is listed without parameters.", describeSchema, reads),
			define(discovery.CallTool, "Calls a tool that search_tools found, and returns its result.", callSchema, mayDoAnything),
		}
	case slices.Contains(modes, discovery.Lazy):
		return []Definition{define(discovery.DescribeTools, "Returns the input schemas of tools. "+
			"Call it before using any tool that is listed without parameters.", describeSchema, reads)}
	}
	return nil
}

const (
	searchSchema = `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"The action and its object, as in: cancel an order.","minLength":1,"maxLength":500},` +
		`"limit":{"type":"integer","description":"The most results to return.","minimum":1,"maximum":50,"default":10}` +
		`},"required":["query"],"additionalProperties":false}`
	describeSchema = `{"type":"object","properties":{"names":{"type":"array","description":"The names of the tools to describe.",` +
		`"items":{"type":"string","maxLength":128},"minItems":1,"maxItems":100}},"required":["names"],"additionalProperties":false}`
	callSchema = `{"type":"object","properties":{` +
		`"name":{"type":"string","description":"The tool's name.","maxLength":128},` +
		`"arguments":{"type":"object","description":"Its arguments, by the schema from describe_tools.","additionalProperties":true}` +
		`},"required":["name"],"additionalProperties":false}`

	reads         = `{"readOnlyHint":true,"destructiveHint":false,"idempotentHint":true}`
	mayDoAnything = `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false}`
)

func define(name, description, schema, annotations string) Definition {
	entry := `{"name":"` + name + `","description":"` + description + `","inputSchema":` + schema + `,"annotations":` + annotations + `}`
	return Definition{Name: name, InputSchema: json.RawMessage(schema), Entry: json.RawMessage(entry)}
}
