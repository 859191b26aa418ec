package correlation

import "net/http"

// Transport is an [http.RoundTripper] that applies a policy to each request,
// with the IDs that [NewContext] put in the request's context.
type Transport struct {
	Policy Policy
	// Base sends the request. Nil means [http.DefaultTransport].
	Base http.RoundTripper
}

// RoundTrip sends a copy of req that has the correlation headers.
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.Header == nil {
		req.Header = http.Header{}
	}
	t.Policy.Apply(req.Header, FromContext(req.Context()))
	if t.Base == nil {
		return http.DefaultTransport.RoundTrip(req)
	}
	return t.Base.RoundTrip(req)
}
