// Package conformance runs the official MCP conformance suite through the gateway, in
// front of go-sdk's reference server. What is not met, and why, is in testdata/unmet.json.
package conformance
