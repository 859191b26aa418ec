// Package conformance runs the official MCP conformance suite against the gateway's
// handler. What does not pass, and why, is in testdata/unmet.json.
package conformance
