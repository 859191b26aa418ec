// Package metatool defines the tools through which a client reaches others, and the rest of their results.
package metatool

import (
	"encoding/json"

	"github.com/mcpgov/mcpgov/discovery"
)

// A Definition is one meta-tool.
type Definition struct {
	Name        string
	InputSchema json.RawMessage
	// Entry is the tool as tools/list carries it.
	Entry json.RawMessage
}

// A Set holds meta-tools. A client's list has the union of its tools' sets.
type Set uint8

// The meta-tools, in the order of a list.
const (
	Search Set = 1 << iota
	Describe
	Call
	Read

	All = Search | Describe | Call | Read
)

// For returns the meta-tools that go with a tool.
func For(mode discovery.Mode, resultLimit int) (s Set) {
	if resultLimit != 0 {
		s = Read
	}
	switch mode {
	case discovery.Search:
		return s | Search | Describe | Call
	case discovery.Lazy:
		return s | Describe
	}
	return s
}

// Named returns the set of the meta-tool with the name, which is empty for any other name.
func Named(name string) Set {
	switch name {
	case discovery.SearchTools:
		return Search
	case discovery.DescribeTools:
		return Describe
	case discovery.CallTool:
		return Call
	case discovery.ReadResult:
		return Read
	}
	return 0
}

// Definitions returns the tools of the set.
func (s Set) Definitions() (tools []Definition) {
	if s&Search != 0 {
		tools = append(tools,
			define(discovery.SearchTools, "Finds tools for a task. Most are not listed, so search before deciding that there is none. "+
				"To browse, pass no arguments to get the groups, then pass a group.", searchSchema, reads),
			define(discovery.DescribeTools, "Returns the input schemas of tools. "+
				"Call it before using a tool that search_tools found, or one that is listed without parameters.", describeSchema, reads),
			define(discovery.CallTool, "Calls a tool that search_tools found, and returns its result.", callSchema, mayDoAnything))
	} else if s&Describe != 0 {
		tools = append(tools, define(discovery.DescribeTools, "Returns the input schemas of tools. "+
			"Call it before using any tool that is listed without parameters.", describeSchema, reads))
	}
	if s&Read != 0 {
		tools = append(tools, define(discovery.ReadResult, "Returns more of a result that was cut, without calling its tool again. "+
			"Pass that result's provenance.rest. Results are kept for 15 minutes.", readSchema, reads))
	}
	return tools
}

const (
	searchSchema = `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"The action and its object, as in: cancel an order.","maxLength":500},` +
		`"group":{"type":"string"},` +
		`"limit":{"type":"integer","minimum":1,"maximum":50},` +
		`"offset":{"type":"integer","minimum":0,"maximum":999999}` +
		`},"additionalProperties":false}`
	describeSchema = `{"type":"object","properties":{"names":{"type":"array","description":"The names of the tools to describe.",` +
		`"items":{"type":"string","maxLength":128},"minItems":1,"maxItems":100}},"required":["names"],"additionalProperties":false}`
	callSchema = `{"type":"object","properties":{` +
		`"name":{"type":"string","description":"The tool's name.","maxLength":128},` +
		`"arguments":{"type":"object","description":"Its arguments, by the schema from describe_tools.","additionalProperties":true}` +
		`},"required":["name"],"additionalProperties":false}`
	readSchema = `{"type":"object","properties":{` +
		`"executionId":{"type":"string","description":"That of the call whose result was cut.","maxLength":64},` +
		`"path":{"type":"string","description":"The part of the results to read, as in: data or items[3].body","maxLength":4096},` +
		`"offset":{"type":"integer","description":"How many of its items, or characters of a string, to skip.","minimum":0,"maximum":1000000000},` +
		`"fields":{"type":"array","description":"The only fields to return of it, or of each item, as in: id, user.name",` +
		`"items":{"type":"string","minLength":1,"maxLength":256},"maxItems":100}` +
		`},"required":["executionId"],"additionalProperties":false}`

	reads         = `{"readOnlyHint":true,"destructiveHint":false,"idempotentHint":true}`
	mayDoAnything = `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false}`
)

func define(name, description, schema, annotations string) Definition {
	entry := `{"name":"` + name + `","description":"` + description + `","inputSchema":` + schema + `,"annotations":` + annotations + `}`
	return Definition{Name: name, InputSchema: json.RawMessage(schema), Entry: json.RawMessage(entry)}
}
