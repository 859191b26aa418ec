// Package upstream tests a real gateway in front of MCP servers that others wrote:
// the reference server "everything", and one made with the official Go SDK.
package upstream
