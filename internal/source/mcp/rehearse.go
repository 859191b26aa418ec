package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
)

// Rehearse returns the request that [Pool.Call] would make to call a tool, and
// sends nothing. As no server has answered a handshake, it is the first request
// of a session that has the preferred revision and no ID.
func Rehearse(ctx context.Context, url, tool string, args json.RawMessage) (*http.Request, error) {
	var kept *http.Request
	keep := func(req *http.Request) (*http.Response, error) {
		kept = req
		return nil, errors.ErrUnsupported
	}
	c := conn{Server: Server{URL: url, Do: keep}, session: &session{version: withSessions}}
	if _, err := c.call(ctx, tool, args); kept == nil {
		return nil, err
	}
	return kept, nil
}
