// Package mcpgov decides which AI clients see which tools, and serves those
// tools over MCP.
//
// A platform team imports its APIs as mappings, bundles their endpoints into
// toolsets, and assigns those to client applications. A [Gateway] then serves
// each client its own tools and prompt. It validates arguments, renames fields
// both ways, adds provenance to results, and leaves a redacted audit record of
// every call. Security can quarantine a tool, and nobody else can lift that.
//
// There are three ways to serve, all through one pipeline: [Gateway.Handler] is
// an MCP endpoint, [Gateway.Attach] adds the tools to a host's own mcp-go server,
// and [Gateway.List], [Gateway.Call], [Gateway.Prompt] and [Gateway.Watch] are plain
// Go. An [Interceptor] puts the host's own code into every call.
//
// Administration goes through [Gateway.Admin], [Gateway.Registry] and
// [Gateway.Oversight], each for an actor and a tenant. A change takes effect on
// the next request, at every replica that shares the store.
//
// Later releases may add fields to any struct and values to any set of constants,
// so write literals with field names, and give a switch a default. No interface
// that a host implements will gain a method.
package mcpgov
