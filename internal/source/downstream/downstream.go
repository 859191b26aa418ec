// Package downstream sends a call to its target, with its credential and
// correlation headers, and reads the reply within limits.
package downstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/duplex"
	"github.com/mcpgov/mcpgov/internal/source/netguard"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/internal/source/stdio"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	maxHeaderBytes = 1 << 20
	// streamWindow is how much of a response HTTP/2 takes in ahead of its reader, which may be
	// waiting for memory. The default is 4 MiB.
	streamWindow = 256 << 10
	// bodyCopies counts a body and the result that is made of it, which has room for longer
	// names. One of unknown length is also held twice, as its pieces are joined.
	bodyCopies = 2.125
)

var errPanicked = errors.New("the transport panicked")

// Options configure a [Sender].
type Options struct {
	// Transport may be nil, for one whose connections Guard checks.
	Transport        http.RoundTripper
	Guard            *netguard.Guard
	Resolver         operation.Resolver
	Secrets          func(ctx context.Context, tenant, name string) (string, error)
	MaxResponseBytes int64
	// Sending is told of each request, and the function that it returns of the outcome. It may be nil.
	Sending func(req *http.Request, target string, propagate bool) (end func(status int, err error))
	// Redactor is what [Sender.RedactorFor] adds to.
	Redactor payloadlog.Redactor

	// Commands run in at most MaxProcesses processes, whose standard error goes to Logger.
	Commands     stdio.Commands
	MaxProcesses int
	Logger       *slog.Logger
	// Mailbox leads to the processes and streams of other replicas. It may be nil.
	Mailbox duplex.Mailbox
	// NewHold returns an empty hold on a client's share of the memory budget, for their messages.
	NewHold func(tenant, client string) source.Hold
}

// A Sender sends calls. It is safe for concurrent use.
type Sender struct {
	Options
	client       *http.Client
	tlsClients   perProfile[*http.Client]
	tokenSources perProfile[*tokenSource]
	redactors    perProfile[payloadlog.Redactor]
	buffers      bufferPool

	processes, sseStreams *duplex.Hub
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
			HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow},
			MaxIdleConnsPerHost:    256,
			IdleConnTimeout:        90 * time.Second,
		}
	}
	s := &Sender{Options: opts, client: newClient(transport)}
	s.processes, s.sseStreams = duplex.NewHub(opts.MaxProcesses, opts.Mailbox, opts.NewHold), duplex.NewHub(maxSSEStreams, opts.Mailbox, opts.NewHold)
	s.tlsClients.release = (*http.Client).CloseIdleConnections
	return s
}

func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

// Close forgets keys and tokens, and closes the idle connections of
// the sender's own transports.
func (s *Sender) Close() {
	s.tlsClients.close()
	s.tokenSources.close()
	s.redactors.close()
	if s.Transport == nil {
		s.client.CloseIdleConnections()
	}
}

// A Reply is a [source.Reply] that must be released.
type Reply struct {
	source.Reply
	buffer *[]byte
}

// Send sends a request of the route, which it changes, and reads the reply, of any
// status. The error is a [*source.Error].
func (s *Sender) Send(ctx context.Context, r *source.Route, req *http.Request, credential Credential, ids correlation.IDs, memory source.Memory) (*Reply, error) {
	limited, cancel := context.WithTimeout(ctx, r.Timeout())
	defer cancel()
	*req = *req.WithContext(limited)
	resp, err := s.do(r, req, credential, ids, cancel)
	if err != nil {
		return nil, explained(ctx, r, err)
	}
	defer resp.Body.Close()
	answered := cmp.Or(resp.Request, req) // A host's transport may leave it out.
	reply := &Reply{Reply: source.Reply{Status: resp.StatusCode, Header: resp.Header, Request: answered, Redirected: answered.Response != nil}}
	body := source.Reserving(limited, memory, resp.Body, bodyCopies)
	switch {
	case resp.ContentLength <= 0 || req.Method == http.MethodHead:
		reply.Body, err = io.ReadAll(body)
	case resp.ContentLength > s.MaxResponseBytes:
		err = &http.MaxBytesError{Limit: s.MaxResponseBytes}
	default:
		if err = memory.Reserve(limited, int64(float64(resp.ContentLength)*bodyCopies)); err == nil {
			reply.buffer = s.buffers.take(int(resp.ContentLength) + 1) // One more byte, for the read that finds the end.
			reply.Body, err = readInto(*reply.buffer, body)
		}
	}
	return reply, explained(ctx, r, err)
}

// Release gives up a reply's Body, of which no part may be in use any more.
func (s *Sender) Release(reply *Reply) {
	if len(reply.Body) <= smallBody {
		clear(reply.Body) // Whatever went on using it would then fail its tests, and not show another's reply.
	}
	s.buffers.give(reply.buffer)
	reply.Body, reply.buffer = nil, nil
}

// Connect is [source.Call.Connect]. Its requests are those of MCP's streamable HTTP, whatever the server's transport is.
func (s *Sender) Connect(ctx context.Context, r *source.Route, credential Credential, ids correlation.IDs, use func(context.Context, source.Doer) error) error {
	limited, cancel := context.WithTimeout(ctx, r.Timeout())
	defer cancel()
	server := &mcpServer{s, r, credential, ids}
	return explained(ctx, r, use(limited, server.send))
}

// explained returns any error as a [*source.Error]. Its context is the caller's own.
func explained(ctx context.Context, r *source.Route, err error) error {
	if _, ok := errors.AsType[*source.Error](err); err == nil || ok {
		return err
	}
	return transportError(ctx, r, err)
}

// do sends a request with its credential and correlation headers, and decodes and
// limits the body of the response. If the request has a context to itself, stop ends that.
func (s *Sender) do(r *source.Route, req *http.Request, credential Credential, ids correlation.IDs, stop context.CancelFunc) (*http.Response, error) {
	r.Correlation.Apply(req.Header, ids)
	if req.Header["Range"] != nil && req.Header["Accept-Encoding"] == nil {
		req.Header.Set("Accept-Encoding", "identity") // A range of compressed bytes cannot be decoded.
	}
	resp, err := s.roundTrip(r, req, credential, stop)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		// The body is then the bare connection, which no context ends.
		_ = resp.Body.Close()
		resp.Body = http.NoBody
	}
	if credential.tokens != nil {
		credential.tokens.answered(credential.secret, resp.StatusCode)
	}
	if err := decodeBody(resp, s.MaxResponseBytes); err != nil {
		if _ = resp.Body.Close(); resp.StatusCode/100 == 2 {
			return nil, err
		}
		resp.Body, resp.ContentLength = http.NoBody, 0 // The status says enough.
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, s.MaxResponseBytes)
	return resp, nil
}

func (s *Sender) roundTrip(r *source.Route, req *http.Request, credential Credential, stop context.CancelFunc) (*http.Response, error) {
	client := *s.clientFor(credential)
	if !r.Repeatable() {
		client.Transport, client.CheckRedirect = sendOnce{client.Transport}, checkWriteRedirect
	}
	if check, ok := req.Context().Value(checkKey{}).(RequestCheck); ok {
		client.Transport = checkedTransport{client.Transport, check, stop}
	}
	status, failure := 0, errPanicked
	if s.Sending != nil {
		end := s.Sending(req, r.Target.Name, r.Correlation.Strategy != correlation.None)
		defer func() { end(status, failure) }()
	}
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
func transportError(ctx context.Context, r *source.Route, err error) *source.Error {
	_, arrived := errors.AsType[redirectedError](err)
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	tooLarge, _ := errors.AsType[*http.MaxBytesError](err)
	what, unsent := "the connection to the service failed", source.Unsent(err)
	retryable := unsent || r.Repeatable()
	switch {
	case !arrived && errors.Is(err, netguard.ErrRefused):
		what, unsent, retryable = "the service is at an address that the gateway may not reach", true, false
	case !arrived && op != nil && op.Op == "dial":
		what, unsent, retryable = "the service could not be reached", true, true
	case !arrived && untrusted:
		unsent = true
	case tooLarge != nil:
		what, retryable = fmt.Sprintf("the response is larger than the limit of %d bytes", tooLarge.Limit), false
		if err = errors.New("it was not read to its end"); r.Hints.ReadOnly {
			what += "; ask for less"
		}
	case undecodable(err):
		what, retryable = "the response is in a content coding that cannot be decoded", false
	case ctx.Err() != nil:
		what = "the caller stopped waiting for the service"
	case errors.Is(err, context.DeadlineExceeded):
		late, _ := errors.AsType[overdue](err)
		what = cmp.Or(string(late), tooSlow(r.Timeout()))
	}
	if !unsent && !r.Hints.ReadOnly {
		what += "; the service may have acted on the call"
	}
	e := source.Failed(what, err, retryable)
	e.Unsent = unsent
	return e
}
