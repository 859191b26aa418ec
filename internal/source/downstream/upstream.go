package downstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source/mcp"
)

// CallUpstream calls the route's tool on another MCP server. A server may keep
// state in a session, so only calls with the same party share one, and those with
// none share nothing. Ready is [mcp.Server.Ready]. The error is a
// [*mcp.StatusError], a [*mcp.RPCError] or an [*Error].
func (s *Sender) CallUpstream(ctx context.Context, r *Route, credential Credential, ids correlation.IDs, party string, arguments json.RawMessage, ready func() error) (*mcp.Result, error) {
	limited, cancel := context.WithTimeout(ctx, r.timeout())
	defer cancel()
	server := s.server(r, credential, ids, party)
	server.Ready = ready
	result, err := s.upstreams.Call(limited, server, r.Endpoint.Upstream, arguments, !r.repeatable())
	return result, upstreamError(ctx, r, err)
}

// ListUpstream returns the tools/list result of the MCP server at the route's target.
func (s *Sender) ListUpstream(ctx context.Context, r *Route, credential Credential, ids correlation.IDs) (json.RawMessage, error) {
	limited, cancel := context.WithTimeout(ctx, r.timeout())
	defer cancel()
	list, err := s.upstreams.List(limited, s.server(r, credential, ids, ""))
	return list, upstreamError(ctx, r, err)
}

func (s *Sender) server(r *Route, credential Credential, ids correlation.IDs, party string) mcp.Server {
	var profile, key string
	if r.Auth != nil {
		profile = r.Auth.Name
	}
	if party != "" {
		key = fmt.Sprintf("%q", []string{r.Tenant, r.Target.URL, profile, party})
	}
	return mcp.Server{
		Key: key,
		URL: r.Target.URL,
		Do:  func(req *http.Request) (*http.Response, error) { return s.do(r, req, credential, ids) },
	}
}

func upstreamError(ctx context.Context, r *Route, err error) error {
	_, isStatus := errors.AsType[*mcp.StatusError](err)
	_, isRPC := errors.AsType[*mcp.RPCError](err)
	if err == nil || isStatus || isRPC {
		return err
	}
	return transportError(ctx, r, err)
}
