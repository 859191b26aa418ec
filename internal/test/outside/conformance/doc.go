// Package conformance runs the official MCP conformance suite through the gateway, in
// front of go-sdk's reference server. What is not met, and why, is in testdata/unmet.json.
//
// It runs every server scenario of each version (--suite all --spec-version), on SQLite and
// loopback, with all three relays on. The suite's requirements files say which scenarios are
// required. A scenario passes if a check succeeded and none failed; a warning is no failure.
package conformance
