package mcpgov

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// HandlerOptions configure [Gateway.Handler]. The zero value authenticates by
// API key, and admits no page of another origin.
type HandlerOptions struct {
	// Authenticate, if set, replaces API keys with the host's own authentication.
	// To refuse a request it returns [ErrUnauthenticated], which is a 401; any
	// other error is a 503. A caller of another tenant than the URL's is refused.
	// It must leave the body alone. It is called both before and after a body of
	// more than 16 KiB is read, and again whenever an open stream may be out of date.
	Authenticate func(r *http.Request, tenant string) (access.Caller, error)
	// Challenge, if set, returns the WWW-Authenticate value of a 401, which tells a
	// client where to get a token. The default is `Bearer realm="mcp"`.
	Challenge func(r *http.Request) string
	// AllowedOrigins are the other origins whose pages may call, as in
	// "https://app.example.com".
	AllowedOrigins []string
	// AllowedHosts are the Host values that a server on a loopback address accepts
	// besides loopback ones. Behind a proxy on the same machine, put the public
	// host name here. The check defends against DNS rebinding.
	AllowedHosts []string

	// MaxRequestBytes is the largest request body. The default is 4 MiB.
	MaxRequestBytes int64
	// MaxStreams is how many streams of notifications may be open on this handler.
	// A client application gets another only while it holds fewer than remain
	// free, which stops it at half. The default is 10,000.
	MaxStreams int
}

// Handler returns the MCP endpoint, over streamable HTTP, for protocol versions
// 2025-03-26 to 2026-07-28. Mount it under any prefix:
//
//	mux.Handle("/mcp/", gateway.Handler(mcpgov.HandlerOptions{}))
//
// Below that, {tenant} serves everything assigned to the caller, and
// {tenant}/{toolset} one toolset or exposure. The API key goes in
// "Authorization: Bearer" or in "X-API-Key".
//
// A caller is authenticated after its body has arrived, so sending slowly does not outlast
// a revocation. The members of a batch run in order, each as if it had come alone. A
// subscription to a resource is decided and recorded as a read of it is, and each update is
// decided again.
//
// How long a request may take, and the size of its headers, are for the host's [http.Server]
// to limit. Streams outlive its ReadTimeout and WriteTimeout. Give any middleware's
// ResponseWriter an Unwrap method, or a client that stops reading cannot be dropped.
func (g *Gateway) Handler(opts HandlerOptions) http.Handler {
	return front.NewHandler(front.HandlerOptions{
		Challenge:       opts.Challenge,
		AllowedOrigins:  opts.AllowedOrigins,
		AllowedHosts:    opts.AllowedHosts,
		MaxRequestBytes: opts.MaxRequestBytes,
		MaxStreams:      opts.MaxStreams,
		Mailbox:         g.pipeline.Mailbox,
		Telemetry:       g.telemetry,
		Logger:          g.logger,
		Open: func(r *http.Request, tenant, toolset string) (front.View, error) {
			if opts.Authenticate == nil {
				return g.openWithKey(r.Context(), tenant, APIKey(r), toolset)
			}
			caller, err := opts.Authenticate(r, tenant)
			if err != nil && !errors.Is(err, ErrUnauthenticated) {
				// This is logged, and may quote the credential that was presented.
				redactor := g.pipeline.Sender.Redactor.With(payloadlog.Rules{Values: []string{APIKey(r)}})
				return nil, fmt.Errorf("authenticating: %s", redactor.Redact([]byte(err.Error())))
			}
			if err != nil || caller.Tenant != tenant {
				return nil, ErrUnauthenticated
			}
			return g.open(r.Context(), caller, toolset)
		},
	})
}

// APIKey returns the key that a request presents in X-API-Key, or else as a
// bearer token, or "".
func APIKey(r *http.Request) string {
	if key := r.Header.Get("X-Api-Key"); key != "" {
		return key
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Dispatcher names the hidden tool, prompt and resource that stand for all governed
// ones inside a host's mcp-go server. A filter of the host's that admits only known
// names must admit this one.
const Dispatcher = dispatcher

const dispatcher = front.Dispatcher

// Attach adds the governed tools, prompts, resources and instructions to a host's own
// mcp-go server, on any transport. Call it once, before the server serves.
//
// The host does the authentication: caller says who is behind a request's
// context. An unknown or zero caller gets the host's own tools only. Those also
// keep any name that a governed tool shares. Tool middleware that is added after
// Attach sees governed calls under their real names.
//
// mcp-go reads a request before the gateway sees it, and so outside [Options.MemoryBudget].
// Give the HTTP server a limit on bodies, and a WriteTimeout.
//
// mcp-go's hooks set these limits:
//
//   - Middleware can watch or refuse a governed call, but not change its name or arguments.
//     If it was added before Attach, it sees the name [Dispatcher], and the real one in
//     _meta["mcpgov/name"].
//   - The host's hooks see a resources/templates/list before each governed read. If they
//     refuse that, the read is left to the host's server.
//   - The host's completion provider is asked about governed prompts and templates too, and
//     must not fail for them.
//   - A request that mcp-go cannot decode, such as one with the number 1e999, is refused
//     without an audit record.
//   - Sessions live in one process, so a client's answers and cancellations must reach the
//     replica that has its session. There are no batches.
//   - On a stateless server, clients before 2026-07-28 get no list_changed, events or
//     questions, and cancel a call only by hanging up.
func (g *Gateway) Attach(s *server.MCPServer, caller func(ctx context.Context) access.Caller) {
	front.Attach(s, func(ctx context.Context) (front.View, error) { return g.open(ctx, caller(ctx), "") }, g.logger, g.telemetry)
}

// JSON returns the result as MCP's CallToolResult, with the content, structuredContent
// and isError that [Gateway.Handler] sends. A server on another MCP library can decode
// it into that library's type.
func (r *Result) JSON() json.RawMessage {
	var encoded bytes.Buffer
	e := serve.Encoder{Writer: bufio.NewWriter(&encoded)}
	e.Syntax("{")
	e.Result(&serve.Result{IsError: r.IsError(), Text: r.Text, Content: r.Content, Structured: r.Structured})
	e.Syntax("}")
	e.Flush() // A bytes.Buffer does not fail.
	return encoded.Bytes()
}
