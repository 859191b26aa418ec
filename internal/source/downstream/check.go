package downstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"strconv"
	"time"
)

// A RequestCheck judges each request of a call, redirects too, as it is about to be sent.
// Its error stops the request. So does that of connected, which is asked once the
// request has a connection, and before any of it is written.
type RequestCheck func(*http.Request) (connected func(Connection) error, err error)

// A Connection is the one that a request is about to be written to.
type Connection struct {
	// Remote is the zero Addr if the connection leads to a proxy.
	Remote netip.Addr
	// Waited is how long the request has waited for it.
	Waited time.Duration
}

type checkKey struct{}

// WithCheck returns a context whose requests must pass the check.
func WithCheck(ctx context.Context, s RequestCheck) context.Context {
	return context.WithValue(ctx, checkKey{}, s)
}

// Dials reports whether the gateway itself resolves a request's host, which a proxy
// or the host's transport may do in its own way.
func (s *Sender) Dials(req *http.Request) bool {
	proxy, _ := http.ProxyFromEnvironment(req) // The transport refuses a request for which this fails.
	return s.Transport == nil && proxy == nil
}

// checkedTransport is a transport behind a [RequestCheck].
type checkedTransport struct {
	http.RoundTripper
	check RequestCheck
}

func (s checkedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	connected, err := s.check(req)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	ctx, stop := context.WithCancelCause(req.Context())
	began := time.Now()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		c := Connection{Remote: remoteOf(got.Conn, req.URL)}
		if !got.WasIdle {
			c.Waited = time.Since(began)
		}
		if err := connected(c); err != nil {
			stop(err)
			// HTTP/1 would race to write the request. HTTP/2 does not, and has other calls on the connection.
			if secure, ok := got.Conn.(*tls.Conn); !ok || secure.ConnectionState().NegotiatedProtocol != "h2" {
				_ = got.Conn.Close()
			}
		}
	}})
	resp, err := s.RoundTripper.RoundTrip(req.WithContext(ctx))
	if err != nil && req.Context().Err() == nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return resp, err
}

// remoteOf returns the address that conn leads to, unless its port is not the URL's.
func remoteOf(conn net.Conn, u *url.URL) netip.Addr {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	remote, err := netip.ParseAddrPort(conn.RemoteAddr().String())
	if wanted, _ := strconv.Atoi(port); err != nil || int(remote.Port()) != wanted {
		return netip.Addr{}
	}
	return remote.Addr()
}
