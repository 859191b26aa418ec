// Package mcp lists and calls the tools of MCP servers over streamable HTTP.
//
// It exists because the SDKs decode arguments and results into float64, and bind
// headers to a connection rather than to a call. Here JSON stays as it was
// written, and each request goes through the caller's own [Server.Do].
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// The limits of a list of tools, over all of its pages.
const (
	maxPages     = 1000
	maxListBytes = 16 << 20
)

// A Server is one MCP server, as one party sees it.
type Server struct {
	// Key names a session: requests with the same key share one. Without a
	// key, a request has a session of its own, which ends with it.
	Key string
	URL string
	// Do sends a request. It must limit the size of the response's body. It may
	// be used again after the call, to end the session.
	Do func(*http.Request) (*http.Response, error)
	// Ready, if set, is asked once there is a session, just before a tool is called.
	// Its error stops the call.
	Ready func() error
	// Memory, if set, makes room for the server's answers.
	Memory source.Memory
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

// An RPCError is a JSON-RPC error.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string {
	return fmt.Sprintf("the server answered with error %d: %s", e.Code, e.Message)
}

// Malformed reports that the server could not read the request, and so has not run it.
func (e *RPCError) Malformed() bool {
	return e.Code == parseError || e.Code == invalidRequest || e.Code == methodNotFound
}

// List returns all of a server's tools as one tools/list result.
func (p *Pool) List(ctx context.Context, server Server) (json.RawMessage, error) {
	var tools []json.RawMessage
	list := func(c conn) (err error) {
		tools, err = c.list(ctx)
		return err
	}
	err := p.attempt(ctx, server, list)
	if isStale(err) {
		err = p.attempt(ctx, server, list)
	}
	if err != nil {
		return nil, err
	}
	return jsontree.Marshal(map[string][]json.RawMessage{"tools": tools})
}

func (c conn) list(ctx context.Context) ([]json.RawMessage, error) {
	tools, size, cursor := []json.RawMessage{}, 0, ""
	for range maxPages {
		raw, err := c.request(ctx, "tools/list", params{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		if size += len(raw); size > maxListBytes {
			return nil, fmt.Errorf("the list of tools is larger than %d MiB", maxListBytes>>20)
		}
		var page struct {
			Tools []json.RawMessage `json:"tools"`
			Next  string            `json:"nextCursor"`
		}
		if json.Unmarshal(raw, &page) != nil || page.Tools == nil {
			return nil, errors.New("the answer to tools/list holds no list of tools")
		}
		if tools, cursor = append(tools, page.Tools...), page.Next; cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("the list of tools has more than %d pages", maxPages)
}

// Call calls a tool. One that only reads is called again if its session turns out to
// have ended. A write is not, since MCP does not promise that a request which is
// answered so has not run: its session is tried with a ping first.
func (p *Pool) Call(ctx context.Context, server Server, method string, ps params, write bool) (json.RawMessage, error) {
	var raw json.RawMessage
	sent := false
	call := func(c conn) (err error) {
		if write {
			if err := c.ping(ctx); err != nil {
				return err
			}
		}
		raw, err = c.call(ctx, method, ps)
		sent = !c.declined(err)
		return err
	}
	err := p.attempt(ctx, server, call)
	if isStale(err) && (!write || !sent) {
		err = p.attempt(ctx, server, call)
	}
	switch {
	case err == nil:
		return raw, nil
	case sent:
		return nil, err
	}
	return nil, source.UnsentError{Err: err}
}

func (c conn) call(ctx context.Context, method string, p params) (json.RawMessage, error) {
	if c.Ready != nil {
		if err := c.Ready(); err != nil {
			return nil, err
		}
	}
	return c.request(ctx, method, p)
}
