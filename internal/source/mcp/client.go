// Package mcp is the client of MCP servers, over streamable HTTP.
//
// It exists because the SDKs decode arguments and results into float64, and bind
// headers to a connection rather than to a call. Here JSON stays as it was
// written, and each request goes through the caller's own [Server.Do].
//
// A call (call.go) finds its session (pool.go), which replicas share (shared.go) until
// it ends (ending.go) and leaves a loss (loss.go). What the server sends before its answer
// (stream.go), or on the session's own stream (news.go), is passed on to the client (relay.go).
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/internal/source"
)

// A Server is one MCP server, as one call sees it.
type Server struct {
	// Key names a session of the owner's: requests with the same key share one. Without a
	// key, a request has a session of its own, which ends with it.
	Key   string
	Owner source.Owner
	URL   string
	// Do sends a request. It must limit the size of the response's body. It may
	// be used again after the call, to end the session.
	Do source.Doer
	// Ready, if set, is asked once there is a session, just before the request is sent.
	// Its error stops the call.
	Ready func() error
	// Memory, if set, makes room for the server's answers.
	Memory source.Memory
	// Client is what the server is told of the client. Peer, if set, leads to it.
	Client source.Client
	Peer   Peer
}

// A Peer is the part of a [source.Call] that leads to its client.
type Peer interface {
	Notify(source.Event)
	Ask(ctx context.Context, q source.Question) (json.RawMessage, error)
}

// A StatusError is an HTTP status other than success.
type StatusError struct {
	Status int
	Header http.Header
	// Redirected reports that the status is not that of the first request.
	Redirected bool
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered with HTTP status %d", e.Status)
}

// statusOf returns the status of a [StatusError], and zero for any other error.
func statusOf(err error) int {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.Status
	}
	return 0
}

// An RPCError is a server's JSON-RPC error.
type RPCError source.RPCError

func (e *RPCError) Error() string {
	return fmt.Sprintf("the server answered with error %d: %s", e.Code, e.Message)
}

// Declined reports that the server could not take the request, and so has not run it.
func (e *RPCError) Declined() bool {
	return e.Code == parseError || e.Code == invalidRequest || e.Code == methodNotFound || e.Code == missingCapability
}

// codeOf returns the code of an [RPCError], and zero for any other error.
func codeOf(err error) int {
	if refused, ok := errors.AsType[*RPCError](err); ok {
		return refused.Code
	}
	return 0
}

// errLost is for a request whose session is gone, after tools were called in it.
var errLost = errors.New("the session with the server has ended, and its state is lost")

// Call makes a request. If its session turns out to have ended, it goes to a new one only
// if nothing was lost with the old. A write is never sent twice, since MCP does not promise
// that a request which is answered so has not run: its session is tried with a ping first.
func (p *Pool) Call(ctx context.Context, server Server, method string, ps params, write bool) (result json.RawMessage, err error) {
	sent, again := false, false
	call := func(c conn) (err error) {
		if write {
			if err := c.ping(ctx); err != nil {
				return err
			}
		}
		result, err = c.call(ctx, method, ps, func() { sent = true })
		sent = sent && !c.declined(err)
		// A stateless server cannot take a stream up again, so MCP has the client repeat the request.
		again = c.Version == stateless && errors.Is(err, errCutShort)
		return err
	}
	err = p.attempt(ctx, server, audienceOf(method), call)
	if (again || isStale(err)) && (!write || !sent) {
		err = p.attempt(ctx, server, audienceOf(method), call)
	}
	if err != nil && !sent {
		return nil, source.UnsentError{Err: err}
	}
	return result, err
}

// call makes a request for a client, and relays what the server sends meanwhile.
func (c conn) call(ctx context.Context, method string, p params, sending func()) (json.RawMessage, error) {
	if err := c.setLogLevel(ctx); err != nil {
		return nil, err
	}
	if c.Peer != nil {
		c.relay = newRelay(ctx, c, nil)
		defer c.relay.close()
		if ctx = c.relay.ctx; c.expectsNews() {
			c.news.join(ctx, c.relay)
			defer c.news.leave(c.relay)
		}
		if c.expectsLines() {
			defer c.news.linger(ctx)
		}
	}
	if c.Ready != nil {
		if err := c.Ready(); err != nil {
			return nil, err
		}
	}
	sending()
	result, err := c.request(ctx, method, p)
	if err != nil && c.relay != nil {
		err = c.relay.explain(err)
	} else if c.relay != nil {
		c.relay.answered.Store(true)
	}
	return result, err
}
