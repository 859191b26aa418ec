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
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const maxRedirects = 5

// Options configure a [Sender].
type Options struct {
	// Transport may be nil.
	Transport        http.RoundTripper
	Secrets          func(ctx context.Context, tenant, name string) (string, error)
	MaxResponseBytes int64
}

// A Sender sends calls. It is safe for concurrent use.
type Sender struct {
	Options
	client *http.Client
}

// NewSender returns a sender. It must be closed.
func NewSender(opts Options) *Sender {
	transport := opts.Transport
	if transport == nil {
		transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     90 * time.Second,
		}
	}
	return &Sender{Options: opts, client: &http.Client{Transport: transport, CheckRedirect: checkRedirect}}
}

// Close closes the idle connections of the sender's own transport.
func (s *Sender) Close() {
	if s.Transport == nil {
		s.client.CloseIdleConnections()
	}
}

// checkRedirect follows a redirect only within the target's origin, since the
// credential follows too. Nor may it turn a write into a GET, whose success would
// pass for the write's, unless a 303 says that the write is done.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if len(via) > maxRedirects || next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
		return http.ErrUseLastResponse
	}
	if next.Method != via[len(via)-1].Method && next.Response.StatusCode != http.StatusSeeOther {
		return http.ErrUseLastResponse
	}
	return nil
}

// A Reply is a target's answer, whatever its status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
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

// Send sends a request of the route, with its credential and correlation headers.
// The error is an [*Error].
func (s *Sender) Send(r *Route, req *http.Request, credential Credential, ids correlation.IDs) (*Reply, error) {
	ctx, timeout := req.Context(), cmp.Or(time.Duration(r.Target.Timeout), mapping.DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req = req.WithContext(limited)
	r.Correlation.Apply(req.Header, ids)
	credential.apply(req)
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, transportError(ctx, r, timeout, err)
	}
	defer resp.Body.Close()
	reply := &Reply{Status: resp.StatusCode, Header: resp.Header}
	if resp.ContentLength <= s.MaxResponseBytes || req.Method == http.MethodHead {
		if reply.Body, err = io.ReadAll(io.LimitReader(resp.Body, s.MaxResponseBytes+1)); err != nil {
			return reply, transportError(ctx, r, timeout, err)
		}
		if int64(len(reply.Body)) <= s.MaxResponseBytes {
			return reply, nil
		}
	}
	return reply, &Error{
		Message: fmt.Sprintf("the response is larger than the limit of %d bytes; ask for less", s.MaxResponseBytes),
		Cause:   errors.New("it was not read to its end"),
	}
}

// transportError explains a failed exchange. Its context is the caller's own.
func transportError(ctx context.Context, r *Route, timeout time.Duration, err error) *Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // The URL holds arguments, and may hold an API key.
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return &Error{Message: "the service could not be reached", Retryable: true, Cause: err}
	}
	e := &Error{Message: "the connection to the service failed", Retryable: r.Endpoint.Hints.Idempotent, Cause: err}
	if ctx.Err() != nil {
		e.Message = "the caller stopped waiting for the service"
	} else if errors.Is(err, context.DeadlineExceeded) {
		e.Message = fmt.Sprintf("the service did not finish answering within %s", timeout)
	}
	if !e.Retryable {
		e.Message += "; it may have acted on the call"
	}
	return e
}
