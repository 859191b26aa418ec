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
	// Waited is how long the request has waited for it.
	Waited time.Duration
	conn   net.Conn
	url    *url.URL
}

// Remote returns the address that the connection leads to. That is the zero Addr for a process,
// and for a proxy, which shows in a port that is not the URL's.
func (c Connection) Remote() netip.Addr {
	if c.conn == nil {
		return netip.Addr{}
	}
	port := cmp.Or(c.url.Port(), map[string]string{"http": "80", "https": "443"}[c.url.Scheme])
	remote, err := netip.ParseAddrPort(c.conn.RemoteAddr().String())
	if wanted, _ := strconv.Atoi(port); err != nil || int(remote.Port()) != wanted {
		return netip.Addr{}
	}
	return remote.Addr()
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
	// stop ends the request's context. It is nil if other requests have the same.
	stop context.CancelFunc
}

func (s checkedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	connected, err := s.check(req)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	ctx, w := req.Context(), &connectionWatch{url: req.URL, began: time.Now(), connected: connected, stop: s.stop}
	if w.stop == nil {
		ctx, w.stop = context.WithCancel(ctx)
	}
	w.trace.GotConn = w.gotConn
	resp, err := s.RoundTripper.RoundTrip(req.WithContext(httptrace.WithClientTrace(ctx, &w.trace)))
	if err != nil {
		err = cmp.Or(w.refusal, err)
	}
	return resp, err
}

// A connectionWatch stops a request whose connection is refused by its check.
type connectionWatch struct {
	trace     httptrace.ClientTrace
	url       *url.URL
	began     time.Time
	connected func(Connection) error
	stop      context.CancelFunc
	refusal   error
}

func (w *connectionWatch) gotConn(got httptrace.GotConnInfo) {
	c := Connection{conn: got.Conn, url: w.url}
	if !got.WasIdle {
		c.Waited = time.Since(w.began)
	}
	if err := w.connected(c); err != nil {
		w.refusal = err
		w.stop()
		// HTTP/1 would race to write the request. HTTP/2 does not, and has other calls on the connection.
		if secure, ok := got.Conn.(*tls.Conn); !ok || secure.ConnectionState().NegotiatedProtocol != "h2" {
			_ = got.Conn.Close()
		}
	}
}
