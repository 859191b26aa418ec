package downstream

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"strconv"
)

// A Screen judges each request of a call, redirects too, as it is about to be sent.
// Its error stops the request. So does that of connected, if there is one, which is
// given the address that the request's connection turns out to lead to.
type Screen func(*http.Request) (connected func(netip.Addr) error, err error)

type screenKey struct{}

// WithScreen returns a context whose requests must pass the screen.
func WithScreen(ctx context.Context, s Screen) context.Context {
	return context.WithValue(ctx, screenKey{}, s)
}

// Dials reports whether the gateway itself resolves a request's host, which a proxy
// or the host's transport may do in its own way.
func (s *Sender) Dials(req *http.Request) bool {
	proxy, _ := http.ProxyFromEnvironment(req) // The transport refuses a request for which this fails.
	return s.Transport == nil && proxy == nil
}

// screened is a transport behind a [Screen].
type screened struct {
	http.RoundTripper
	screen Screen
}

func (s screened) RoundTrip(req *http.Request) (*http.Response, error) {
	connected, err := s.screen(req)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	if connected == nil {
		return s.RoundTripper.RoundTrip(req)
	}
	// The connection may be an old one, or DNS may have changed its answer.
	ctx, stop := context.WithCancelCause(req.Context())
	port := cmp.Or(req.URL.Port(), map[string]string{"http": "80", "https": "443"}[req.URL.Scheme])
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		remote, err := netip.ParseAddrPort(got.Conn.RemoteAddr().String())
		if wanted, _ := strconv.Atoi(port); err != nil || int(remote.Port()) != wanted {
			return // It leads to a proxy.
		}
		if err := connected(remote.Addr()); err != nil {
			stop(err)
			_ = got.Conn.Close() // Cancelling alone would race with writing the request.
		}
	}})
	resp, err := s.RoundTripper.RoundTrip(req.WithContext(ctx))
	if err != nil && req.Context().Err() == nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return resp, err
}
