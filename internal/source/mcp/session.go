package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
)

// The revisions of MCP that are preferred. From stateless on there is no handshake:
// each request says who sends it, and repeats parts of its body in headers.
const (
	withSessions = "2025-11-25"
	stateless    = "2026-07-28"
)

const clientInfo = `{"name":"mcpgov","version":"1"}`

// An agreement is the outcome of a handshake.
type agreement struct {
	Version string `json:"version"`
	// ID is "" if the server keeps no sessions.
	ID string `json:"id"`
	// Logs reports that the server has declared logging.
	Logs bool `json:"logs,omitempty"`
	// Roots reports that it was promised news of changes to the client's roots.
	Roots bool `json:"roots,omitempty"`
}

// A profile is what a server says of itself.
type profile struct {
	Version      string   `json:"protocolVersion"`
	Versions     []string `json:"supportedVersions"`
	Instructions string   `json:"instructions"`
	Capabilities struct {
		Tools, Prompts, Resources, Logging *struct{}
	} `json:"capabilities"`
}

// A session is what this replica knows of one. Its agreement does not change once it has started.
type session struct {
	agreement
	// name is its record's in the state, and is "" for a session that is not there.
	name string
	// stored is the version of the entry there that the cookies are from.
	stored atomic.Int64
	// headerParams are the arguments that a stateless server wants in headers, by tool.
	headerParams map[string][]headerParam
	cookies      cookies
	news         news

	// logging reports that this replica has set the server's log level.
	logging atomic.Bool
}

// A conn is a session in the hands of one caller.
type conn struct {
	Server
	*session
	pool *Pool
	// relay is nil if what the server sends is for nobody.
	relay *relay
	// started reports that this caller made the handshake, and called that a tool was called before it came.
	started, called bool
	// young reports that the session began less than takeOverTime ago.
	young bool
}

// start prefers the handshake, which nearly every server knows, and a session, in which
// a server can keep state. With none, it prefers the stateless revision: only in that can
// such a server ask for input.
func (c conn) start(ctx context.Context) (profile, error) {
	server, err := c.initialize(ctx)
	switch {
	case err != nil && (c.ID != "" || !refusesProtocol(err)):
		return server, err
	case c.ID != "" && c.Version == stateless: // A process, whose session is the gateway's own.
		return server, nil
	case c.ID != "", err == nil && c.Version != stateless && c.pool.isHandshakeOnly(c.URL):
		return server, c.notify(ctx, message{Method: "notifications/initialized"})
	}
	agreed := c.Version
	c.Version = stateless
	found, errFound := c.describe(ctx, "server/discover", params{})
	switch {
	case errFound == nil && slices.Contains(found.Versions, stateless):
		return found, c.learnHeaders(ctx, found)
	case err == nil && agreed == stateless:
		return server, c.learnHeaders(ctx, server)
	case err == nil:
		if c.Version = agreed; errFound == nil || refusesProtocol(errFound) {
			c.pool.noteHandshakeOnly(c.URL)
		}
		return server, c.notify(ctx, message{Method: "notifications/initialized"})
	case errFound != nil && !refusesProtocol(errFound):
		return server, errFound
	}
	// Not every stateless server describes itself, as it should.
	if errList := c.learnHeaders(ctx, found); !refusesProtocol(errList) {
		return found, errList
	}
	return server, err
}

func (p *Pool) isHandshakeOnly(url string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.handshakeOnly[url]) < idleTimeout
}

// noteHandshakeOnly spares the server's other callers the question, for a while.
func (p *Pool) noteHandshakeOnly(url string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.handshakeOnly, func(_ string, found time.Time) bool { return time.Since(found) >= idleTimeout })
	p.handshakeOnly[url] = time.Now()
}

func (c conn) initialize(ctx context.Context) (profile, error) {
	server, err := c.describe(ctx, methodInitialize, params{
		ProtocolVersion: withSessions, Capabilities: c.Client.Can.JSON(), ClientInfo: json.RawMessage(clientInfo),
	})
	if err != nil {
		return server, err
	}
	switch server.Version {
	// Servers of 2024-11-05 that have gained this transport still name that revision.
	case "2024-11-05", "2025-03-26", "2025-06-18", withSessions, stateless:
		c.Version, c.Logs = server.Version, server.Capabilities.Logging != nil
		c.Roots = c.Client.Can&source.AnnouncesRoots != 0
		return server, nil
	}
	return server, fmt.Errorf("the server speaks MCP %.40q, and this client nothing later than %s", server.Version, stateless)
}

func (c conn) describe(ctx context.Context, method string, p params) (server profile, _ error) {
	raw, err := c.request(ctx, method, p)
	if err != nil {
		return server, err
	}
	// It reads on past a capability of another type, such as true, and counts that as declared.
	if json.Unmarshal(raw, &server) != nil && server.Version == "" && server.Versions == nil {
		return server, errNotMCP
	}
	return server, nil
}

func (c conn) learnHeaders(ctx context.Context, server profile) error {
	tools, err := c.tools(ctx, server)
	c.headerParams = headerParamsOf(tools)
	return err
}

func refusesProtocol(err error) bool {
	status := statusOf(err)
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed || codeOf(err) != 0
}

// setLogLevel has the server send all of its lines, once a client may want some. Calls
// that want fewer share the session, so the choice is the gateway's. A server that refuses
// still gets the call.
func (c conn) setLogLevel(ctx context.Context) error {
	if !c.relaysLogs() || c.logging.Load() {
		return nil
	}
	_, err := c.request(ctx, "logging/setLevel", params{Level: "debug"})
	if isStale(err) {
		return err
	}
	c.logging.Store(err == nil || errors.Is(err, errNotMCP) || !passing(err))
	return ctx.Err()
}

// inSession reports whether there is a session of the server's own, with a level and a stream.
func (c conn) inSession() bool { return c.ID != "" && c.Version != stateless }

func (c conn) relaysLogs() bool { return c.inSession() && c.Logs && c.Client.LogLevel != "" }

// end tells the server that the session is over. If that fails, it expires there.
func (c conn) end(ctx context.Context) error {
	if c.ID == "" {
		return nil
	}
	resp, err := c.send(ctx, http.MethodDelete, nil, nil)
	if err != nil {
		return err
	}
	if _ = resp.Body.Close(); resp.StatusCode/100 != 2 {
		return &StatusError{Status: resp.StatusCode}
	}
	return nil
}

// discard is end, for a session whose end nobody waits for.
func (c conn) discard(ctx context.Context) { _ = c.end(ctx) }

// ping returns an error if the session, unless it is new, has ended. A server that
// answers in any other way is left to answer the call too.
func (c conn) ping(ctx context.Context) error {
	if c.ID == "" || c.started {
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
	return c.Version == stateless && codeOf(err) != 0 && isStale(err)
}

// A staleError is a refusal which says that what was agreed with the server no longer holds.
type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }

func isStale(err error) bool {
	_, stale := errors.AsType[staleError](err)
	return stale
}
