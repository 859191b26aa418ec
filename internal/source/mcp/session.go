package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
)

// The revisions of MCP that are spoken. From stateless on there is no handshake:
// each request says who sends it, and repeats parts of its body in headers.
const (
	withSessions = "2025-11-25"
	stateless    = "2026-07-28"
)

const (
	clientInfo    = `{"name":"mcpgov","version":"1"}`
	statelessMeta = `{"io.modelcontextprotocol/protocolVersion":"` + stateless + `",` +
		`"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + clientInfo + `}`
)

// A session is what has been agreed with a server. Once started, only its count
// of requests changes.
type session struct {
	version string
	// id is "" if the server keeps no sessions.
	id string
	// headerParams are the arguments that a stateless server wants in headers, by tool.
	headerParams map[string][]headerParam
	requests     atomic.Int64
}

// A conn is a session in the hands of one caller.
type conn struct {
	Server
	*session
	pool *Pool
}

// start prefers the handshake, which nearly every server knows. One that refuses
// it may be stateless; the Go SDK's does so only at the second message.
func (c conn) start(ctx context.Context) error {
	err := c.initialize(ctx)
	if err == nil && c.version != stateless {
		if err = c.notify(ctx, message{Method: "notifications/initialized"}); err == nil {
			return nil
		}
	}
	if err != nil && (c.id != "" || !refusesProtocol(err)) {
		return err
	}
	c.version, c.id = stateless, ""
	tools, listErr := c.list(ctx)
	if err != nil && refusesProtocol(listErr) {
		return err
	}
	c.headerParams = headerParamsOf(tools)
	return listErr
}

func (c conn) initialize(ctx context.Context) error {
	raw, err := c.request(ctx, methodInitialize, params{
		ProtocolVersion: withSessions, Capabilities: json.RawMessage(`{}`), ClientInfo: json.RawMessage(clientInfo),
	})
	if err != nil {
		return err
	}
	var result struct {
		Version string `json:"protocolVersion"`
	}
	if json.Unmarshal(raw, &result) != nil {
		return errNotMCP
	}
	switch result.Version {
	// Servers of 2024-11-05 that have gained this transport still name that revision.
	case "2024-11-05", "2025-03-26", "2025-06-18", withSessions, stateless:
		c.version = result.Version
		return nil
	}
	return fmt.Errorf("the server speaks MCP %.40q, and this client nothing later than %s", result.Version, stateless)
}

func refusesProtocol(err error) bool {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.Status == http.StatusBadRequest || refused.Status == http.StatusNotFound || refused.Status == http.StatusMethodNotAllowed
	}
	_, refused := errors.AsType[*RPCError](err)
	return refused
}

// end tells the server that the session is over. If that fails, it expires there.
func (c conn) end(ctx context.Context) {
	if c.id == "" {
		return
	}
	if resp, err := c.send(ctx, http.MethodDelete, nil, nil); err == nil {
		_ = resp.Body.Close()
	}
}

// ping returns an error if the session, unless it is new, has ended. A server that
// answers in any other way is left to answer the call too.
func (c conn) ping(ctx context.Context) error {
	if c.id == "" || c.requests.Load() == 1 {
		return nil
	}
	if _, err := c.request(ctx, "ping", params{}); isStale(err) {
		return err
	}
	return ctx.Err()
}

// declined reports whether a request was refused for its headers or its revision, which
// a stateless server must do before it runs anything. MCP has the client send it again.
func (c conn) declined(err error) bool {
	_, coded := errors.AsType[*RPCError](err)
	return c.version == stateless && coded && isStale(err)
}

// A staleError is a refusal which says that what was agreed with the server no longer holds.
type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }

func isStale(err error) bool {
	_, stale := errors.AsType[staleError](err)
	return stale
}
