// Package downstream sends a call to its target, with its credential and
// correlation headers, and reads the reply within limits.
package downstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/internal/source/mcp"
	"github.com/mcpgov/mcpgov/internal/source/netguard"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const maxHeaderBytes = 1 << 20

var errPanicked = errors.New("the transport panicked")

// Options configure a [Sender].
type Options struct {
	// Transport may be nil, for one whose connections Guard checks.
	Transport        http.RoundTripper
	Guard            *netguard.Guard
	Resolver         operation.Resolver
	Telemetry        *telemetry.Telemetry
	Secrets          func(ctx context.Context, tenant, name string) (string, error)
	MaxResponseBytes int64
	// Redactor is what [Sender.RedactorFor] adds to.
	Redactor payloadlog.Redactor
}

// A Sender sends calls. It is safe for concurrent use.
type Sender struct {
	Options
	client       *http.Client
	upstreams    *mcp.Pool
	tlsClients   perProfile[*http.Client]
	tokenSources perProfile[*tokenSource]
	redactors    perProfile[payloadlog.Redactor]
	spares       spares
}

// NewSender returns a sender. It must be closed.
func NewSender(opts Options) *Sender {
	transport := opts.Transport
	if transport == nil {
		transport = &http.Transport{
			Proxy:                  opts.Guard.Proxy(http.ProxyFromEnvironment),
			DialContext:            opts.Guard.DialContext,
			MaxResponseHeaderBytes: maxHeaderBytes,
			TLSHandshakeTimeout:    10 * time.Second,
			ForceAttemptHTTP2:      true,
			MaxIdleConnsPerHost:    256,
			IdleConnTimeout:        90 * time.Second,
		}
	}
	s := &Sender{Options: opts, client: newClient(transport), upstreams: mcp.NewPool()}
	s.tlsClients.release = (*http.Client).CloseIdleConnections
	return s
}

func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

// Close ends upstream sessions, forgets keys and tokens, and closes the idle
// connections of the sender's own transports.
func (s *Sender) Close(ctx context.Context) {
	s.upstreams.Close(ctx)
	s.tlsClients.close()
	s.tokenSources.close()
	s.redactors.close()
	if s.Transport == nil {
		s.client.CloseIdleConnections()
	}
}

// A Reply is a target's answer, whatever its status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Redirected reports that the status is not that of the first request, on which
	// the target may have acted.
	Redirected bool

	buffer *[]byte
}

// An Error is a call that got no usable reply.
type Error struct {
	// Message is fit for the caller: it holds no address.
	Message string
	// Retryable reports that sending the call again is safe and may help.
	Retryable bool
	// Cause is for operators.
	Cause error
}

func (e *Error) Error() string { return e.Message + ": " + e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// Send sends a request of the route, which it changes, and reads the reply. The
// error is an [*Error].
func (s *Sender) Send(r *Route, req *http.Request, credential Credential, ids correlation.IDs) (*Reply, error) {
	ctx := req.Context()
	limited, cancel := context.WithTimeout(ctx, r.timeout())
	defer cancel()
	*req = *req.WithContext(limited)
	resp, err := s.do(r, req, credential, ids)
	if err != nil {
		return nil, transportError(ctx, r, err)
	}
	defer resp.Body.Close()
	reply := &Reply{Status: resp.StatusCode, Header: resp.Header, Redirected: resp.Request != nil && resp.Request.Response != nil}
	switch {
	case resp.ContentLength <= 0 || req.Method == http.MethodHead:
		reply.Body, err = io.ReadAll(resp.Body)
	case resp.ContentLength > s.MaxResponseBytes:
		err = &http.MaxBytesError{Limit: s.MaxResponseBytes}
	default:
		reply.buffer = s.spares.take(int(resp.ContentLength) + 1) // One more byte, for the read that finds the end.
		reply.Body, err = readInto(*reply.buffer, resp.Body)
	}
	if err != nil {
		return reply, transportError(ctx, r, err)
	}
	return reply, nil
}

// Release gives up a reply's Body, of which no part may be in use any more.
func (s *Sender) Release(reply *Reply) {
	s.spares.give(reply.buffer)
	reply.Body, reply.buffer = nil, nil
}

// do sends a request with its credential and correlation headers, and limits the
// body of the response.
func (s *Sender) do(r *Route, req *http.Request, credential Credential, ids correlation.IDs) (*http.Response, error) {
	r.Correlation.Apply(req.Header, ids)
	resp, err := s.roundTrip(r, req, credential)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		// The body is then the bare connection, which no context ends.
		_ = resp.Body.Close()
		resp.Body = http.NoBody
	}
	if resp.StatusCode == http.StatusUnauthorized && credential.tokens != nil {
		credential.tokens.refused(credential.secret)
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, s.MaxResponseBytes)
	return resp, nil
}

func (s *Sender) roundTrip(r *Route, req *http.Request, credential Credential) (*http.Response, error) {
	client := *s.clientFor(credential)
	if !r.repeatable() {
		client.Transport, client.CheckRedirect = once{client.Transport}, checkWriteRedirect
	}
	if screen, ok := req.Context().Value(screenKey{}).(Screen); ok {
		client.Transport = screened{client.Transport, screen}
	}
	end := s.Telemetry.Sending(req, r.Target.Name, r.Correlation.Strategy != correlation.None)
	status, failure := 0, errPanicked
	defer func() { end(status, failure) }()
	credential.apply(req)
	resp, err := client.Do(req)
	if failure = withoutURL(err); err == nil {
		status = resp.StatusCode
	}
	return resp, failure
}

// withoutURL drops the URL, which holds arguments and may hold an API key.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

func (s *Sender) clientFor(c Credential) *http.Client { return cmp.Or(c.client, s.client) }

// transportError explains a failed exchange. Its context is the caller's own.
func transportError(ctx context.Context, r *Route, err error) *Error {
	_, arrived := errors.AsType[redirectedError](err)
	if errors.Is(err, netguard.ErrRefused) && !arrived {
		return &Error{Message: "the service is at an address that the gateway may not reach", Cause: err}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && !arrived {
		return &Error{Message: "the service could not be reached", Retryable: true, Cause: err}
	}
	unsent := mcp.Unsent(err)
	e := &Error{Message: "the connection to the service failed", Retryable: unsent || r.repeatable(), Cause: err}
	switch tooLarge, cut := errors.AsType[*http.MaxBytesError](err); {
	case cut:
		e = &Error{Message: fmt.Sprintf("the response is larger than the limit of %d bytes", tooLarge.Limit), Cause: errors.New("it was not read to its end")}
		if r.Hints.ReadOnly {
			e.Message += "; ask for less"
		}
	case ctx.Err() != nil:
		e.Message = "the caller stopped waiting for the service"
	case errors.Is(err, context.DeadlineExceeded):
		e.Message = fmt.Sprintf("the service did not finish answering within %s", r.timeout())
	}
	if !unsent && !r.Hints.ReadOnly {
		e.Message += "; the service may have acted on the call"
	}
	return e
}
