package downstream

import (
	"io"
	"net/http"
)

// sendOnce is a transport that net/http cannot make send a request twice. Left alone,
// it does so when a reused connection breaks under a GET or a request with an
// Idempotency-Key, and for any method when an HTTP/2 stream is reset as malformed.
// It never does for a request whose body it cannot get again.
type sendOnce struct{ http.RoundTripper }

func (o sendOnce) RoundTrip(req *http.Request) (*http.Response, error) {
	single := *req
	single.GetBody = nil
	if req.Body == nil || req.Body == http.NoBody {
		// An empty body of unknown length, which HTTP/1 is to send as it would none.
		single.Body, single.TransferEncoding = io.NopCloser(http.NoBody), []string{"identity"}
		if req.Method == http.MethodPost || req.Method == http.MethodPut || req.Method == http.MethodPatch {
			single.Header = req.Header.Clone()
			single.Header["content-length"] = []string{"0"} // net/http drops the canonical key.
		}
	}
	resp, err := o.RoundTripper.RoundTrip(&single)
	if err != nil && req.Response != nil {
		err = redirectedError{err}
	}
	return resp, err
}

// A redirectedError is a failure to follow a redirect. Even if it is one to
// connect, the first request has arrived.
type redirectedError struct{ error }

func (e redirectedError) Unwrap() error { return e.error }
