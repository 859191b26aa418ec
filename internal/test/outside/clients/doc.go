// Package clients tests a real gateway with the MCP clients that people use: the
// official Go and TypeScript SDKs and mcp-go. Each test runs once for every client
// and protocol version, except the one that works with a real Gitea.
package clients
